import type { Row } from '../core/item.js';
import type { Json } from '../core/json.js';
import { groupBy, slicesOf } from '../core/lists.js';
import { decisionsByItem } from './decisions.js';
import { decode } from './encoding.js';
import { readInputs } from './inputs.js';
import type { Db } from './tables.js';

const PAGE = 200;

/** An approval that stands. */
export interface ApprovedRow {
  /** The job's key. */
  job: string;
  id: string;
  by: string;
  row: Row;
  /** As the model should have written it: before the schema's defaults and transforms. */
  answer: Json;
  /** Whether the reviewer overrode a rule. */
  overrode: boolean;
}

/** The approved items of all the jobs of a task, the latest first. */
export async function* approvalsOfTask(db: Db, taskName: string): AsyncGenerator<ApprovedRow> {
  const items = await db
    .selectFrom('items')
    .select(['job', 'seq', 'id', 'revision'])
    .where('job', 'in', jobsOf(db, taskName))
    .where('status', '=', 'approved')
    .orderBy('updated_at', 'desc')
    .orderBy('job')
    .orderBy('seq')
    .execute();
  for (const page of slicesOf(items, PAGE)) {
    const found = new Map<(typeof items)[number], ApprovedRow>();
    for (const [job, ofJob] of groupBy(page, (item) => item.job)) {
      const seqs = ofJob.map(({ seq }) => seq);
      const [inputs, decisions] = [await readInputs(db, job, seqs), await decisionsByItem(db, job, seqs)];
      for (const item of ofJob) {
        const row = inputs.get(item.seq);
        const { action, by = '', value, overrode } = decisions.get(item.seq)?.findLast(({ applied }) => applied) ?? {};
        if (row && action === 'approve' && value !== undefined)
          found.set(item, { job, id: decode(item.id), by, row, answer: value, overrode: overrode !== undefined });
      }
    }
    yield* page.flatMap((item) => found.get(item) ?? []);
  }
}

/** Text that changes whenever one of those approvals is made, undone or purged. It reads only the tallies. */
export async function approvalsStamp(db: Db, taskName: string): Promise<string> {
  const { items, latest } = await db
    .selectFrom('tallies')
    .select((eb) => [eb.fn.sum('items').as('items'), eb.fn.max('latest').as('latest')])
    .where('job', 'in', jobsOf(db, taskName))
    .where('status', '=', 'approved')
    .executeTakeFirstOrThrow();
  return `${items} ${latest}`;
}

function jobsOf(db: Db, taskName: string) {
  return db.selectFrom('jobs').select('key').where('task_name', '=', taskName);
}
