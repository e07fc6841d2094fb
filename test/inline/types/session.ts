import { defineSession, defineTool, type ToolContext } from 'amends';
import type { Client } from 'amends/client';
import { z } from 'zod';

const counter = defineSession<{ total: number }>({
  name: 'counter',
  model: 'simulated',
  state: { total: 0 },
  instructions: (state) => `The total is ${state.total.toFixed()}.`,
  tools: {
    add: defineTool({
      parameters: z.object({ amount: z.number() }),
      execute({ amount }, { state }) {
        state.total += amount;
        // @ts-expect-error: the arguments are typed by the parameters
        amount.trim();
        // @ts-expect-error: the state is typed by the session
        state.sum;
      },
    }),
    // @ts-expect-error: this tool is for another state
    other: defineTool({ execute: (_args, { state }: ToolContext<{ items: string[] }>) => state.items }),
  },
});

export async function total(client: Client): Promise<number> {
  const { state } = await client.session(counter, 'a').send('Add 2.');
  // @ts-expect-error: a turn's state is typed by the session
  state.sum;
  return state.total;
}
