import { defineTask, RetryableFailure } from 'amends';
import { z } from 'zod';
import { simulatedReader } from './simulated-reader.js';

export default defineTask({
  name: 'receipts',
  // It needs no key. For a real model, name one here or pass --model openai/gpt-6-luna.
  model: simulatedReader,
  instructions: 'Extract the shop, the date of payment, the items and the total from this receipt.',
  prompt: '{{text}}',
  schema: z.object({
    shop: z.string().min(1),
    date: z.iso.date(),
    lines: z.array(z.object({ item: z.string(), price: z.number() })).min(1),
    total: z.number().positive(),
    payment: z.enum(['cash', 'card']),
    sure: z.number().min(0).max(1).describe('How sure you are of this answer'),
  }),
  confidence: { field: 'sure' },
  validators: {
    totalIsPrinted({ total }, { input }) {
      if (!input.text.includes(total.toFixed(2)))
        throw new RetryableFailure('This total is not on the receipt.', {
          feedback: 'Copy the total as it is printed.',
          path: ['total'],
        });
    },
    linesAddUp({ lines, total }) {
      const sum = lines.reduce((sofar, { price }) => sofar + price, 0);
      if (Math.abs(sum - total) > 0.005)
        throw new RetryableFailure(`The items add up to ${sum.toFixed(2)}, but the total is ${total.toFixed(2)}.`, {
          feedback: 'Check each price, and that the total is not the cash handed over.',
          path: ['lines'],
        });
    },
  },
  maxAttempts: 3,
  onExhausted: 'review',
});
