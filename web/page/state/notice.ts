import { messageOf } from '../../../src/core/text.js';
import { Cell } from './cell.js';

/** The passing message at the foot of the page. */
export const notice = new Cell<{ text: string; tone: 'plain' | 'bad'; undo?(): void } | null>(null);

/** `undo` takes back the decision that the text is about. */
export function tell(text: string, undo?: () => void): void {
  notice.set({ text, tone: 'plain', undo });
}

export function warn(problem: unknown): void {
  notice.set({ text: messageOf(problem), tone: 'bad' });
}
