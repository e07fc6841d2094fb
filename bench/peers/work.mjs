// What the peers share. `undici` resolves to Amends' own copy, and all use one schema, so neither can explain a difference.
// Usage: node <peer>.mjs <input> <output> <model's URL> <calls in flight> [store's URL]
import { readFileSync, writeFileSync } from 'node:fs';
import { request } from 'undici';
import { z } from 'zod/v4';
import { instructions, MAX_ATTEMPTS, schema } from './question.mjs';

const [input, output, modelUrl, inFlight, store] = process.argv.slice(2);
const format = { type: 'json_schema', json_schema: { name: 'answer', strict: true, schema: z.toJSONSchema(schema) } };

export const concurrency = Number(inFlight);
export const storeUrl = store;

export function readRows() {
  const lines = readFileSync(input, 'utf8').trimEnd().split('\n');
  return lines.map((line) => JSON.parse(line));
}

export function writeResults(results) {
  writeFileSync(output, results.map((result) => `${JSON.stringify(result)}\n`).join(''));
}

export async function callModel(messages) {
  const { statusCode, body } = await request(`${modelUrl}/chat/completions`, {
    method: 'POST',
    headers: { 'content-type': 'application/json' },
    body: JSON.stringify({ model: 'simulated', messages, response_format: format }),
  });
  if (statusCode !== 200) throw new Error(`The model answered ${statusCode}: ${await body.text()}`);
  return (await body.json()).choices[0].message.content;
}

/** Asks, checks, and feeds back what was wrong. A peer adds its durability by way of `ask`. */
export async function labelRow({ id, text }, ask) {
  const messages = [
    { role: 'system', content: instructions },
    { role: 'user', content: text },
  ];
  for (let attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
    const reply = await ask(messages, attempt);
    const { value, problems } = check(reply);
    if (!problems) return { id, status: 'accepted', value, attempts: attempt + 1 };
    const feedback = `Your answer was not accepted:\n${problems.join('\n')}\nGive the whole answer again, corrected.`;
    messages.push({ role: 'assistant', content: reply }, { role: 'user', content: feedback });
  }
  return { id, status: 'failed', value: null, attempts: MAX_ATTEMPTS };
}

function check(reply) {
  try {
    const { data, error } = schema.safeParse(JSON.parse(reply));
    return { value: data, problems: error?.issues.map(({ path, message }) => `- ${path.join('.')}: ${message}`) };
  } catch (error) {
    return { problems: [`- ${error.message}`] };
  }
}
