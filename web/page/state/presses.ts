import { visit } from './route.js';

// A press changes the screen, so the second of a double press would act on something that the reviewer has not seen.

const DOUBLE_PRESS_MS = 500;
/** Nobody reads a screen faster than this, however long it took to come. */
const NEW_SCREEN_MS = 300;
const SAME_PLACE_PX = 8;

interface Press {
  /** The key, or the button's words. */
  name: string;
  place?: { x: number; y: number };
}

let last: (Press & { until: number }) | undefined;

/** Records a press, and says whether it repeats the one before too soon to be meant. */
export function isSecondPress({ name, place }: Press): boolean {
  const now = performance.now();
  const distance = place && last?.place ? Math.hypot(place.x - last.place.x, place.y - last.place.y) : Infinity;
  const second = last !== undefined && now < last.until && (name === last.name || distance <= SAME_PLACE_PX);
  last = { name, place, until: now + DOUBLE_PRESS_MS };
  return second;
}

/** Drops the second click of a double click on any button, unless it is marked `data-repeats`. */
export function ignoreDoubleClicks(): void {
  addEventListener('click', onClick, { capture: true });
  addEventListener('input', () => (last = undefined));
  visit.watch(() => {
    if (last) last.until = Math.max(last.until, performance.now() + NEW_SCREEN_MS);
  });
}

function onClick(event: MouseEvent): void {
  const button = (event.target as Element).closest<HTMLElement>('button:not([data-repeats])');
  if (!button) return;
  const name = `${button.closest('dialog')?.ariaLabel} ${button.ariaLabel ?? button.title} ${button.textContent}`;
  // A click that the keyboard made has no place.
  if (!isSecondPress({ name, place: event.detail > 0 ? { x: event.clientX, y: event.clientY } : undefined })) return;
  event.preventDefault();
  event.stopPropagation();
}
