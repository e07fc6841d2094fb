import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { draw, seededRandom } from '../../src/core/certify/draw.js';
import { chanceOfAtMost, mostMarked } from '../../src/core/certify/hypergeometric.js';
import { expectedChecks, nextChecks } from '../../src/core/certify/next.js';
import { checkTarget, errorsAllowed, planCertificate } from '../../src/core/certify/plan.js';
import { certifyPerfectly } from '../support/perfect-reviewer.js';

const TARGET = { maxError: 0.05, certainty: 0.95 };
const range = (length) => Array.from({ length }, (_, at) => at);

function choose(total, chosen) {
  if (chosen < 0 || chosen > total) return 0n;
  return range(chosen).reduce((ways, at) => (ways * BigInt(total - at)) / BigInt(at + 1), 1n);
}

function* subsets(length, size, from = 0) {
  if (size === 0) return yield [];
  for (let first = from; first <= length - size; first++)
    for (const rest of subsets(length, size - 1, first + 1)) yield [first, ...rest];
}

describe('the hypergeometric distribution', () => {
  test('agrees with counting in whole numbers', () => {
    const shares = fc.array(fc.double({ min: 0, max: 1, noNaN: true }), { minLength: 3, maxLength: 3 });
    fc.assert(
      fc.property(fc.integer({ min: 1, max: 120 }), shares, (population, parts) => {
        const [marked, size, found] = parts.map((share) => Math.round(share * population));
        const ways = range(found + 1).reduce(
          (sum, count) => sum + choose(marked, count) * choose(population - marked, size - count),
          0n,
        );
        const exact = Number(ways) / Number(choose(population, size));
        expect(chanceOfAtMost(found, marked, { population, size })).toBeCloseTo(exact, 11);
      }),
    );
  });

  test('gives the rule of three for a large population, and the count itself for a census', () => {
    expect(mostMarked(0, { population: 1e6, size: 3000 }, 0.05)).toBe(996);
    expect(mostMarked(7, { population: 50, size: 50 }, 0.05)).toBe(7);
  });
});

