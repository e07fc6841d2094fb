import { existsSync } from 'node:fs';
import { expect, test } from 'vitest';
import { textOf, toolCallsOf } from '../../src/core/conversation.js';
import { ProviderFault } from '../../src/core/fault.js';
import { needShared, readJsonLines, sharedFile } from '../support/shared-data.js';
import { ask, stubProvider } from './stub-provider.js';

/** Each treatment with the kinds of recorded response that must get it. */
const TREATMENTS = {
  'reply text': `text json_text fenced_json_text think_tag_text stop_sequence thinking redacted_thinking reasoning`,
  'reply tool': 'tool_use text_and_tool_use tool_call',
  'reply empty': 'empty reasoning_only',
  'reply cut_off': 'max_tokens max_tokens_empty length length_empty',
  'reply declined': 'refusal safety_empty',
  'reply malformed': 'tool_use_failed tool_use_failed_text',
  'transient rate_limit': 'rate_limit rate_limit_no_details rate_limit_retry_info',
  'transient overloaded': 'overloaded finish_error',
  'transient server_error': 'finish_none',
  'job bad_key': 'auth',
  'job no_credit': 'credit_balance insufficient_quota',
  'job unknown_model': 'model_not_found',
  'job bad_schema': 'invalid_schema',
  'job bad_setting': 'bad_request',
  'item context_overflow': 'context_length',
  'item request_too_large': 'request_too_large_429',
  // An upstream's complaint about one conversation, where the other bad requests are about a setting.
  'item unknown_request_error': 'openrouter-chat-bad_request',
};

const WAITS_MS = {
  'azure-chat-rate_limit': 1000,
  'gemini-generateContent-rate_limit': 48_000,
  'gemini-generateContent-rate_limit_retry_info': 34_400,
  'openai-chat-rate_limit': 26_604,
};

function modelFor({ provider, api }) {
  const native = { messages: 'anthropic', responses: 'openai', generateContent: 'google' }[api];
  const chat = { openai: 'openai-chat', openrouter: 'openrouter', ollama: 'ollama' }[provider];
  return `${native ?? chat ?? 'openai-compatible'}/recorded`;
}

function treatmentOf(outcome) {
  if (outcome instanceof ProviderFault) return `${outcome.scope} ${outcome.code}`;
  if (outcome.finish !== 'done') return `reply ${outcome.finish}`;
  return `reply ${toolCallsOf(outcome.parts).length > 0 ? 'tool' : textOf(outcome.parts) ? 'text' : 'empty'}`;
}

const treatmentFor = (name) => Object.keys(TREATMENTS).find((each) => TREATMENTS[each].split(' ').includes(name));
const rows = existsSync(sharedFile('wire.jsonl')) ? readJsonLines(sharedFile('wire.jsonl')) : [];

test('there are recorded responses to serve', (context) => {
  needShared(context, 'wire.jsonl');
  expect(rows).not.toEqual([]);
});

test.for(rows)('$id', async (row) => {
  const { model, requests } = await stubProvider(modelFor(row), () => row);
  const outcome = await model.generate(ask()).catch((fault) => fault);

  expect(treatmentOf(outcome)).toBe(treatmentFor(row.id) ?? treatmentFor(row.kind));
  expect(outcome.retryAfterMs).toBe(WAITS_MS[row.id]);
  expect(requests).toHaveLength(1);
  if (row.status === 200 && !(outcome instanceof ProviderFault)) {
    expect(outcome.usage.inputTokens).toBeGreaterThan(0);
    expect(JSON.parse(JSON.stringify(outcome))).toStrictEqual(outcome);
  }
});

test.for(rows.filter((row) => row.status === 200 && !row.kind.startsWith('finish_')))(
  '$id can be sent back in a re-ask',
  async (row) => {
    const { model, requests } = await stubProvider(modelFor(row), () => row);
    const { parts } = await model.generate(ask());
    const [opening] = ask().messages;
    await model.generate(ask({ messages: [opening, { role: 'assistant', parts, model: model.id }, opening] }));

    const { messages, input, contents } = requests[1].body;
    const turns = messages ?? input ?? contents;
    expect(turns.length).toBeGreaterThanOrEqual(3);
    expect(JSON.stringify(turns)).not.toMatch(/"(text|content)":(""|\[\])|item_reference/);
    const results = JSON.stringify(turns).match(/This call was not accepted/g) ?? [];
    expect(results).toHaveLength(toolCallsOf(parts).length);
  },
);
