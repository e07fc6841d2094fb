import { type Selectable, sql } from 'kysely';
import type { CertificateState } from '../../core/certify/certificate.js';
import type { Plan } from '../../core/certify/plan.js';
import { hasValue, STATUSES, type Status } from '../../core/item.js';
import { prepared } from '../database/prepared.js';
import { decode, encode } from '../encoding.js';
import { type Item, toItem } from '../items/items.js';
import { exists, type Items } from '../items/selection.js';
import type { Db, Tables } from '../tables.js';
import type { CertificateSummary, CertificateTarget } from './tables.js';

export interface CertificateKey {
  job: string;
  number: number;
}

/** The columns are described in `certificate-tables.ts`. */
export interface StoredCertificate extends CertificateKey, CertificateTarget {
  state: CertificateState;
  byModel: string | null;
  voidedBy: string | null;
  plan: Plan | null;
  summary: CertificateSummary;
  openedAt: number;
}

const WITH_VALUE = STATUSES.filter(hasValue);

/** As results and statuses name it. */
export function certificateId({ job, number }: CertificateKey): string {
  return `${job}-${number}`;
}

/** Oldest first. */
export async function certificatesOf(db: Db, job: string): Promise<StoredCertificate[]> {
  const rows = await db.selectFrom('certificates').selectAll().where('job', '=', job).orderBy('number').execute();
  return rows.map(toCertificate);
}

/** The ids of the job's certificates that are certified, by number. */
export async function certifiedIn(db: Db, job: string): Promise<Map<number, string>> {
  const rows = await db
    .selectFrom('certificates')
    .select('number')
    .where('job', '=', job)
    .where('state', '=', 'certified')
    .execute();
  return new Map(rows.map(({ number }) => [number, certificateId({ job, number })]));
}

const certificateRow = prepared((db, job: string, number: number) =>
  db.selectFrom('certificates').selectAll().where('job', '=', job).where('number', '=', number),
);

export async function findCertificate(db: Db, { job, number }: CertificateKey): Promise<StoredCertificate | undefined> {
  const [row] = await certificateRow(db, job, number);
  return row && toCertificate(row);
}

/** It takes the uncovered rows: those with a result, and those that wait for review and may get one. */
export async function addCertificate(
  db: Db,
  job: string,
  target: CertificateTarget,
  byModel: string | null,
): Promise<CertificateKey> {
  const counted = db.updateTable('jobs').set({ certificates: sql`certificates + 1` }).where('key', '=', job);
  const { certificates: number } = await counted.returning('certificates').executeTakeFirstOrThrow();
  const summary = { rows: 0, targets: [], approvedBefore: 0 };
  await db
    .insertInto('certificates')
    .values({
      ...{ job, number, state: 'open', target: encode(target), summary: encode(summary), opened_at: Date.now() },
      by_model: byModel === null ? null : encode(byModel),
    })
    .execute();
  const joining = uncovered(db, job, [...WITH_VALUE, 'in_review']).select('seq');
  await db
    .updateTable('items')
    .set({ certificate: number })
    .where('job', '=', job)
    .where('seq', 'in', joining)
    .execute();
  return { job, number };
}

export async function updateCertificate(
  db: Db,
  key: CertificateKey,
  { state, plan, summary }: Partial<Pick<StoredCertificate, 'state' | 'plan' | 'summary'>>,
): Promise<void> {
  if (state === 'certified') await numberCertification(db, key);
  await update(db, key)
    .set({ state, plan: plan && encode(plan), next_value: plan?.values, summary: summary && encode(summary) })
    .execute();
}

async function numberCertification(db: Db, key: CertificateKey): Promise<void> {
  const counted = db.updateTable('jobs').set({ certifications: sql`certifications + 1` }).where('key', '=', key.job);
  const { certifications } = await counted.returning('certifications').executeTakeFirstOrThrow();
  await update(db, key).set({ certified_order: certifications }).where('state', '!=', 'certified').execute();
}

/** Sets numbers aside for this many new values, and returns the first. */
export async function takeValueNumbers(db: Db, key: CertificateKey, count: number): Promise<number> {
  const taken = update(db, key).set({ next_value: sql`next_value + ${count}` });
  return (await taken.returning('next_value').executeTakeFirstOrThrow()).next_value - count;
}

/** `cause` finishes the sentence "It is void, because". The first cause stands. */
export async function voidCertificate(db: Db, key: CertificateKey, cause: string): Promise<void> {
  await update(db, key)
    .set({ state: 'void', voided_by: encode(cause) })
    .where('state', '!=', 'void')
    .execute();
}

export async function removeCertificate(db: Db, { job, number }: CertificateKey): Promise<void> {
  await db.deleteFrom('certificates').where('job', '=', job).where('number', '=', number).execute();
  await db
    .updateTable('items')
    .set({ certificate: null })
    .where('job', '=', job)
    .where('certificate', '=', number)
    .execute();
}

/** These items no longer belong to a certificate. */
export async function leaveCertificate(db: Db, job: string, seqs: readonly number[]): Promise<void> {
  await db.updateTable('items').set({ certificate: null }).where('job', '=', job).where('seq', 'in', seqs).execute();
}

/** A certificate's items in the order of their `seq`, a page at a time. */
export function pagesOfMembers(db: Db, { job, number }: CertificateKey): AsyncGenerator<Item[]> {
  return pagesOf(db.selectFrom('items').where('job', '=', job).where('certificate', '=', number));
}

/** The results that no certificate covers or is at work on. */
export function pagesOfUncovered(db: Db, job: string): AsyncGenerator<Item[]> {
  return pagesOf(uncovered(db, job, WITH_VALUE));
}

export function hasUncovered(db: Db, job: string, statuses: readonly Status[] = WITH_VALUE): Promise<boolean> {
  return exists(uncovered(db, job, statuses));
}

export function hasConfidence(db: Db, job: string): Promise<boolean> {
  return exists(db.selectFrom('items').where('job', '=', job).where('confidence', 'is not', null));
}

function uncovered(db: Db, job: string, statuses: readonly Status[] = WITH_VALUE): Items {
  const standing = db.selectFrom('certificates').select('number').where('job', '=', job).where('state', '!=', 'void');
  return db
    .selectFrom('items')
    .where('job', '=', job)
    .where('status', 'in', statuses)
    .where((eb) => eb('certificate', 'is', null).or('certificate', 'not in', standing));
}

async function* pagesOf(items: Items): AsyncGenerator<Item[]> {
  for (let after = 0; ; ) {
    const rows = await items.selectAll().where('seq', '>', after).orderBy('seq').limit(500).execute();
    if (rows.length === 0) return;
    yield rows.map(toItem);
    after = rows.at(-1)?.seq as number;
  }
}

function update(db: Db, { job, number }: CertificateKey) {
  return db.updateTable('certificates').where('job', '=', job).where('number', '=', number);
}

function toCertificate(row: Selectable<Tables['certificates']>): StoredCertificate {
  return {
    ...{ job: row.job, number: row.number, state: row.state, ...decode(row.target) },
    ...{ byModel: decode(row.by_model), voidedBy: decode(row.voided_by) },
    ...{ plan: decode(row.plan), summary: decode(row.summary), openedAt: row.opened_at },
  };
}
