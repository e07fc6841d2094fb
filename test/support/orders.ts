import { z } from 'zod';
import { defineTask } from '../../src/index.js';

/** A document with one order on each page, and its buyer on the first. With `ordersTask`, each page is a part. */
export const ordersText = (pages) =>
  Array.from(
    { length: pages },
    (_, at) => `${at === 0 ? 'Buyer: Acme.' : 'Continued...'} Order P${at + 1} costs ${100 + at} euros in all.\f`,
  ).join('');

export const ordersOf = (pages) => Array.from({ length: pages }, (_, at) => ({ code: `P${at + 1}`, price: 100 + at }));

/** What a faultless model answers. */
export const readOrders = ({ prompt }) => ({
  buyer: /Buyer: (\w+)/.exec(prompt)?.[1] ?? null,
  orders: Array.from(prompt.matchAll(/Order (\w+) costs (\d+)/g), ([, code, price]) => ({
    code,
    price: Number(price),
  })),
});

export const ORDERS = z.object({
  buyer: z.string(),
  orders: z.array(z.object({ code: z.string(), price: z.number() })).min(1),
});

export const ordersTask = (server, more = {}) =>
  defineTask({
    name: 'orders',
    model: 'openai-compatible/simulated',
    baseUrl: server.url,
    prompt: '{{text}}',
    schema: ORDERS,
    split: { tokens: 16, overlap: 0 },
    ...more,
  });
