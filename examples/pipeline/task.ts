// Classifies each document, then extracts by its type: one job, with one budget and one review queue.
//   amends run examples/pipeline/task.ts examples/pipeline/documents.csv
import { defineTask, grounded, NeedsReview } from 'amends';
import { simulated } from 'amends/testing';
import { z } from 'zod';

// Dollars a million tokens. A budget needs them, and Amends knows those of hosted models.
const prices = { input: 1, output: 4 };

const invoice = z.object({ number: z.string(), total: z.number() });
const order = z.object({ product: z.string(), quantity: z.int().positive() });

const classify = defineTask({
  name: 'classify',
  // The simulated models need no key. For real ones, write 'provider/name'.
  model: simulated({ answer: ({ prompt }) => ({ type: /invoice|order/.exec(prompt.toLowerCase())?.[0] ?? 'other' }) }),
  prices,
  instructions: 'Say what type of document this is.',
  prompt: '{{text}}',
  schema: z.object({ type: z.enum(['invoice', 'order', 'other']) }),
});

const readInvoice = defineTask({
  name: 'invoice',
  // Its first total is not in the document, so this step, and only this step, is asked again.
  model: simulated({ answer: ({ attempt }) => ({ number: 'A-17', total: attempt === 1 ? 125 : 120.5 }) }),
  prices,
  instructions: 'Extract the invoice.',
  prompt: '{{text}}',
  schema: invoice,
  validators: { grounded: grounded(['number', 'total']) },
});

const readOrder = defineTask({
  name: 'order',
  model: simulated({ answer: () => ({ product: 'desk lamp', quantity: 4 }) }),
  prices,
  instructions: 'Extract the order.',
  prompt: '{{text}}',
  schema: order,
});

export default defineTask({
  name: 'documents',
  async invoke(row, { ask }) {
    const { type } = await ask(classify, row);
    if (type === 'invoice') return { type, ...(await ask(readInvoice, row)) };
    if (type === 'order') return { type, ...(await ask(readOrder, row)) };
    throw new NeedsReview('This is neither an invoice nor an order.');
  },
  // What a reviewer's value must fit.
  schema: z.discriminatedUnion('type', [
    invoice.extend({ type: z.literal('invoice') }),
    order.extend({ type: z.literal('order') }),
  ]),
  budget: 1,
});
