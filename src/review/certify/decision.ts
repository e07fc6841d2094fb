// What a reviewer's decision means for the certificate that its item belongs to.

import { randomInt } from 'node:crypto';
import { isModelReviewer } from '../../core/certify/certificate.js';
import type { CertifiedRow, HeldResult, Question, Work } from '../../core/certify/row.js';
import type { DecisionRecord } from '../../core/decision.js';
import { canonicalJson } from '../../core/json.js';
import { groupBy } from '../../core/lists.js';
import { isForCertificate, saysUnread } from '../../core/review.js';
import { same } from '../../core/same.js';
import { findCertificate, type StoredCertificate } from '../../ledger/certificates/certificates.js';
import { certifiedRows, saveCertifiedRows } from '../../ledger/certificates/values.js';
import { type Item, isOpen } from '../../ledger/items/items.js';
import type { Change } from '../../ledger/items/transitions.js';
import type { Job } from '../../ledger/jobs/jobs.js';
import type { Db } from '../../ledger/tables.js';
import type { Approval } from '../effects.js';
import type { Waiting } from './answer.js';
import { askingOf, restored, toWait } from './hold.js';
import { checkersOf, nextQuestion, restOfCheck, shownIn } from './question.js';
import { valuesAfter, valuesWithout } from './values.js';

type Decision = Pick<DecisionRecord, 'action' | 'by'> & { checked?: object };

interface Decided {
  db: Db;
  job: Job;
  certificate: StoredCertificate;
  item: Item;
  /** What the decision would do to an item of no certificate. */
  change: Change;
}

/** What the certificates have on some items, for one transaction that decides those. */
export class CertificateRecords {
  /** By number: each certificate, its records of the items, and those of them that have changed. */
  readonly #certificates = new Map<
    number | null,
    { certificate: StoredCertificate; rows: Map<number, CertifiedRow>; changed: Map<number, CertifiedRow> }
  >();

  private constructor(
    private readonly db: Db,
    private readonly job: Job,
  ) {}

  static async of(db: Db, job: Job, items: readonly Item[]): Promise<CertificateRecords> {
    const records = new CertificateRecords(db, job);
    for (const [number, members] of groupBy(items, ({ certificate }) => certificate)) {
      const certificate = number !== null && (await findCertificate(db, { job: job.key, number }));
      if (!certificate) continue;
      const rows = await certifiedRows(db, certificate, { seqs: members.map(({ seq }) => seq) });
      records.#certificates.set(number, { certificate, rows, changed: new Map() });
    }
    return records;
  }

  /** Takes one decision for each item. Returns its `change` as the item's certificate needs it. */
  async noteDecision(item: Item, decision: Decision, change: Change): Promise<Change> {
    const own = this.#certificates.get(item.certificate);
    const row = own?.rows.get(item.seq);
    if (!own || !row) return asOrdinaryReview(change);
    const outcome = await outcomeOf(
      { db: this.db, job: this.job, certificate: own.certificate, item, change },
      row,
      decision,
    );
    if (!outcome) return asOrdinaryReview(change);
    own.changed.set(item.seq, outcome[0]);
    return { ...outcome[1], keepsCertificate: true };
  }

