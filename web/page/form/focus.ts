import type { Path } from '../../../src/core/json.js';

const CONTROL = ':is(input, textarea, select):not([tabindex="-1"], .type)';

/** The id of a field's control or, for an object or a list, of the box around its parts. */
export function fieldId(path: Path): string {
  return `field-${encodeURIComponent(JSON.stringify(path))}`;
}

/** Focuses a field, or the first control within it. */
export function enterField(path: Path): void {
  const field = document.getElementById(fieldId(path));
  (field?.querySelector<HTMLElement>(CONTROL) ?? field)?.focus();
}

/**
 * Selects the first field at fault or in doubt, so that typing replaces it. An issue about a whole list or object names no such
 * field, so its box takes the focus and typing changes nothing.
 */
export function focusFirstFault(): void {
  const find = (selector: string): HTMLElement | null => document.querySelector(`.answer ${selector}`);
  const box = find('[data-faulty]');
  const controls = box?.querySelectorAll<HTMLElement>(CONTROL);
  const isOnlyField = controls?.length === 1 && box?.id === fieldId([]);
  const target = find('[aria-invalid="true"]') ?? find('[data-doubted]') ?? (isOnlyField ? null : box) ?? find(CONTROL);
  target?.focus();
  if (target?.matches('input, textarea:not(.code)')) (target as HTMLInputElement).select();
}
