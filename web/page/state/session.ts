import { Cell } from './cell.js';
import { recall, remember } from './storage.js';

/** How the last request went. */
export const connection = new Cell<'online' | 'offline' | 'unauthorized'>('online');

/** Empty until the reviewer has given a name. */
export const reviewer = new Cell(recall<string>('reviewer') ?? '');

export function nameReviewer(name: string): void {
  remember('reviewer', name);
  reviewer.set(name);
}

/** Moves the token out of the address bar, where it would be copied along with a link to an item. */
export function adoptToken(): void {
  const url = new URL(location.href);
  const token = url.searchParams.get('token');
  if (token === null) return;
  remember('token', token);
  url.searchParams.delete('token');
  history.replaceState(null, '', url);
}

/** Read afresh each time, so that a new link opened in one tab lets the others back in. */
export function currentToken(): string {
  return recall<string>('token') ?? '';
}
