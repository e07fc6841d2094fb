import { type Row, STATUSES } from '../../core/item.js';
import type { Json } from '../../core/json.js';
import { slicesOf } from '../../core/lists.js';
import { acceptedValue } from '../../core/reply.js';
import { attemptsByItem, type StoredAttempt } from '../../ledger/calls/attempts.js';
import { askedByItem, type StoredCall } from '../../ledger/calls/calls.js';
import { repliesOf } from '../../ledger/items/endings.js';
import { readInputs } from '../../ledger/items/inputs.js';
import { type Item, pagesOfItems } from '../../ledger/items/items.js';
import { pagesWithStatus } from '../../ledger/items/pages.js';
import type { Job } from '../../ledger/jobs/jobs.js';
import { reviewsByItem, type StoredReview } from '../../ledger/reviews/reviews.js';
import type { Db } from '../../ledger/tables.js';

export interface ItemHistory {
  item: Item;
  /** Over all rounds, oldest first. */
  attempts: StoredAttempt[];
  /** Its other calls, made with `ask`. */
  asked: StoredCall[];
  reviews: StoredReview[];
  input?: Row;
}

interface Wanted {
  withInput?: boolean;
}

/** Replies and inputs can be megabytes each. */
export const PAGE_ITEMS = 100;

/** Every item of a job with its attempts, streamed. */
export async function* historiesOf(db: Db, job: Job, wanted?: Wanted): AsyncGenerator<ItemHistory> {
  for await (const items of pagesOfItems(db, job.key, PAGE_ITEMS)) yield* await historiesFor(db, job, items, wanted);
}

/** Only the finished ones, which after a pilot are few. */
export async function* finishedHistoriesOf(db: Db, job: Job): AsyncGenerator<ItemHistory> {
  for await (const page of pagesWithStatus(
    db,
    job.key,
    STATUSES.filter((status) => isFinished({ status })),
  ))
    for (const items of slicesOf(page, PAGE_ITEMS)) yield* await historiesFor(db, job, items);
}

export async function historiesFor(
  db: Db,
  job: Job,
  items: Item[],
  { withInput }: Wanted = {},
): Promise<ItemHistory[]> {
  const seqs = items.map(({ seq }) => seq);
  const attempts = await attemptsByItem(db, job.key, seqs);
  const asked = await askedByItem(db, job.key, seqs);
  const reviews = await reviewsByItem(db, job.key, seqs);
  const inputs = withInput ? await readInputs(db, job.key, seqs) : undefined;
  return items.map((item) => ({
    item,
    attempts: attempts.get(item.seq) ?? [],
    asked: asked.get(item.seq) ?? [],
    reviews: reviews.get(item.seq) ?? [],
    input: inputs?.get(item.seq),
  }));
}

export function isFinished({ status }: Pick<Item, 'status'>): boolean {
  return status !== 'pending' && status !== 'cancelled';
}

/** All the calls that were made for the item since it last started over. */
export function currentCalls({ item, attempts, asked }: ItemHistory): StoredCall[] {
  return [...attempts, ...asked].filter(({ round }) => round >= item.firstRound);
}

/** Whether the job's own rules or audit have sent the item to a person, since it last started over. */
export function wentToReview({ item, reviews }: ItemHistory): boolean {
  return reviews.some(
    ({ reason, round }) => round >= item.firstRound && !['certificate', 'disagreement', 'correction'].includes(reason),
  );
}

/** The model's latest answer, never a reviewer's: the one that passed, or else the last that was judged. Null if none. */
export function finalAnswer({ item, attempts }: ItemHistory): Json {
  if (item.status === 'accepted') return item.value;
  // A reply that lands after its round was taken back is never judged.
  const replies = repliesOf(item, attempts);
  const { judgement } = replies[(item.passedAt ?? 0) - 1] ?? replies.findLast((reply) => reply.judgement) ?? {};
  return judgement ? acceptedValue(judgement) : null;
}

/** What the model made of an item with no person's help. Nothing that a reviewer does changes it. */
export interface OwnWork {
  answer: Json;
  /** Whether that answer passed its checks. */
  passed: boolean;
  calls: StoredCall[];
}

/** Undefined until the model has finished with the item. */
export function ownWorkOf(history: ItemHistory): OwnWork | undefined {
  const { item, attempts } = history;
  const lastRound = roundBeforeHelp(history);
  const isOwn = ({ round, purpose }: StoredCall): boolean =>
    round <= (lastRound ?? item.round) && purpose !== 'certificate' && purpose !== 'mending';
  const calls = currentCalls(history).filter(isOwn);
  if (lastRound === undefined)
    return isFinished(item) ? { answer: finalAnswer(history), passed: item.passedAt !== null, calls } : undefined;

  const judgements = repliesOf(item, attempts).flatMap((reply) => (isOwn(reply) && reply.judgement) || []);
  const judgement = judgements.findLast(({ kind }) => kind === 'pass') ?? judgements.at(-1);
  return { answer: judgement ? acceptedValue(judgement) : null, passed: judgement?.kind === 'pass', calls };
}

/** The round after which a person sent the item back or gave a hint. Undefined if nobody has. */
function roundBeforeHelp({ item, reviews }: ItemHistory): number | undefined {
  const sentBack = reviews.find(
    ({ reason, round, outcome }) =>
      round >= item.firstRound &&
      // A certificate's review stays open while the model is asked again.
      (outcome === 'retried' || (reason === 'certificate' && outcome !== 'withdrawn' && round < item.round)),
  );
  // The ledger does not say in which round a retry of the job gave its hint, so only the first is sure to be without.
  return sentBack?.round ?? (item.hint !== null && item.round > item.firstRound ? item.firstRound : undefined);
}
