// Labels comments with a simulated model that gives bad JSON, then a label that is not allowed, then a good answer.
import { defineTask, runFull } from 'amends';
import { simulated } from 'amends/testing';
import { z } from 'zod';

function labeller(maxAttempts: number) {
  return defineTask({
    name: 'comment-labels',
    model: simulated({
      plan: ['bad_json', 'wrong_label', 'ok'],
      answer: () => ({ label: 'complaint', reason: 'The parcel was late.' }),
    }),
    prompt: 'Label this comment: {{text}}',
    schema: z.object({ label: z.enum(['praise', 'complaint', 'question', 'other']), reason: z.string().min(1) }),
    maxAttempts,
    onExhausted: { default: 'unknown' },
  });
}

for (const maxAttempts of [3, 2]) {
  const result = await runFull(labeller(maxAttempts), { text: 'My parcel came a week late.' });
  const steps = result.history.map(({ issues }) => issues[0]?.rule ?? 'passed').join(', ');
  const label = result.defaulted ? `${result.output} (the default)` : result.output?.label;
  console.log(`${maxAttempts} simulated attempts (${steps}): ${label}`);
}
