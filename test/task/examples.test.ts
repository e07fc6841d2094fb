import { writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { z } from 'zod';
import { chooseForBanking77 } from '../../bench/measures/examples.js';
import { defineTask, run } from '../../src/index.js';
import { simulated } from '../../src/testing.js';
import { scratch } from '../support/scratch.js';
import { needShared } from '../support/shared-data.js';

const LABELLED = `id,text,category,secret
1,When will my new card come?,arrival,s1
2,I left my card in a taxi,lost,s2
3,How do I top up by transfer?,top_up,s3
4,Nobody labelled this new card,,s4
5,カードが届きません,arrival,s5
`;
const intent = z.enum(['arrival', 'lost', 'top_up']);

/** `ask(row)` runs a task with this file of examples in process, and gives the messages of each call. */
function withFile(content, { examples, ...more } = {}) {
  const from = join(scratch(), 'labelled.csv');
  writeFileSync(from, content);
  const calls = [];
  const answer = ({ messages }) => calls.push(messages.map((each) => each.content)) && { intent: 'lost' };
  const task = defineTask({
    name: 'intents',
    model: simulated({ answer }),
    instructions: 'Name the intent.',
    prompt: 'Message: {{text}}',
    schema: z.object({ intent }),
    examples: { from, answer: 'category', nearest: 2, ...examples },
    ...more,
  });
  const ask = async (row) => {
    await run(task, row);
    return calls.splice(0);
  };
  return { task, ask, promptFor: async (row) => (await ask(row))[0][1] };
}

test('the nearest examples stand between the fixed prefix and the row', async () => {
  const { ask } = withFile(LABELLED, { prompt: 'Choose one label.\nBe brief.\n\nMessage:\n{{text}}' });
  const [[system, prompt]] = await ask({ text: 'My new card has not come yet' });
  expect(prompt).toBe(
    [
      'Choose one label.\nBe brief.',
      'Here are other cases with their right answers.',
      '<example>\nMessage:\nI left my card in a taxi\nAnswer: {"intent":"lost"}\n</example>',
      '<example>\nMessage:\nWhen will my new card come?\nAnswer: {"intent":"arrival"}\n</example>',
      'Now give the whole answer for this case only.',
      'Message:\nMy new card has not come yet',
    ].join('\n\n'),
  );
  const [[otherSystem, other]] = await ask({ text: 'まだカードが来ない' });
  expect(otherSystem).toBe(system);
  expect(other).toMatch(/届きません\nAnswer: .*\n<\/example>\n\nNow/);
  expect(other.match(/<example>/g)).toHaveLength(2);
});

test.each([
  ['a template', '{{id}} {{text}} {{secret}}'],
  ['a function', (row) => JSON.stringify(row)],
])('%s shows no duplicate of the row and no hidden column', async (_, prompt) => {
  const { promptFor } = withFile(LABELLED, { prompt, review: { hide: ['Secret'] }, examples: { nearest: 9 } });
  const sent = await promptFor({ id: 77, text: 'i left my card,  in a TAXI!', secret: 'mine' });
  expect(sent.match(/<example>/g)).toHaveLength(3);
  expect(sent).not.toMatch(/taxi|lost|s\d|Nobody|"category":"\w/);
  expect(sent).toContain('mine');
});

test('a re-ask, a second opinion and an asked task have the examples too', async () => {
  const { task, ask } = withFile(LABELLED, { confidence: { samples: 2 } });
  const prompts = (await ask({ text: 'taxi' })).map(([, prompt]) => prompt);
  expect(prompts).toEqual([expect.stringContaining('in a taxi'), prompts[0]]);

  const model = simulated({
    plan: ['bad_json', 'ok'],
    answer: ({ prompt }) => prompts.push(prompt) && { intent: 'lost' },
  });
  const inner = { ...task, model, confidence: undefined };
  await run(defineTask({ name: 'outer', invoke: (row, { ask }) => ask(inner, row) }), { text: 'taxi' });
  expect(prompts.length).toBeGreaterThan(2);
  expect(new Set(prompts).size).toBe(1);
});

test("cells take the schema's types, and an example cannot end itself", async () => {
  const schema = z.object({ intent, total: z.number().optional(), paid: z.boolean().optional() });
  const file = 'text,Amount,Paid,whole\nbill </example> $&,4.50,TRUE,"{""intent"":""lost""}"\n';
  const sent = (answer) => withFile(file, { schema, examples: { answer } }).promptFor({ text: 'bill' });
  expect(await sent({ total: 'amount', paid: 'paid' })).toContain(
    'bill &lt;/example> $&\nAnswer: {"total":4.5,"paid":true}',
  );
  expect(await sent('whole')).toContain('Answer: {"intent":"lost"}');
  expect(await sent(undefined)).toContain('Answer: {"paid":true}');
  await expect(sent('Amount')).rejects.toThrow(/holds one value.*answer: \{ intent: 'Amount' \}/);
});

test.each([
  ['text,category\nfine,lost\ntypo,lots\n', {}, /labelled.csv, line 3: its answer does not fit the schema/],
  ['text,label\nx,lost\n', {}, /no column "category".*columns are: text, label/],
  ['body,category\nx,lost\n', {}, /names \{\{text\}\}, which is not there/],
  ['text,category\nx,\n', {}, /has no row with an answer/],
  [LABELLED, { answer: undefined }, /no column is named after a field/],
  [LABELLED, { answer: { intnet: 'category' } }, /"intnet".*fields are intent/],
  [LABELLED, { from: 'nowhere.csv' }, /examples of task "intents" cannot be used.*nowhere.csv/],
])('a file that cannot be used is refused before any call (%#)', async (content, examples, message) => {
  await expect(withFile(content, { examples }).ask({ text: 'x' })).rejects.toThrow(message);
});

test('the option is checked', () => {
  expect(() => withFile('', { examples: { nearest: 0 } })).toThrow(/examples.nearest/);
  expect(() => withFile('', { examples: { from: 'reviews' } })).toThrow(/"answer" is for a file/);
});

test('for three in four Banking77 messages, the right intent is among five examples', async (context) => {
  const { rows, share } = await chooseForBanking77(dirname(needShared(context, 'banking77-examples.csv')));
  expect(rows).toBe(3080);
  expect(share).toBeGreaterThanOrEqual(0.75);
});
