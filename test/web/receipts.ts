import { z } from 'zod';
import { defineTask, grounded, NeedsReview, RetryableFailure } from '../../src/index.js';
import { simulated } from '../../src/testing.js';

/** Every row is this made-up receipt, unless it brings text of its own. */
export const RECEIPT = `HARBOUR LANE HARDWARE
14 Harbour Lane, Unit 3
Tel 555 0142

SALES RECEIPT            No. 20871
Date 14 Mar 2025         Till 2

Qty  Item                    Amount
-----------------------------------
  2  Masking tape 24mm         7.80
  1  Wood filler 250g          6.45
  3  Sanding block, fine      11.85
  1  Satin varnish 750ml      21.50
-----------------------------------
     TOTAL                    47.60
     Paid by card             47.60

Returns within 30 days
with this receipt. Thank you.`;

export const RIGHT = {
  shop: 'Harbour Lane Hardware',
  date: '2025-03-14',
  payment: 'card',
  lines: [
    { item: 'Masking tape 24mm', qty: 2, amount: 7.8 },
    { item: 'Wood filler 250g', qty: 1, amount: 6.45 },
    { item: 'Sanding block, fine', qty: 3, amount: 11.85 },
    { item: 'Satin varnish 750ml', qty: 1, amount: 21.5 },
  ],
  total: 47.6,
};

const lastLine = (amount) => ({ value: { ...RIGHT, lines: RIGHT.lines.with(3, { ...RIGHT.lines[3], amount }) } });
const always = (step) => [step, step, step];

/** What the simulated model does with a row, by the row's `plan`. In a second round it is right, unless stubborn. */
const PLANS = {
  right: [],
  second: ['bad_json'],
  third: ['missing_field', lastLine(27.5)],
  amount: [lastLine(27.5), lastLine(21.8), lastLine(21.8)],
  shop: always({ value: { ...RIGHT, shop: 'Harbor Line Homeware' } }),
  total: always({ value: { ...RIGHT, total: 21.5 } }),
  stubborn: Array(6).fill({ value: { ...RIGHT, total: 21.5 } }),
  payment: always({ value: { ...RIGHT, payment: 'visa' } }),
  bent: [47.6, 39.8].map((total) => ({ value: { ...RIGHT, lines: RIGHT.lines.slice(1), total } })),
  silent: always('no_json'),
  markup: always({ text: `<img src=x onerror=alert(1)> ${JSON.stringify({ ...RIGHT, shop: '<b>Bold</b> & Sons' })}` }),
};

export const row = (id, plan: keyof typeof PLANS, text = RECEIPT) => ({ id, text, plan });

export function receiptsTask(overrides = {}) {
  return defineTask({
    name: 'receipts',
    model: simulated({ plan: ({ prompt }) => PLANS[prompt.split('\n')[0]], answer: () => RIGHT }),
    prompt: (input) => `${input.plan ?? 'total'}\n${input.text}`,
    schema: z.object({
      shop: z.string(),
      date: z.iso.date(),
      payment: z.enum(['cash', 'card', 'voucher']),
      lines: z.array(z.object({ item: z.string(), qty: z.int(), amount: z.number() })),
      total: z.number(),
    }),
    validators: {
      grounded: grounded({ fields: ['shop', 'lines[].amount'], column: 'text' }),
      linesAddUp({ lines, total }) {
        const sum = lines.reduce((all, line) => all + line.amount, 0).toFixed(2);
        if (sum !== total.toFixed(2))
          throw new RetryableFailure(`The lines add up to ${sum}, not ${total.toFixed(2)}.`, { path: ['total'] });
      },
    },
    prices: { input: 1, output: 5 },
    pauseWhen: { exhausted: 1 },
    ...overrides,
  });
}

/** Overrides for a task whose model gives this answer, and whose every item goes to review. */
export const asking = (schema, value, validators = {}) => ({
  model: simulated({ answer: () => value }),
  schema,
  validators: { ...validators, look: () => new NeedsReview('It needs a look.') },
});
