import { defineTask, RetryableFailure, type Task } from 'amends';
import { TASK_SETTINGS } from '../model.js';

const entry = {
  type: 'object',
  properties: { code: { type: 'string' }, amount: { type: 'number' } },
  required: ['code', 'amount'],
};

const judge = defineTask<{ ok: boolean }>({
  ...TASK_SETTINGS,
  name: 'judge',
  prompt: '{{question}} {{answer}}',
  schema: { type: 'object', properties: { ok: { type: 'boolean' } }, required: ['ok'] },
});

export function judgedBy(rule: string): Task {
  return defineTask({
    ...TASK_SETTINGS,
    name: 'documents',
    prompt: '{{text}}',
    schema: { type: 'object', properties: { entries: { type: 'array', items: entry } }, required: ['entries'] },
    split: { tokens: 80, overlap: 0 },
    validators: {
      async [rule](value, { ask }) {
        const { ok } = await ask(judge, { question: `Is this ${rule}?`, answer: JSON.stringify(value) });
        if (!ok) throw new RetryableFailure(`It is not ${rule}.`);
      },
    },
  });
}

export default judgedBy('sound');
