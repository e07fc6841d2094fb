import { datesIn } from '../../core/dates.js';
import type { Range } from './words.js';

export function indexDates(text: string): Map<string, Range> {
  const places = new Map<string, Range>();
  for (const { year, monthAndDay, start, end } of datesIn(text)) {
    const key = `${year}-${monthAndDay}`;
    if (!places.has(key)) places.set(key, { start, end });
  }
  return places;
}
