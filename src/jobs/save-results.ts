// The results that a run leaves behind. The data directory keeps them as JSON Lines, where only the rows that have
// changed are worked out again. A file that the user asked for is made from those.
import { hash } from 'node:crypto';
import { createReadStream, existsSync } from 'node:fs';
import { readFile, rm } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { UsageError } from '../core/errors.js';
import { linesOf } from '../core/lines.js';
import { packageVersion } from '../engine/package-root.js';
import { writeAtomically } from '../files/atomic.js';
import { type ExportRow, exportFormatOf } from '../files/export.js';
import { checksumOf, KeptLines, type Line } from '../files/kept-lines.js';
import { stampsOf } from '../ledger/certificates/coverage.js';
import { pagesOfFingerprints } from '../ledger/items/fingerprints.js';
import { findResultItems } from '../ledger/items/pages.js';
import type { Job } from '../ledger/jobs/jobs.js';
import type { Db } from '../ledger/tables.js';
import { makePrivateFolder } from '../resilience/data-dir.js';
import { exportJob, exportOnce } from './export.js';
import { checkInputRevision, type ResultOptions, resultsOfItems } from './report/results.js';

export interface SaveOptions extends Pick<ResultOptions, 'inputRevision'> {
  /** A file to write as well, in the format of its extension. */
  out?: string;
}

/** Brings the job's results up to date, and returns the path of `out`, or else of those in the data directory. */
export async function saveResults(db: Db, job: Job, dataDir: string, options: SaveOptions = {}): Promise<string> {
  const { inputRevision } = options;
  const { kept, receipt } = pathsOf(dataDir, job.name);
  const out = resolve(options.out ?? kept);
  // A worker on a cluster and PostgreSQL needs no data directory, and gets none.
  if (out !== kept && !existsSync(dataDir)) {
    await exportJob(db, job, out, { inputRevision });
    return out;
  }
  makePrivateFolder(dataDir, 'results');
  const stamps = out === kept ? undefined : await stampsOf(db, job.key);
  const checksum = await update(db, job, kept, inputRevision);
  if (!stamps) return out;

  // A receipt says that `out` was made of these results and certificates, and has not been changed since.
  const receiptNow = async (): Promise<string> =>
    hash('sha256', JSON.stringify([basisOf(job), checksum, [...stamps], out, await checksumOf(createReadStream(out))]));
  const stored = existsSync(out) && (await readFile(receipt, 'utf8').catch(() => ''));
  if (stored && stored === (await receiptNow().catch(() => ''))) return out;
  if (exportFormatOf(out) === 'jsonl') await writeAtomically(out, createReadStream(kept));
  else await exportOnce(db, job, out, {}, { stamps, rows: rowsIn(kept) });
  await writeAtomically(receipt, [await receiptNow()]);
  return out;
}

export async function removeSavedResults(dataDir: string, jobName: string): Promise<void> {
  const { kept, receipt } = pathsOf(dataDir, jobName);
  await KeptLines.remove(kept);
  await rm(receipt, { force: true });
}

function pathsOf(dataDir: string, jobName: string): { kept: string; receipt: string } {
  const folder = resolve(dataDir, 'results');
  return { kept: join(folder, `${jobName}.jsonl`), receipt: join(folder, `.${jobName}.out`) };
}

/** Returns the file's checksum. */
async function update(db: Db, job: Job, path: string, inputRevision: number | undefined): Promise<string> {
  const kept = await KeptLines.open(path, basisOf(job));
  // A fingerprint is read before its row. So a row that changes in between is only worked out once more.
  async function* pages(): AsyncGenerator<Line[]> {
    for await (const page of pagesOfFingerprints(db, job.key)) {
      const changed = page.filter(({ fingerprint }) => !kept.has(fingerprint)).map(({ seq }) => seq);
      const items = await findResultItems(db, job.key, changed);
      if (items.length < changed.length) throw new UsageError(`Job "${job.name}" is being purged.`);
      const rows = items.length > 0 ? await resultsOfItems(db, job, items) : [];
      const texts = new Map(rows.map((row, at) => [items[at]?.seq, `${JSON.stringify(row)}\n`]));
      yield page.map(({ seq, fingerprint }) => ({ key: fingerprint, text: texts.get(seq) }));
    }
    await checkInputRevision(db, job, inputRevision);
  }
  try {
    return await kept.write(pages());
  } finally {
    await kept.close();
  }
}

/** What every row depends on. The limits, which a `resume` often changes, are no part of it. */
function basisOf({ key, spec }: Job): string {
  const { budgetUsd, concurrency, requestsPerMinute, tokensPerMinute, ...rest } = spec;
  return hash('sha256', JSON.stringify([packageVersion(), key, rest]));
}

async function* rowsIn(path: string): AsyncGenerator<ExportRow> {
  for await (const lines of linesOf(createReadStream(path, 'utf8'))) for (const line of lines) yield JSON.parse(line);
}
