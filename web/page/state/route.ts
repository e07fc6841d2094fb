import type { GroupKey } from '../../../src/core/review-api.js';
import { Cell } from './cell.js';

/** Nothing is the overview, a job is its queue, and an id is an item. `group` narrows the queue. */
export interface Route {
  job?: string;
  id?: string;
  group?: GroupKey;
}

/** `number` rises at each move, so that going to the same place again starts it afresh. */
export const visit = new Cell<{ route: Route; number: number }>({ route: {}, number: 0 });

export function queryOf(fields: Record<string, string | number | undefined>): string {
  const given = Object.entries(fields).flatMap(([name, value]) => (value === undefined ? [] : [[name, `${value}`]]));
  return new URLSearchParams(given).toString();
}

export function linkTo({ job, id, group }: Route): string {
  return `#${queryOf({ job, id, rule: group?.rule, field: group?.field })}`;
}

export function go(route: Route): void {
  if (linkTo(route) !== location.hash) history.pushState(null, '', linkTo(route));
  arrive();
}

export function followAddress(): void {
  addEventListener('popstate', arrive);
  arrive();
}

function arrive(): void {
  const { job, id, rule, field = '' } = Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
  const group = rule === undefined ? undefined : { rule, field };
  visit.set({ route: { job, id, group }, number: visit.value.number + 1 });
  scrollTo(0, 0);
}
