import { defineTask, NeedsReview } from 'amends';
import { simulated } from 'amends/testing';
import { z } from 'zod';

export default defineTask({
  name: 'expenses',
  model: simulated({ answer: ({ prompt }) => ({ amount: Number(/\d+/.exec(prompt)) }) }),
  prompt: 'How much is claimed? {{text}}',
  schema: z.object({ amount: z.number() }),
  validators: {
    withinLimit({ amount }) {
      if (amount > 500) throw new NeedsReview('Claims over 500 need a signature.', { path: ['amount'] });
    },
  },
});
