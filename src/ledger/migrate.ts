import { randomBytes } from 'node:crypto';
import { sql } from 'kysely';
import { UsageError } from '../core/errors.js';
import { initial } from './migrations/001-initial.js';
import { owedInTurn } from './migrations/002-owed-in-turn.js';
import { sharedPaces } from './migrations/003-shared-paces.js';
import { operations } from './migrations/004-operations.js';
import { waitingRows } from './migrations/005-waiting-rows.js';
import { certificates } from './migrations/006-certificates.js';
import { callsByKey } from './migrations/007-calls-by-key.js';
import { tallies } from './migrations/008-tallies.js';
import { invitations } from './migrations/009-invitations.js';
import { reviewDesk } from './migrations/010-review-desk.js';
import { promptsAndFigures } from './migrations/011-prompts-and-figures.js';
import { tokenDetails } from './migrations/012-token-details.js';
import { fieldConfidence } from './migrations/013-field-confidence.js';
import { service } from './migrations/014-service.js';
import { positionsBetween } from './migrations/015-positions-between.js';
import { examples } from './migrations/016-examples.js';
import { cacheKeys } from './migrations/017-cache-keys.js';
import { inputRevision } from './migrations/018-input-revision.js';
import { providerBatches } from './migrations/019-provider-batches.js';
import { cachedLines } from './migrations/020-cached-lines.js';
import { concepts } from './migrations/021-concepts/index.js';
import { blindChecks } from './migrations/022-blind-checks.js';
import { formerDefaults } from './migrations/023-former-defaults.js';
import { providerTrouble } from './migrations/024-provider-trouble.js';
import { documents } from './migrations/025-documents.js';
import { roles } from './migrations/026-roles.js';
import { reviewTimes } from './migrations/027-review-times.js';
import { resultOrder } from './migrations/028-result-order.js';
import { itemsByCertificate } from './migrations/029-items-by-certificate.js';
import type { Db } from './tables.js';

export type LedgerKind = 'sqlite' | 'postgres';

/** A ledger's format is the number of these that it has had. Append only: released ones never change. */
const MIGRATIONS = [
  initial,
  owedInTurn,
  sharedPaces,
  operations,
  waitingRows,
  certificates,
  callsByKey,
  tallies,
  invitations,
  reviewDesk,
  promptsAndFigures,
  tokenDetails,
  fieldConfidence,
  service,
  positionsBetween,
  examples,
  cacheKeys,
  inputRevision,
  providerBatches,
  cachedLines,
  concepts,
  blindChecks,
  formerDefaults,
  providerTrouble,
  documents,
  roles,
  reviewTimes,
  resultOrder,
  itemsByCertificate,
];

export function newKey(): string {
  return randomBytes(5).toString('hex');
}

/** The ledger's key if its format is current, or undefined if it needs `migrate`. A newer format is refused. */
export async function currentKey(db: Db, kind: LedgerKind): Promise<string | undefined> {
  const { format, key } = await readMeta(db, kind);
  return format === MIGRATIONS.length ? key : undefined;
}

/** Brings a ledger up to date, within the caller's write transaction, and returns its key. */
export async function migrate(db: Db, kind: LedgerKind): Promise<string> {
  if (kind === 'postgres') await createSchema(db);
  await sql`create table if not exists meta (name text primary key, value text not null)`.execute(db);
  const { format, key = newKey() } = await readMeta(db, kind);
  for (const migration of MIGRATIONS.slice(format)) await migration(db, kind);
  await db
    .insertInto('meta')
    .values([
      { name: 'format', value: String(MIGRATIONS.length) },
      { name: 'key', value: key },
    ])
    .onConflict((conflict) => conflict.column('name').doUpdateSet((eb) => ({ value: eb.ref('excluded.value') })))
    .execute();
  return key;
}

/** `if not exists` would still need the right to create schemas, which a role that was given this one may lack. */
async function createSchema(db: Db): Promise<void> {
  const { rows } = await sql`select 1 from pg_namespace where nspname = 'amends'`.execute(db);
  if (rows.length === 0) await sql`create schema amends`.execute(db);
}

async function readMeta(db: Db, kind: LedgerKind): Promise<{ format: number; key?: string }> {
  const exists =
    kind === 'sqlite'
      ? sql`select 1 from sqlite_master where name = 'meta'`
      : sql`select 1 from pg_tables where schemaname = 'amends' and tablename = 'meta'`;
  if ((await exists.execute(db)).rows.length === 0) return { format: 0 };

  const meta = new Map((await db.selectFrom('meta').selectAll().execute()).map(({ name, value }) => [name, value]));
  const format = Number(meta.get('format') ?? 0);
  if (format > MIGRATIONS.length)
    throw new UsageError(
      `This ledger has format ${format}, from a newer Amends; this one reads up to format ${MIGRATIONS.length}. Nothing was changed. Upgrade Amends to open it.`,
    );
  return { format, key: meta.get('key') };
}
