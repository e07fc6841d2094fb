import { type VoidingOptions, warnOfVoiding } from '../../core/certify/voiding.js';
import { NO_COST, roundUsd, usdOf, withReply } from '../../core/cost.js';
import { UsageError } from '../../core/errors.js';
import type { FieldSpec } from '../../core/fields.js';
import { cellOf, type Row, type Status } from '../../core/item.js';
import { canonicalJson, type Json } from '../../core/json.js';
import { sum } from '../../core/lists.js';
import { wilsonInterval } from '../../core/statistics.js';
import { voidedByChanging } from '../../ledger/certificates/coverage.js';
import { findItemsById, type Item, pagesOfItems } from '../../ledger/items/items.js';
import { countByStatus } from '../../ledger/items/tallies.js';
import type { Job } from '../../ledger/jobs/jobs.js';
import type { Db } from '../../ledger/tables.js';
import { type Gold, type GoldOptions, openGold } from '../../review/labels/gold.js';
import { withoutConfidence } from '../../task/confidence/stated.js';
import type { Backend } from '../backend.js';
import { type Disagreement, reviewDisagreements } from '../review/disagreements.js';
import { historiesFor, type ItemHistory, type OwnWork, ownWorkOf, PAGE_ITEMS, wentToReview } from './histories.js';
import { type Latency, LatencyTally } from './latency.js';
import { type Difference, type PairFigures, PairTally, type Test } from './pair-tally.js';

export interface CompareOptions extends GoldOptions, VoidingOptions {
  /** Sends the rows on which the two disagree to review: in the first job, or in the second if only that has a value. */
  review?: boolean;
}

export interface Share {
  count: number;
  /** Of the rows that were compared, with its 95% interval. */
  share: number;
  interval: [number, number];
}

/** One job, on the rows that were compared. */
export interface ComparedJob {
  job: string;
  models: string[];
  taskVersion: string;
  simulated: boolean;
  /** Null unless every row has gold. */
  accuracy: Share | null;
  /** Rows that the job's own rules or audit sent to a person. */
  reviewed: Share;
  /** Of the calls for these rows, but for those that a person's retry or a certificate made. Null when a price is unknown. */
  costUsd: number | null;
  costPerRightUsd: number | null;
  /** The time that a row's attempts took together. */
  latency: Latency | null;
}

export interface Comparison extends Test {
  a: ComparedJob;
  b: ComparedJob;
  gold: Pick<Gold, 'source' | 'kind'> | null;
  /** Rows that both jobs have finished, and that have gold if that is a column or a file. All the figures are of these. */
  rows: number;
  agreement: Share;
  fields: (PairFigures & { field: string })[];
  leftOut: { inOneJob: number; unfinished: number; withoutGold: number; otherInput: number };
  /** Rows that were compared because their ids match, though a column that both jobs have differs. */
  changedInput: number;
  /** With reviews as gold, the rows on which the jobs differ and that nobody has settled. While there are any, `difference` is null. */
  unsettled: number;
  /** The first of the rows on which the jobs differ. */
  differences: Difference[];
  sentToReview: number;
}

const MAX_LISTED = 1000;
/** Any other item has no answer to approve. Leaving its row out would hide each failure of the first job from the test. */
const REVIEWABLE: readonly Status[] = ['accepted', 'in_review', 'approved'];

/** Compares two jobs row by row, joined by id. */
export async function compare(backend: Backend, jobs: [Job, Job], options: CompareOptions = {}): Promise<Comparison> {
  const db = backend.ledger.read;
  const [jobA, jobB] = jobs;
  if (jobA.key === jobB.key) throw new UsageError(`Name two jobs to compare, not "${jobA.name}" twice.`);
  const gold = await openGold(db, jobA, options, [jobB]);
  const spec = sharedSpec(jobA.spec, jobB.spec);
  const tally = new PairTally(spec, gold !== undefined);
  const [sideA, sideB] = [new JobTally(jobA), new JobTally(jobB)];
  const leftOut = {
    inOneJob: (await sizeOf(db, jobA)) + (await sizeOf(db, jobB)),
    unfinished: 0,
    withoutGold: 0,
    otherInput: 0,
  };
  const differences: Difference[] = [];
  const toReview: Record<'a' | 'b', Disagreement[]> = { a: [], b: [] };
  let [shared, changedInput] = [0, 0];

  for await (const [a, b] of pairsOf(db, jobs)) {
    shared++;
    const [inputA = {}, inputB = {}] = [a.input, b.input];
    const wanted = gold?.of(a.item, { ...inputB, ...inputA })?.value;
    const isChanged = a.item.inputHash !== b.item.inputHash && conflict(inputA, inputB);
    const [workA, workB] = [ownWorkOf(a), ownWorkOf(b)];
    const [answerA, answerB] = [answerOf(jobA, workA), answerOf(jobB, workB)];
    // A row's number is no proof that it is the same row.
    if (isChanged && !(hasOwnId(jobA, inputA) && hasOwnId(jobB, inputB))) leftOut.otherInput++;
    else if (!workA || !workB) leftOut.unfinished++;
    // Reviewed rows are chosen for doubt or for disagreement, so figures of those alone would not be the jobs'.
    else if (gold && gold.kind !== 'reviews' && wanted === undefined) leftOut.withoutGold++;
    else {
      if (isChanged) changedInput++;
      sideA.add(a, workA);
      sideB.add(b, workB);
      const difference = tally.add(a.item.id, answerA, answerB, wanted);
      if (difference && differences.length < MAX_LISTED) differences.push(difference);
      if (difference && options.review) {
        const side = REVIEWABLE.includes(a.item.status) ? 'a' : 'b';
        const others = difference.fields.map((field) => ({ path: field.path, value: field[side === 'a' ? 'b' : 'a'] }));
        toReview[side].push({ item: { a, b }[side].item, others });
      }
    }
  }
  if (shared === 0)
    throw new UsageError(`Jobs "${jobA.name}" and "${jobB.name}" have no id in common, so no row can be compared.`);
  if (tally.whole.rows === 0 && leftOut.unfinished < shared) gold?.checkUsed();

  const acceptedIn = (all: Disagreement[]): Item[] =>
    all.flatMap(({ item }) => (item.status === 'accepted' ? item : []));
  await warnOfVoiding(options, async () => [
    ...(await voidedByChanging(db, acceptedIn(toReview.a))),
    ...(await voidedByChanging(db, acceptedIn(toReview.b))),
  ]);

  const { rows, agreed, rightA, rightB, ...test } = tally.figuresOf(tally.whole);
  return {
    a: sideA.summary(rows, rightA),
    b: sideB.summary(rows, rightB),
    gold: gold ? { source: gold.source, kind: gold.kind } : null,
    rows,
    ...test,
    agreement: shareOf(agreed, rows),
    fields: Array.from(tally.fields, ([field, counts]) => ({ field, ...tally.figuresOf(counts) })),
    leftOut: { ...leftOut, inOneJob: leftOut.inOneJob - 2 * shared },
    changedInput,
    unsettled: gold ? tally.whole.unsettled : 0,
    differences,
    sentToReview:
      (await reviewDisagreements(backend, jobA, jobB, toReview.a)) +
      (await reviewDisagreements(backend, jobB, jobA, toReview.b)),
  };
}