describe('a certificate', () => {
  test('is false for no more than its risk of all the samples that could be drawn', () => {
    const job = fc.record({
      truth: fc.array(fc.constantFrom('right', 'right', 'corrected', 'rejected'), { minLength: 8, maxLength: 12 }),
      maxError: fc.constantFrom(0.2, 0.3, 0.5),
      certainty: fc.constantFrom(0.6, 0.8, 0.95),
    });
    let everFalse = false;
    fc.assert(
      fc.property(job, ({ truth, ...target }) => {
        const plan = planCertificate({ ...target, unchecked: truth.length, approved: 0 });
        fc.pre(plan.stages.length === 1);
        const outcomes = [...subsets(truth.length, plan.stages[0].size)].map((ranks) => {
          const findings = new Map();
          const values = () => truth.length - [...findings.values()].filter((each) => each === 'rejected').length;
          const next = () => nextChecks(plan, { sample: Uint32Array.from(ranks), findings, values: values() }).ranks;
          for (let due = next(); due.length > 0; due = next()) for (const rank of due) findings.set(rank, truth[rank]);
          const left = truth.filter((finding, rank) => finding !== 'right' && !findings.has(rank)).length;
          return left > errorsAllowed(target, values());
        });
        everFalse ||= outcomes.includes(true);
        expect(outcomes.filter(Boolean).length / outcomes.length).toBeLessThanOrEqual(1 - target.certainty + 1e-12);
      }),
      { seed: 1 },
    );
    expect(everFalse).toBe(true);
  });

  const SIGNALS = {
    useless: (_wrong, random) => random(),
    inverted: (wrong, random) => (Number(wrong) + random()) / 2,
    'all tied': () => 0.9,
    missing: () => null,
  };
  test.each(Object.keys(SIGNALS).flatMap((name) => ['corrected', 'rejected'].map((finding) => [name, finding])))(
    'holds when confidences are %s, errors come first in the file, and they are %s',
    (name, finding) => {
      const random = seededRandom(7);
      const values = range(300).map((at) => ({
        confidence: SIGNALS[name](at < 75, random),
        finding: at < 75 ? finding : 'right',
      }));
      const runs = range(300).map((seed) => certifyPerfectly(values, { maxError: 0.1, certainty: 0.9 }, seed));
      // 30 are expected at the most, and 42 is over two standard errors more.
      expect(runs.filter(({ errorRate }) => errorRate > 0.1).length).toBeLessThan(42);
      expect(Math.max(...runs.map(({ reviewed }) => reviewed))).toBeLessThan(300);
    },
  );

  test.each(['corrected', 'rejected'])('is never false for 1 to 50 rows that are all %s', (finding) => {
    for (const rows of range(50).map((at) => at + 1)) {
      const values = range(rows).map((at) => ({ confidence: at / rows, finding }));
      expect(certifyPerfectly(values, TARGET, rows).errorRate).toBeLessThanOrEqual(0.05);
    }
  });

  test('takes few reviews for a job with no errors, however large, and every review for a tiny one', () => {
    const clean = (rows) => range(rows).map(() => ({ confidence: null, finding: 'right' }));
    expect(certifyPerfectly(clean(50_000), TARGET, 1).reviewed).toBeLessThan(200);
    expect(certifyPerfectly(clean(10), TARGET, 1).reviewed).toBe(10);
  });

  test('spends exactly its risk, on stages that grow', () => {
    fc.assert(
      fc.property(fc.integer({ min: 0, max: 200_000 }), fc.constantFrom(0.001, 0.02, 0.3), (unchecked, maxError) => {
        const { stages } = planCertificate({ maxError, certainty: 0.95, unchecked, approved: 0 });
        fc.pre(stages.length > 0);
        expect(stages.reduce((sum, { risk }) => sum + risk, 0)).toBeCloseTo(0.05, 12);
        expect(stages.every(({ size }, at) => size > (stages[at - 1]?.size ?? 0) && size < unchecked)).toBe(true);
      }),
    );
  });

  test('needs about as many reviews as were forecast', () => {
    const random = seededRandom(3);
    const values = range(3000).map((rank) => ({
      confidence: 1 - rank / 3000,
      finding: random() < (0.4 * rank) / 3000 ? 'corrected' : 'right',
    }));
    const errorsAt = values.flatMap(({ finding }, rank) => (finding === 'right' ? [] : rank / 3000));
    const plan = planCertificate({ ...TARGET, unchecked: 3000, approved: 0 });
    const mean = range(30).reduce((sum, seed) => sum + certifyPerfectly(values, TARGET, seed).reviewed, 0) / 30;
    expect(expectedChecks(plan, { size: 3000, errorsAt }) / mean).toBeCloseTo(1, 1);
  });
});

test('every value is as likely as any other to be sampled, and ties take every order', () => {
  const plan = planCertificate({ maxError: 0.3, certainty: 0.9, unchecked: 20, approved: 0 });
  const [sampled, first] = [Array(20).fill(0), Array(20).fill(0)];
  for (const seed of range(4000)) {
    const { order, sample } = draw(plan, Array(20).fill(0.5), seed);
    for (const rank of sample) sampled[rank]++;
    first[order[0]]++;
  }
  for (const times of sampled) expect(times / 4000).toBeCloseTo(plan.stages[0].size / 20, 1);
  expect(Math.min(...first)).toBeGreaterThan(150);
});

test.each([{ maxError: 0 }, { maxError: 2 }, { maxError: Number.NaN }, { certainty: 1 }, { certainty: 0.05 }])(
  'the target %o is refused',
  (change) => expect(() => checkTarget({ ...TARGET, ...change })).toThrow(/must be .* such as/),
);
