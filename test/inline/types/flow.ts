import { createRunner, defineTask, resilient, run, runFull } from 'amends';
import { expectTypeOf } from 'vitest';
import { z } from 'zod';

const length = run({
  request: ['question'],
  invoke: async (messages, { attempt }) => ({ text: messages.join(), attempt }),
  extract: (reply) => reply.text.length,
  validators: [(value) => expectTypeOf(value).toEqualTypeOf<number>()],
  applyFeedback: (feedback, messages) => [...messages, feedback],
  onAttempt: ({ request }) => expectTypeOf(request).toEqualTypeOf<string[]>(),
});
expectTypeOf(length).toEqualTypeOf<Promise<number>>();

// Without `extract`, the reply is the output.
const result = await runFull({ request: 1, invoke: (n) => `${n}`, validators: { short: (text) => text.length < 3 } });
expectTypeOf(result.output).toEqualTypeOf<string | undefined>();
if (!result.exhausted) expectTypeOf(result.output).toEqualTypeOf<string>();
// @ts-expect-error: the history is immutable
result.history.pop();

// @ts-expect-error: the next request must have the type of the first
await run({ request: ['question'], invoke: (messages) => messages.length, applyFeedback: (feedback) => feedback });

const runner = createRunner({ invoke: async (text: string) => text.split(' '), extract: (words) => words.length });
expectTypeOf(runner.run('two words', { maxAttempts: 1 })).toEqualTypeOf<Promise<number>>();

const totals = defineTask({
  name: 'a',
  model: 'simulated',
  prompt: '{{text}}',
  schema: z.object({ total: z.number() }),
});
expectTypeOf(run(totals, { text: '' })).toEqualTypeOf<Promise<{ total: number }>>();
const staged = defineTask({ name: 'b', invoke: async () => ({ count: 1 }), extract: (reply) => reply.count });
expectTypeOf(run(staged, {})).toEqualTypeOf<Promise<number>>();

const forecast = async (city: string, days: number): Promise<number[]> => Array(days).fill(city.length);
expectTypeOf(resilient(forecast, { fallbacks: [(city) => [city.length], { default: [] }] })).toEqualTypeOf<
  typeof forecast
>();
// @ts-expect-error: a fallback must give what the function gives
resilient(forecast, { fallbacks: [() => 'sunny'] });
