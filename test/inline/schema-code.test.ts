import { expect, test } from 'vitest';
import { z } from 'zod';
import { defineTask, ProviderFault, run } from '../../src/index.js';

const kinds = {
  model: { model: 'simulated', prompt: '{{text}}' },
  invoke: { invoke: () => ({ label: 'a' }) },
};
const refinedBy = (kind, refinement, more) =>
  defineTask({ name: 'refined', ...kinds[kind], schema: z.object({ label: z.string() }).refine(refinement), ...more });

test.each(Object.keys(kinds))('a refinement that never resolves ends at the timeout: %s', async (kind) => {
  const task = refinedBy(kind, () => new Promise(() => {}), { timeout: 300 });
  await expect(run(task, { text: 'a' })).rejects.toThrow('did not finish within the timeout');
});

test.each(Object.keys(kinds))("a provider's fault in a refinement is waited out: %s", async (kind) => {
  let faults = 1;
  const task = refinedBy(kind, async () => {
    if (faults-- > 0) throw new ProviderFault('Busy.', { scope: 'transient', code: 'overloaded' });
    return true;
  });
  expect(await run(task, { text: 'a' })).toHaveProperty('label');
});
