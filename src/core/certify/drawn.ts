import type { Issue } from '../verdict.js';

/**
 * Whether an item waits for its job's certificate. Its reviewer must not learn whether it was drawn at random or for being
 * doubtful, nor decide it along with others.
 */
export function isForCertificate({ issues }: { issues: readonly Issue[] }): boolean {
  return issues[0]?.rule === 'certificate';
}
