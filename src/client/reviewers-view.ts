import { isForCertificate } from '../core/certify/drawn.js';
import type { Json } from '../core/json.js';
import type { ItemDetail } from '../core/views.js';
import { hidesColumns, visibleRow, withoutHiddenValues } from '../jobs/review/hide.js';
import { attemptsOf } from '../ledger/attempts.js';
import { readInput, requireItem } from '../ledger/items.js';
import { requireJob } from '../ledger/jobs.js';
import type { Db } from '../ledger/tables.js';
import type { Reviews } from './reviews.js';

/** The same calls, without what a reviewer must not see: hidden columns, and why a certificate drew an item. */
export function asReviewersSee(db: Db, calls: Reviews): Reviews {
  async function detail(whole: ItemDetail): Promise<ItemDetail> {
    const item = isForCertificate(whole) ? withoutSignsOfDoubt(whole) : whole;
    const job = await requireJob(db, item.job);
    if (!hidesColumns(job)) return item;
    const input = visibleRow(job, item.input);
    const answers = [item.value, item.draft?.value ?? null, ...item.history.map(({ answer }) => answer ?? null)];
    return { ...withoutHiddenValues(job, item.input, item, answers), input };
  }

  async function about<View>(name: string, id: string, view: View, answer: Json = null): Promise<View> {
    const job = await requireJob(db, name);
    if (!hidesColumns(job)) return view;
    const item = await requireItem(db, job, id);
    const answers = (await attemptsOf(db, item)).map(({ judgement }) => judgement?.answer ?? null);
    return withoutHiddenValues(job, await readInput(db, item), view, [answer, ...answers]);
  }

  return {
    ...calls,
    async list(job, options) {
      const items = await calls.list(job, options);
      if (!hidesColumns(await requireJob(db, job))) return items;
      return Promise.all(items.map((item) => about(job, item.id, item)));
    },
    item: async (...args) => detail(await calls.item(...args)),
    claim: async (...args) => detail(await calls.claim(...args)),
    async next(...args) {
      const item = await calls.next(...args);
      return item && detail(item);
    },
    check: async (job, id, value, options) => about(job, id, await calls.check(job, id, value, options), value),
    decide: async (job, id, decision) => about(job, id, await calls.decide(job, id, decision), decision.value),
    async file(job, id) {
      const isVisible = 'file' in visibleRow(await requireJob(db, job), { file: null });
      return isVisible ? calls.file(job, id) : null;
    },
  };
}

/** Its confidence is withheld already, but second opinions and an escalation would tell the same. */
function withoutSignsOfDoubt(item: ItemDetail): ItemDetail {
  return { ...item, calls: [], history: item.history.map(({ escalation: _, ...attempt }) => attempt) };
}
