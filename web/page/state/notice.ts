import { messageOf } from '../../../src/core/text.js';
import { Cell } from './cell.js';

/** The passing message at the foot of the page. */
export const notice = new Cell<{ text: string; tone: 'plain' | 'bad'; undoable?: boolean } | null>(null);

export function tell(text: string, { undoable = false } = {}): void {
  notice.set({ text, tone: 'plain', undoable });
}

export function warn(problem: unknown): void {
  notice.set({ text: messageOf(problem), tone: 'bad' });
}
