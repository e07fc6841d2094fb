import { Cell } from './cell.js';
import { recall, remember } from './storage.js';

/** How the last request went. */
export const connection = new Cell<'online' | 'offline'>('online');

/** Whether, when last heard of, the job in view had nothing pending and nothing waiting. */
export const allSettled = new Cell(false);

/** Whether the server lets this tab in. `provedName` comes from an invitation, or from the application's own sign-in. */
export type Access =
  | { state: 'unknown' }
  | { state: 'granted'; token: string; provedName: string | null }
  | { state: 'refused'; title: string; advice: string };

export const access = new Cell<Access>({ state: 'unknown' });

/** The name on this tab's decisions. Empty until there is one. */
export const reviewer = new Cell('');

export function grantAccess(token: string, provedName: string | null): void {
  reviewer.set(provedName ?? recall<string>('reviewer') ?? '');
  access.set({ state: 'granted', token, provedName });
}

export function nameReviewer(name: string): void {
  remember('reviewer', name);
  reviewer.set(name);
}
