import type { Row } from '../src/core/item.js';
import type { Judgement } from '../src/core/reply.js';
import { type AttemptKey, attemptsByItem, idempotencyKeyOf, type StoredAttempt } from '../src/ledger/attempts.js';
import { findItems, type Item, readInputs } from '../src/ledger/items.js';
import type { Job } from '../src/ledger/jobs.js';
import type { Answer, AttemptRef, Scope } from '../src/protocol/activities.js';
import type { Circumstances } from '../src/task/judge.js';
import type { Flights } from './flights.js';
import { gather } from './gather.js';
import type { Runner } from './runner.js';
import type { Runtime } from './runtime.js';

/** One attempt to make or to judge, with all that the ledger knows of its item. */
export interface Work extends Circumstances {
  runtime: Runtime;
  runner: Runner;
  job: Job;
  /** Whether the item has a workflow of its own, rather than a place in a lane. */
  lone: boolean;
  item: Item;
  key: AttemptKey;
  /** All the item's attempts, over all rounds. */
  attempts: readonly StoredAttempt[];
  /** This attempt, if its reply is recorded. */
  recorded: StoredAttempt | undefined;
}

/** Runs `step` for each attempt of a batch, or joins the run that is under way, and answers for those that finish. */
export async function runBatch<Request extends AttemptRef, Result>(
  { runtime, flights, scope }: { runtime: Runtime; flights: Flights; scope: Scope },
  requests: readonly Request[],
  step: (work: Work, request: Request) => Promise<Answer<Result>>,
): Promise<Answer<Result>[]> {
  const job = await runtime.job(scope);
  if (!job) return requests.map(() => 'stopped');
  const runner = await runtime.runner(job);

  const nameOf = ({ seq, round, attempt, revision }: AttemptRef): string =>
    `${job.key}-${seq}-${round}-${attempt}@${revision}`;
  const seqs = requests.filter((request) => !flights.has(nameOf(request))).map(({ seq }) => seq);
  const { read } = runtime.ledger;
  const stored = Promise.all([
    findItems(read, job.key, seqs),
    readInputs(read, job.key, seqs),
    attemptsByItem(read, job.key, seqs),
  ]);

  const start = async (request: Request): Promise<Answer<Result>> => {
    const { seq, round, attempt: number } = request;
    const [items, inputs, histories] = await stored;
    const item = items.get(seq);
    if (item?.revision !== request.revision) return 'stopped';

    const key = { job: job.key, seq, round, number };
    const attempts = histories.get(seq) ?? [];
    const thisRound = attempts.filter((each) => each.round === round);
    const work: Work = {
      runtime,
      runner,
      job,
      lone: scope.version === undefined,
      item,
      key,
      attempts,
      recorded: thisRound.find((each) => each.number === number),
      input: inputs.get(seq) as Row,
      earlier: thisRound.filter((each) => each.number < number).map(({ judgement }) => judgement as Judgement),
      idempotencyKey: idempotencyKeyOf(key),
    };
    return step(work, request);
  };
  return gather(requests.map((request) => flights.join(nameOf(request), () => start(request))));
}
