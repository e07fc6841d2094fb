import { UsageError } from '../../core/errors.js';
import { type Evidence, type FileRef, fileOf, type Row } from '../../core/item.js';
import type { Json } from '../../core/json.js';
import { slicesOf } from '../../core/lists.js';
import { recognizedOf, type Word } from '../../core/unread.js';
import { withBoxes } from '../../documents/boxes.js';
import { locate } from '../../documents/evidence.js';
import { evidenceTexts } from '../../documents/source-texts.js';
import { attemptsByItem, type StoredAttempt } from '../../ledger/calls/attempts.js';
import { readFile, readInputs } from '../../ledger/items/inputs.js';
import type { ResultItem } from '../../ledger/items/pages.js';
import { readWords } from '../../ledger/items/recognized.js';
import type { Job } from '../../ledger/jobs/jobs.js';
import type { Db } from '../../ledger/tables.js';
import { withoutConfidence } from '../../task/confidence/stated.js';
import { withPathsIn } from '../../task/moved-entries.js';

// Evidence is worked out when it is read, so it always fits the value: a model's, a reviewer's, or one of an old ledger.

/** Inputs can be megabytes each. */
const INPUTS_AT_ONCE = 50;

/** The evidence of each item's result, by `seq`. */
export async function evidenceByItem(db: Db, job: Job, items: readonly ResultItem[]): Promise<Map<number, Evidence[]>> {
  const evidence = new Map<number, Evidence[]>();
  for (const some of slicesOf(items.filter(hasEvidence), INPUTS_AT_ONCE)) {
    const seqs = some.map(({ seq }) => seq);
    const inputs = await readInputs(db, job.key, seqs);
    const attempts = job.spec.splits ? await attemptsByItem(db, job.key, seqs) : undefined;
    for (const { seq, value } of some)
      evidence.set(seq, await evidenceOf(db, job, value, inputs.get(seq) ?? {}, attempts?.get(seq) ?? []));
  }
  return evidence;
}

/** A task's default came from no source. */
export function hasEvidence({ status }: ResultItem): boolean {
  return status === 'accepted' || status === 'approved';
}

export async function evidenceOf(
  db: Db,
  { key, spec }: Job,
  value: Json,
  input: Row,
  attempts: readonly StoredAttempt[],
): Promise<Evidence[]> {
  const inParts = attempts.findLast(({ judgement }) => judgement?.origins)?.judgement;
  const origins = withPathsIn(value, inParts?.answer, inParts?.origins ?? []);
  const evidence = locate(withoutConfidence(value, spec.confidenceField), evidenceTexts(spec, input, value), origins);
  const file = fileOf(input);
  if (!file || evidence.length === 0) return evidence;
  return withBoxes(evidence, String(input.text), (pages) => wordsOnPages(db, key, file, input, pages));
}

/** OCR's words are on record. A PDF's own are read again, which is quicker than to store them for every page. */
export async function wordsOnPages(
  db: Db,
  job: string,
  { sha256, mediaType }: FileRef,
  input: Row,
  pages: number[],
): Promise<Map<number, Word[]>> {
  const recognized = new Set(recognizedOf(input).map(({ page = 1 }) => page));
  const words = await readWords(
    db,
    job,
    sha256,
    pages.filter((page) => recognized.has(page)),
  );
  const typed = pages.filter((page) => !recognized.has(page));
  const pdf = mediaType === 'application/pdf' && typed.length > 0 && (await readFile(db, job, sha256));
  if (!pdf) return words;
  const { isolated } = await import('../../documents/readers/isolated.js');
  // A file that only an earlier release could open still has its results.
  const own = await isolated('words', Buffer.from(pdf), typed).catch((error) =>
    error instanceof UsageError ? [] : Promise.reject(error),
  );
  return new Map([...words, ...own]);
}
