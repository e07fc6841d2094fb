import { defineTask, grounded } from 'amends';
import { z } from 'zod';
import { simulatedReader } from './simulated-reader.js';

export default defineTask({
  name: 'contracts',
  // It needs no key. For a real model, name one here or pass --model openai/gpt-6-luna.
  model: simulatedReader,
  instructions:
    'Give the governing law and the days of notice that end this contract. List each sentence that says what a party shall pay.',
  prompt: '{{text}}',
  schema: z.object({
    governingLaw: z.string(),
    noticeDays: z.int().positive(),
    clauses: z.array(z.object({ payer: z.string(), amount: z.number(), quote: z.string() })),
  }),
  // Small, so that these short documents are cut. For real ones, start from the default of 8,000 tokens.
  split: { tokens: 200, overlap: 40 },
  attach: 'text',
  validators: { grounded: grounded() },
});
