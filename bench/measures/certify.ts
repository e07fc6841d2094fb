import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'csv-parse/sync';
import { draw, seededRandom } from '../../src/core/certify/draw.js';
import { nextChecks } from '../../src/core/certify/next.js';
import { planCertificate } from '../../src/core/certify/plan.js';
import { certifyPerfectly, type Value } from '../../test/support/perfect-reviewer.js';
import { now, secondsBetween } from '../harness/clock.js';
import type { Figure, Measure } from '../harness/measure.js';
import { ROOT } from '../harness/programs.js';

const TARGET = { maxError: 0.05, certainty: 0.95 };
const MOST_REVIEWED = { misinfo: 0.78, stance: 0.7, imagenetv2: 0.6 };

/** How much of a real model's work must a person see to certify it, and how often is the certificate false? */
export const certify: Measure = {
  once: true,
  note: () => "Certifying uses real models' recorded answers, and a reviewer who always gives the gold label.",
  async run(_scope, quick) {
    const seeds = quick ? 20 : 1000;
    const sets = Object.entries(MOST_REVIEWED).flatMap(([name, most]) => figuresOf(name, most, seeds));
    return [...sets, ...largeJob(quick ? 10_000 : 1_000_000)];
  },
};

function figuresOf(name: string, mostReviewed: number, seeds: number): Figure[] {
  const file = readFileSync(join(ROOT, `../shared/data/confidence/${name}.csv`));
  const values = parse<Record<string, string>>(file, { columns: true }).map(
    ({ answer, gold, confidence }): Value => ({
      confidence: Number(confidence),
      finding: answer === gold ? 'right' : 'corrected',
    }),
  );
  const runs = Array.from({ length: seeds }, (_, seed) => certifyPerfectly(values, TARGET, seed));
  const reviewed = runs.reduce((sum, run) => sum + run.reviewed, 0) / seeds / values.length;
  const missed = runs.filter(({ errorRate }) => errorRate > TARGET.maxError).length / seeds;
  const risk = 1 - TARGET.certainty;
  // Two standard errors above the risk: a true rate of 5% stays under it in 39 benchmarks of 40.
  const consistent = risk + 2 * Math.sqrt((risk * (1 - risk)) / seeds);
  return [
    { label: `${name}: share reviewed`, value: reviewed, unit: '', target: { atMost: mostReviewed } },
    { label: `${name}: share of runs over the bound`, value: missed, unit: '', target: { atMost: consistent } },
  ];
}

function largeJob(rows: number): Figure[] {
  const random = seededRandom(1);
  const confidences = Array.from({ length: rows }, random);
  const startedAt = now();
  const plan = planCertificate({ ...TARGET, unchecked: rows, approved: 0 });
  nextChecks(plan, { sample: draw(plan, confidences, 1).sample, findings: new Map(), values: rows });
  const seconds = secondsBetween(startedAt, now());

  const values = confidences.map((): Value => ({ confidence: null, finding: random() < 0.01 ? 'corrected' : 'right' }));
  const { reviewed } = certifyPerfectly(values, TARGET, 1);
  const size = rows.toLocaleString('en-US');
  return [
    { label: `Planning for ${size} rows`, value: seconds, unit: 's', target: { under: 10 } },
    { label: `Reviews for ${size} made-up rows, 1% wrong, with no confidence`, value: reviewed, unit: '' },
  ];
}
