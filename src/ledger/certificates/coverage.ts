// Which of a job's results its certificates cover.
import { sql } from 'kysely';
import { hasValue, STATUSES } from '../../core/item.js';
import { sumBy } from '../../core/lists.js';
import { isForCertificate } from '../../core/review.js';
import type { Item } from '../items/items.js';
import type { Db } from '../tables.js';
import { certificateId, certificatesOf, type StoredCertificate } from './certificates.js';

export interface Stamp {
  certificate: StoredCertificate;
  /** How many results it covers. */
  results: number;
  /** It changes with any of the certificate's rows. */
  version: string;
}

/** The certificates that are certified, by id. Two equal stamps show that nothing changed in between. */
export async function stampsOf(db: Db, job: string): Promise<Map<string, Stamp>> {
  const certified = (await certificatesOf(db, job)).filter(({ state }) => state === 'certified');
  if (certified.length === 0) return new Map();
  const groups = await db
    .selectFrom('items')
    .select(['certificate', 'status', sql<number>`cast(count(*) as integer)`.as('items')])
    .select((eb) => eb.fn.sum('revision').as('revisions'))
    .where('job', '=', job)
    .groupBy(['certificate', 'status'])
    .orderBy('status')
    .execute();
  return new Map(
    certified.map((certificate) => {
      const own = groups.filter((each) => each.certificate === certificate.number);
      const results = sumBy(own, ({ status, items }) => (hasValue(status) ? items : 0));
      const version = JSON.stringify([certificate.openedAt, own]);
      return [certificateId(certificate), { certificate, results, version }];
    }),
  );
}

/** The results that no certificate covers or is at work on: how many, and when the oldest came. */
export function summarizeUncovered(db: Db, job: string): Promise<{ results: number; since: number | null }> {
  const voided = db.selectFrom('certificates').select('number').where('job', '=', job).where('state', '=', 'void');
  // Every status asks this, so it goes by the index of certificates. The expression keeps the planner off that of statuses.
  const results = db
    .selectFrom('items')
    .select('updated_at')
    .where('job', '=', job)
    .where(sql`status || ''`, 'in', STATUSES.filter(hasValue));
  const uncovered = results.where('certificate', 'is', null).unionAll(results.where('certificate', 'in', voided));
  return db
    .selectFrom(uncovered.as('uncovered'))
    .select([sql<number>`cast(count(*) as integer)`.as('results'), sql<number | null>`min(updated_at)`.as('since')])
    .executeTakeFirstOrThrow();
}

/** The ids of the certificates that a change to these items would void. The items are of one job. */
export async function voidedByChanging(db: Db, items: readonly Item[]): Promise<string[]> {
  const covered = items.filter(
    (item) => item.certificate !== null && (hasValue(item.status) || isForCertificate(item)),
  );
  const numbers = new Set(covered.map(({ certificate }) => certificate));
  const all = covered[0] ? await certificatesOf(db, covered[0].job) : [];
  return all.filter(({ number, state }) => state !== 'void' && numbers.has(number)).map(certificateId);
}
