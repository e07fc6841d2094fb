// A session whose hook demands three items. Kill it at any point and run it again: it goes on, and adds nothing twice.
import { defineSession, defineTool, RetryableFailure, type ToolContext } from 'amends';
import { simulated } from 'amends/testing';
import { start } from 'amends/worker';
import { z } from 'zod';

type List = { items: string[] };

const addItem = defineTool({
  description: 'Put one item on the shopping list.',
  parameters: z.object({ item: z.string() }),
  execute({ item }, { state }: ToolContext<List>) {
    state.items.push(item);
    console.log(`Added ${item}`);
    return `The list has ${state.items.join(', ')}.`;
  },
  after(_args, { state }) {
    if (state.items.length < 3)
      throw new RetryableFailure(`The list has only ${state.items.join(' and ')}.`, {
        feedback: 'It needs three items.',
      });
  },
});

const add = (item: string) => ({ toolCalls: [{ name: 'add_item', arguments: { item } }] });
const shopping = defineSession({
  name: 'shopping',
  // MODEL and MODEL_URL choose a real model in place of the simulated one.
  model:
    process.env.MODEL ?? simulated({ plan: [add('milk'), add('bread'), add('eggs'), { text: 'Your list is ready.' }] }),
  baseUrl: process.env.MODEL_URL,
  state: { items: [] } as List,
  tools: { add_item: addItem },
});

const worker = await start({ tasks: [shopping] });
try {
  const turn = await worker.client.session(shopping, 'saturday').send('Add milk.', { turnId: 'first' });
  console.log(`${turn.status} in ${turn.steps} steps: ${turn.text} ${turn.state.items.join(', ')}`);
} finally {
  await worker.close();
}
