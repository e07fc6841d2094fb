import { UsageError } from '../core/errors.js';
import { STATUSES, type Status } from '../core/item.js';
import type { Settings } from '../core/settings.js';
import { reopened } from '../ledger/endings.js';
import { type Change, type Item, pagesOfItems, requireItem, transition } from '../ledger/items.js';
import { type Job, unpauseJob } from '../ledger/jobs.js';
import { mergeSettings } from '../task/settings.js';
import type { Backend } from './backend.js';
import { wakeOwed } from './owed.js';
import { refuseForSession } from './session.js';

export interface RetryOptions extends Pick<Settings, 'model' | 'baseUrl'> {
  /** Default: `failed` and `in_review`. With `rule`, `defaulted` too; with `ids`, any. */
  status?: Status[];
  /** Only items with an issue of this rule. */
  rule?: string;
  ids?: string[];
  /** What the model is told, beside its last answer. */
  hint?: string;
}

/** Opens a new round for the chosen items, keeping their history. Returns how many those are. */
export async function retry(backend: Backend, job: Job, options: RetryOptions = {}): Promise<number> {
  refuseForSession(job, 'ask again for a turn');
  const { ledger } = backend;
  const { rule, ids, hint, model, baseUrl } = options;
  const statuses: readonly Status[] =
    options.status ?? (ids ? STATUSES : rule ? ['failed', 'in_review', 'defaulted'] : ['failed', 'in_review']);
  const unknown = statuses.find((status) => !STATUSES.includes(status));
  if (unknown) throw new UsageError(`"${unknown}" is not a status. They are: ${STATUSES.join(', ')}.`);
  const overrides = model || baseUrl ? mergeSettings(undefined, {}, { model, baseUrl }) : null;

  const isChosen = (item: Item): boolean =>
    item.status !== 'pending' &&
    statuses.includes(item.status) &&
    (rule === undefined || [...item.issues, ...item.flags].some((issue) => issue.rule === rule));
  const changeOf = (item: Item): Change => {
    // A cancelled item takes its round up again, so that the replies which it had are not bought twice.
    if (item.status === 'cancelled' && !hint && !overrides) return reopened(job, item);
    return {
      ...reopened(job, item),
      round: item.round + 1,
      hint: hint ?? null,
      overrides,
      audit: item.audit === 'waiting' ? null : undefined,
    };
  };

  let count = 0;
  const pages = ids
    ? [await Promise.all([...new Set(ids)].map((id) => requireItem(ledger.read, job, id)))]
    : pagesOfItems(ledger.read, job.key);
  for await (const page of pages) {
    const changed = await Promise.all(
      page.filter(isChosen).map((item) => ledger.write((db) => transition(db, item, 'retry', changeOf(item)))),
    );
    count += changed.filter(Boolean).length;
  }
  if (count > 0) {
    await ledger.write((db) => unpauseJob(db, job.key));
    await wakeOwed(backend, job);
  }
  return count;
}