/** A list has no order if either task says so. */
function sharedSpec(a: FieldSpec, b: FieldSpec): FieldSpec {
  const unordered = [a, b].flatMap((spec) => spec.unordered ?? []);
  return { schema: a.schema ?? b.schema, confidenceField: a.confidenceField ?? b.confidenceField, unordered };
}

/** Each task may state its confidence in a field of its own. */
function answerOf({ spec }: Job, work: OwnWork | undefined): Json {
  return withoutConfidence(work?.answer ?? null, spec.confidenceField);
}

async function* pairsOf(db: Db, [a, b]: [Job, Job]): AsyncGenerator<[ItemHistory, ItemHistory]> {
  for await (const page of pagesOfItems(db, a.key, PAGE_ITEMS)) {
    const ids = page.map(({ id }) => id);
    const others = new Map((await findItemsById(db, b.key, ids)).map((item) => [item.id, item]));
    const pairs = page.flatMap((item): [Item, Item][] =>
      others.has(item.id) ? [[item, others.get(item.id) as Item]] : [],
    );
    // One job is often a pilot, most of whose rows have no answer to compare. Nothing more is read of those.
    const begun = pairs.filter(([x, y]) => x.inputHash !== y.inputHash || !(isUnanswered(x) || isUnanswered(y)));
    const histories = new Map<Item, ItemHistory>();
    for (const [side, job] of [a, b].entries()) {
      const items = begun.map((pair) => pair[side] as Item);
      for (const history of await historiesFor(db, job, items, { withInput: true }))
        histories.set(history.item, history);
    }
    const historyOf = (item: Item): ItemHistory =>
      histories.get(item) ?? { item, attempts: [], asked: [], reviews: [] };
    for (const [x, y] of pairs) yield [historyOf(x), historyOf(y)];
  }
}

function isUnanswered({ status, round }: Item): boolean {
  return status === 'pending' && round === 1;
}

class JobTally {
  readonly #latency = new LatencyTally();
  #cost = NO_COST;
  #reviewed = 0;

  constructor(private readonly job: Job) {}

  add(history: ItemHistory, { calls }: OwnWork): void {
    for (const { reply } of calls) this.#cost = withReply(this.#cost, reply);
    this.#latency.add(calls.reduce((ms, { purpose, durationMs }) => ms + (purpose === 'attempt' ? durationMs : 0), 0));
    if (wentToReview(history)) this.#reviewed++;
  }

  summary(rows: number, right: number | null): ComparedJob {
    const { name, spec, taskVersion, simulated } = this.job;
    const costUsd = usdOf(this.#cost);
    return {
      job: name,
      models: spec.models,
      taskVersion,
      simulated,
      accuracy: right === null ? null : shareOf(right, rows),
      reviewed: shareOf(this.#reviewed, rows),
      costUsd,
      costPerRightUsd: right && costUsd !== null ? roundUsd(costUsd / right) : null,
      latency: this.#latency.summary(),
    };
  }
}

function shareOf(count: number, rows: number): Share {
  return rows === 0
    ? { count, share: 0, interval: [0, 1] }
    : { count, share: count / rows, interval: wilsonInterval(count, rows) };
}

/** Whether a column that both rows have differs. A CSV file's "7" is a JSON file's 7. */
function conflict(a: Row, b: Row): boolean {
  const textOf = (cell: Json): string => (typeof cell === 'string' ? cell : canonicalJson(cell));
  return Object.entries(a).some(([column, cell]) => textOf(cell) !== textOf(cellOf(b, column) ?? cell));
}

function hasOwnId({ settings }: Job, input: Row): boolean {
  return cellOf(input, settings.idColumn ?? 'id') !== undefined;
}

async function sizeOf(db: Db, job: Job): Promise<number> {
  return sum(Object.values(await countByStatus(db, job.key)));
}
