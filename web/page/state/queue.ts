import type { GroupKey } from '../../../src/core/review-api.js';
import type { ItemDetail } from '../../../src/core/views.js';
import { api, type ItemKey } from './api.js';
import { tell } from './notice.js';
import { go, visit } from './route.js';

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
