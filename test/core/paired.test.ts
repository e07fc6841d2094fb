import { expect, test } from 'vitest';
import { pairedTest } from '../../src/core/paired.js';

test.each([
  [31, 34, 0.8043, null],
  [14, 40, 0.0005, 'b'],
  [6, 0, 2 / 64, 'a'],
  [5, 0, 2 / 32, null],
  [0, 0, 1, null],
  [7, 7, 1, null],
  // By the normal curve, which is this close at such a size.
  [50_000, 50_620, 0.051, null],
])('%i rows against %i give p = %f', (onlyA, onlyB, pValue, better) => {
  expect(pairedTest(200_000, onlyA, onlyB)).toMatchObject({ pValue: expect.closeTo(pValue, 4), better });
});

test('with the rows that it asks for, a gap of the same size shows about four times in five', () => {
  const [rows, onlyA, onlyB] = [200, 8, 14];
  const total = rows + pairedTest(rows, onlyA, onlyB).moreRows;
  const binomial = (trials, chance) => {
    const chances = [(1 - chance) ** trials];
    for (let k = 1; k <= trials; k++) chances.push((chances[k - 1] * (trials - k + 1) * chance) / k / (1 - chance));
    return chances;
  };
  let power = 0;
  for (const [split, chance] of binomial(total, (onlyA + onlyB) / rows)
    .slice(0, 300)
    .entries())
    for (const [a, given] of binomial(split, onlyA / (onlyA + onlyB)).entries())
      if (pairedTest(total, a, split - a).better === 'b') power += chance * given;
  expect(power).toBeGreaterThan(0.78);
  expect(power).toBeLessThan(0.85);
});
