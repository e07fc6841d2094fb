import { defineTask, grounded } from 'amends';
import { simulated } from 'amends/testing';
import { z } from 'zod';
import { answerTo, isShopMisread, numberIn } from './receipts.js';

/** The model misreads one field at all three attempts, and reads it right in a second round. */
export default defineTask({
  name: 'queue',
  model: simulated({
    answer({ prompt, attempt }) {
      const number = numberIn(prompt);
      const slip = isShopMisread(number) ? { shop: 'Zzyzx' } : { total: 0.07 };
      return { ...answerTo(number), ...(attempt <= 3 && slip) };
    },
  }),
  prompt: '{{text}}',
  schema: z.object({ shop: z.string(), total: z.number() }),
  validators: { grounded: grounded({ fields: ['shop', 'total'], column: 'text' }) },
  pauseWhen: { exhausted: 1 },
});