  async save(): Promise<void> {
    for (const { certificate, changed } of this.#certificates.values())
      await saveCertifiedRows(this.db, certificate, changed);
  }
}

/** Undefined for a decision that is not about the certificate's question. */
async function outcomeOf(
  decided: Decided,
  row: CertifiedRow,
  { action, by, checked }: Decision,
): Promise<[CertifiedRow, Change] | undefined> {
  if (action === 'undo') return undone(decided, row);
  if (!row.waiting || !isForCertificate(decided.item)) return undefined;
  const earlier = { ...row, before: undefined };
  const answering = { ...earlier, waiting: undefined, before: earlier, work: withWork(row.work, row.waiting.question) };
  return action === 'approve'
    ? approved(decided, answering, row.waiting, by, checked as Approval)
    : dropped(decided, answering, row.waiting, action === 'reject' ? by : undefined);
}

/** An undo may reopen the review of a certificate that has since been withdrawn or replaced. */
function asOrdinaryReview(change: Change): Change {
  return change.review?.reason === 'certificate' ? { ...change, review: { reason: 'requested' } } : change;
}

async function approved(
  { db, job, certificate, item, change }: Decided,
  row: CertifiedRow,
  { question, held, answer: stored }: Waiting,
  by: string,
  { answer = null, value = null, issues = [], dispute, partial }: Approval,
): Promise<[CertifiedRow, Change]> {
  const waitFor = (next: CertifiedRow, waiting: Waiting): [CertifiedRow, Change] => [
    { ...next, waiting },
    { ...toWait(job, item, { ...next, waiting }), outcome: change.outcome },
  ];
  if (dispute) {
    const both = { by, stored: dispute.stored, theirs: answer, theirsFirst: randomInt(2) === 0 };
    const shown = shownIn(question, stored, job.spec);
    const second: Question = {
      ...question,
      kind: 'second look',
      paths: dispute.paths,
      blind: dispute.paths,
      dispute: both,
      shown,
    };
    return waitFor(row, { question: second, held, answer: stored });
  }

  const shown = question.kind === 'review' ? [] : (question.shown ?? shownIn(question, stored, job.spec));
  const rest = restOfCheck(question, answer, { result: held.value, checkers: checkersOf(question, by) }, shown);
  const results = { before: question.begun ? question.begun.result : held.value, after: value };
  const values = rest ? row.values : await valuesAfter(db, certificate, row.values, results, { question, by, shown });
  const corrected = row.corrected || !same(job.spec, held.value, value) || undefined;
  const answered = { ...row, values, corrected };

  // An approval of some values is none of the result, and a model's is no person's.
  const isEdited = canonicalJson(value) !== canonicalJson(held.value);
  const isApproved = isEdited || (held.status === 'accepted' && !partial && !isModelReviewer(by));
  const result: HeldResult = isApproved
    ? {
        status: 'approved',
        value,
        issues,
        flags: held.flags.filter(saysUnread),
        decidedBy: by,
        updatedAt: Date.now(),
        isNew: isEdited || held.isNew,
      }
    : held;
  const next = rest ?? nextQuestion(askingOf(job, certificate), answered, answer);
  if (next) return waitFor(answered, { question: next, held: result, answer });
  const { outcome, taskVersion } = change;
  return [answered, { ...restored(item, result), outcome, ...(isEdited && { taskVersion }) }];
}

/** The row is rejected, or sent back to the model. A new answer will join the certificate if that is still open. */
function dropped(
  { change }: Decided,
  row: CertifiedRow,
  { question }: Waiting,
  rejectedBy?: string,
): [CertifiedRow, Change] {
  const answered = rejectedBy === undefined ? undefined : { question, by: rejectedBy, shown: [] };
  return [{ ...row, values: valuesWithout(row.values, answered), rejected: answered && true }, change];
}

function undone({ job, item, change }: Decided, row: CertifiedRow): [CertifiedRow, Change] {
  const { before } = row;
  if (change.review?.reason !== 'certificate' || !before?.waiting)
    return [{ ...row, values: valuesWithout(row.values), before: undefined }, asOrdinaryReview(change)];
  // The values that the decision brought may have been released since, so their numbers stay taken.
  const brought = valuesWithout(
    row.values.filter(({ number }) => !before.values.some((each) => each.number === number)),
  );
  const { held } = before.waiting;
  const isNew = held.isNew || (!isOpen(item) && canonicalJson(item.value) !== canonicalJson(held.value));
  const asked = { ...before.waiting, held: { ...held, isNew } };
  const back = { ...before, values: [...before.values, ...brought], waiting: asked };
  const waiting = toWait(job, item, back);
  return [back, { ...waiting, review: { ...change.review, ...waiting.review, reason: 'certificate' } }];
}

function withWork(work: Work, { kind, values, paths, begun }: Question): Work {
  if (begun) return work;
  const counter = ({ review: 'reviews', check: 'checks', 'second look': 'secondLooks' } as const)[kind];
  const count = kind === 'second look' ? Math.min(values.length, paths?.length ?? 1) : values.length;
  return { ...work, [counter]: work[counter] + Math.max(1, count) };
}
