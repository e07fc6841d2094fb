import { setTimeout as sleep } from 'node:timers/promises';
import { type Step, simulated } from 'amends/testing';

const FIRST_REPLIES: Record<string, Step[]> = {
  'r-004': ['no_json'],
  'r-013': ['cut_off'],
  'r-021': ['missing_field'],
  'r-036': ['bad_json', 'wrong_label'],
};

/**
 * A simulated model that reads these receipts by their layout and slips as real ones do: it botches a few replies,
 * takes the cash for the total until it is told, and cannot read a smudged figure however often it is asked.
 * Of two dates it takes the first, and is less sure. No rule catches that, so it takes a certificate to find it.
 */
export const simulatedReader = simulated({
  plan: ({ id = '' }) => FIRST_REPLIES[id],
  async answer({ prompt, feedback }) {
    await sleep(200 + Math.random() * 800);
    const amounts = Array.from(prompt.matchAll(/^(\S.*?) {2,}([\d.#]+)$/gm), ([, item = '', price = '']) => ({
      item,
      price: Number.parseFloat(price),
    }));
    const amountOf = (label: string): number | undefined => amounts.find(({ item }) => item === label)?.price;
    const dates = prompt.match(/\d{4}-\d\d-\d\d/g) ?? [];
    return {
      shop: prompt.split('\n')[0],
      date: dates[0],
      lines: amounts.filter(({ item }) => !['TOTAL', 'CASH', 'CHANGE'].includes(item)),
      total: (feedback ? undefined : amountOf('CASH')) ?? amountOf('TOTAL'),
      payment: amountOf('CASH') ? 'cash' : 'card',
      sure: dates.length === 1 ? 0.95 : 0.6,
    };
  },
});
