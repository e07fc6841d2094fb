import type { GroupKey } from '../../../src/client/review-api.js';
import type { ItemDetail } from '../../../src/client/views.js';
import { api, type ItemKey, ServerFault } from './api.js';
import { tell, warn } from './notice.js';
import { go, visit } from './route.js';

/** A decision that can be taken back. `revision` is the one that it made. */
export interface Decided extends ItemKey {
  revision: number;
  group: GroupKey | undefined;
}

/** How to take back each decision of this tab. */
const decided: (() => Promise<void>)[] = [];
let handedOver: ItemDetail | undefined;

/** Claims the next free item and shows it, or else shows the queue. Resolves to whether there was another. */
export async function openNext(job: string, group?: GroupKey, after?: string): Promise<boolean> {
  const from = visit.value;
  const item = await api.next(job, group, after);
  if (item && item.id === after) return false;
  if (visit.value !== from) return item !== null;
  handedOver = item ?? undefined;
  go({ job, id: item?.id, group });
  return item !== null;
}

export async function startReviewing(job: string, group?: GroupKey): Promise<void> {
  if (!(await openNext(job, group))) tell('No item is free: any that wait are open on another screen.');
}

/** The item that `openNext` has just claimed, so that its screen need not ask again. */
export function takeHandedOver({ job, id }: ItemKey): ItemDetail | undefined {
  const item = handedOver;
  handedOver = undefined;
  return item?.job === job && item.id === id ? item : undefined;
}

export function recordDecided(takeBack: () => Promise<void>): void {
  decided.push(takeBack);
}

export async function undo({ job, id, revision, group }: Decided): Promise<void> {
  const { refusal } = await api.undo({ job, id }, revision);
  if (refusal) return warn(refusal.message);
  tell(`Taken back. Item ${id} waits again.`);
  go({ job, id, group });
}

/** Takes back this tab's decisions, latest first. */
export async function undoLast(): Promise<void> {
  const last = decided.pop();
  if (!last) return tell('There is no decision to take back.');
  await last().catch((error: unknown) => {
    if (error instanceof ServerFault) decided.push(last);
    warn(error);
  });
}
