import fc from 'fast-check';
import { expect, test } from 'vitest';
import { checkBudget } from '../../src/core/budget.js';
import { ProviderFault } from '../../src/core/fault.js';
import { NO_OUTAGE, withLoss } from '../../src/core/outage.js';

const LOST = new ProviderFault('Gateway timeout.', { scope: 'transient', code: 'server_error', maybeBilled: true });
const NO_LIMIT = { limitUsd: null, spentUsd: 0, reservedUsd: 0 };
const TEN_MINUTES = 600;

/** Each second, sends every call that the budget lets through. Each is lost `latency` seconds later. */
function outage({ limitUsd, worstCaseUsd, seconds, latency = 0 }) {
  const job = { limitUsd, spentUsd: 0, reservedUsd: 0, outage: NO_OUTAGE };
  const sentAt = [];
  for (let second = 0, lost = 0; second <= seconds; second++) {
    for (;;) {
      const room = checkBudget(job, NO_LIMIT, worstCaseUsd, second * 1000);
      if (room === 'probe') job.outage = { ...job.outage, probes: job.outage.probes + 1 };
      else if (room !== 'go') break;
      job.reservedUsd += worstCaseUsd;
      sentAt.push(second);
    }
    for (; sentAt[lost] + latency <= second; lost++) {
      job.reservedUsd -= worstCaseUsd;
      job.spentUsd += worstCaseUsd;
      job.outage = withLoss(job.outage, LOST, worstCaseUsd, second * 1000);
    }
  }
  return { sentAt, atRiskUsd: job.spentUsd + job.reservedUsd };
}

const anyOutage = (calls) =>
  fc
    .record({ calls, worstCaseUsd: fc.double({ min: 0.0001, max: 5, noNaN: true }), latency: fc.nat(200) })
    .map(({ calls, ...rest }) => ({ ...rest, limitUsd: calls * rest.worstCaseUsd, seconds: TEN_MINUTES }));

test('an outage that lasts until the job pauses writes off a tenth of the budget at most', () => {
  fc.assert(
    fc.property(anyOutage(fc.integer({ min: 250, max: 20_000 })), (given) => {
      const share = outage(given).atRiskUsd / given.limitUsd;
      expect(share).toBeGreaterThan(0.07);
      expect(share).toBeLessThanOrEqual(0.1 + 1e-9);
    }),
  );
});

test('a small budget loses 8% or one call, and five probes', () => {
  fc.assert(
    fc.property(anyOutage(fc.integer({ min: 1, max: 249 })), (given) => {
      const { limitUsd, worstCaseUsd } = given;
      const boundUsd = Math.max(0.08 * limitUsd, worstCaseUsd) + 5 * worstCaseUsd;
      expect(outage(given).atRiskUsd).toBeLessThanOrEqual(Math.min(boundUsd, limitUsd) + 1e-9);
    }),
  );
});

test('probes come ever more slowly, but never stop', () => {
  const { sentAt } = outage({ limitUsd: 10, worstCaseUsd: 0.04, seconds: 1500 });
  expect(sentAt).toEqual([...Array(20).fill(0), 5, 20, 65, 200, 605, 1010, 1415]);
});

test('a slow call in flight does not hold a probe back', () => {
  const job = { limitUsd: 1, spentUsd: 0.06, reservedUsd: 0.02, outage: { lostUsd: 0.06, lostAt: 0, probes: 0 } };
  expect([1000, 5000].map((now) => checkBudget(job, NO_LIMIT, 0.02, now))).toEqual(['wait', 'probe']);
});
