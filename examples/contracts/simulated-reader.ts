import { simulated } from 'amends/testing';

/** A simulated model that reads these contracts by their wording. It misreads one amount until it is told. */
export const simulatedReader = simulated({
  answer({ prompt, feedback }) {
    const text = prompt.replace(/\s+/g, ' ');
    const payments = text.matchAll(/The (\w+) shall pay [^.]*?EUR ([\d,]*\d)[^.]*\./g);
    return {
      governingLaw: /governed by the law of (\w+)/.exec(text)?.[1] ?? null,
      noticeDays: Number(/(\d+) days' notice/.exec(text)?.[1]) || null,
      clauses: Array.from(payments, ([quote, payer, amount = '']) => ({
        payer,
        amount: amount === '4,250' && !feedback ? 4520 : Number(amount.replaceAll(',', '')),
        quote,
      })),
    };
  },
});
