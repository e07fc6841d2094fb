import { draw } from '../../src/core/certify/draw.js';
import { type Finding, nextChecks } from '../../src/core/certify/next.js';
import { planCertificate, type Target } from '../../src/core/certify/plan.js';

export interface Value {
  confidence: number | null;
  /** What a reviewer would find. */
  finding: Finding;
}

/** Takes the planner to a certificate, with a reviewer who is always right. */
export function certifyPerfectly(values: readonly Value[], target: Target, seed: number) {
  const plan = planCertificate({ ...target, unchecked: values.length, approved: 0 });
  const confidences = values.map(({ confidence }) => confidence);
  const { order, sample } = draw(plan, confidences, seed);
  const findings = new Map<number, Finding>();
  let wrong = values.filter(({ finding }) => finding !== 'right').length;
  let delivered = values.length;

  for (;;) {
    const { ranks } = nextChecks(plan, { sample, findings, values: delivered });
    if (ranks.length === 0) return { reviewed: findings.size, errorRate: wrong && wrong / delivered };
    for (const rank of ranks) {
      const { finding } = values[order[rank] as number] as Value;
      findings.set(rank, finding);
      if (finding !== 'right') wrong--;
      if (finding === 'rejected') delivered--;
    }
  }
}
