import { defineTask } from 'amends';
import { connect } from 'amends/client';
import { expectTypeOf } from 'vitest';
import { z } from 'zod';

const task = defineTask({
  name: 'totals',
  model: 'openai/gpt-5-mini',
  prompt: (row: { text: string }) => row.text,
  schema: z.object({ total: z.number(), paidAt: z.coerce.date() }),
});
const client = await connect();

const result = await (await client.startItem({ task, input: { text: 'Total 3' } })).result();
if (result.status === 'accepted') expectTypeOf(result.value).toEqualTypeOf<{ total: number; paidAt: string }>();
if (result.status === 'rejected') expectTypeOf(result.value).toBeNull();
// @ts-expect-error: the task reads `text`
await client.startItem({ task, input: { txet: 'Total 3' } });

for await (const row of client.results(task, { job: 'march' }))
  if (row.status === 'approved') expectTypeOf(row.value.total).toBeNumber();

const staged = defineTask({ name: 'lengths', invoke: (row: { text: string }) => row.text.length });
for await (const row of client.results(staged)) if (row.status === 'accepted') expectTypeOf(row.value).toBeNumber();
