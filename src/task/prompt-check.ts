import { listColumns, looksLikeGold } from '../core/columns.js';
import { UsageError } from '../core/errors.js';
import { valuesOf } from '../core/fields.js';
import { cellOf, fileOf, foldColumn, type Row } from '../core/item.js';
import { clip } from '../core/text.js';

// A prompt that lacks its row is answered all the same: the calls are alike, paid for, and accepted.

/** `{text}`, `${text}` or `{{text}}`, but not LaTeX's `\emph{text}`. */
const BRACED_NAME = /(?<![\w{])\$?\{+ {0,3}(?:row\.|input\.)?([^{}"\n]{1,200}?) {0,3}\}+/g;
const PRINTED_OBJECT = /\[object [A-Z]\w*\]/;

export interface RenderedPrompt {
  text: string;
  /** The columns that the template names, or that the function read. Some may not be there. */
  columns: string[];
}

/** Throws a `UsageError` that names the cause if the prompt does not show the row as its author meant it to. */
export function checkShowsRow(
  { prompt, instructions = '' }: { prompt: unknown; instructions?: string },
  row: Row,
  { text, columns }: RenderedPrompt,
): void {
  const refuse = (problem: string): never => {
    throw new UsageError(`${problem} ${clip(listColumns(row), 400)}`);
  };
  const isTemplate = typeof prompt === 'string';
  const cells = (): string[] => valuesOf(row).flatMap(([, cell]) => (Array.isArray(cell) ? [] : String(cell)));
  const isStray = (word: string): boolean =>
    text.includes(word) && !cells().some((cell) => cell.includes(word)) && !String(prompt).includes(word);

  const [printed] = PRINTED_OBJECT.exec(text) ?? [];
  if (printed && isStray(printed))
    refuse(`the prompt prints ${printed}. Print one column, await a promise, or use JSON.stringify.`);
  // A document goes to the model beside the prompt.
  if (fileOf(row)) return;

  const shown = new Set(columns.map((column) => foldColumn(column).split('.')[0]));
  const unfilledIn = (part: string): RegExpExecArray | undefined =>
    [...part.matchAll(BRACED_NAME)].find(([whole, name = '']) => {
      const [column = ''] = foldColumn(name).split('.');
      const exists = cellOf(row, name) !== undefined || cellOf(row, column) !== undefined;
      // Beside a row that is shown, "Reply with {label}" describes the answer.
      const describesAnswer = columns.length > 0 && (column === 'id' || looksLikeGold(name));
      return exists && !describesAnswer && !shown.has(column) && !cells().some((cell) => cell.includes(whole));
    });
  const inPrompt = unfilledIn(isTemplate ? prompt : text);
  if (inPrompt)
    refuse(
      isTemplate
        ? `the prompt has ${inPrompt[0]}, which is not filled in. Write {{${inPrompt[1]}}}, with double braces.`
        : `the prompt's function returns ${inPrompt[0]}, which is not filled in. Only a prompt that is text is a template.`,
    );

  const showsNothing = columns.length === 0 && Object.keys(row).some((column) => foldColumn(column) !== 'id');
  const inInstructions = unfilledIn(instructions);
  if (inInstructions && (showsNothing || inInstructions[0].includes('{{')))
    refuse(
      `the instructions have ${inInstructions[0]}, but are the same for every row. Put {{${inInstructions[1]}}} in "prompt".`,
    );
  if (showsNothing) {
    const cause = printed
      ? `it has ${printed}`
      : isTemplate
        ? 'it names no {{column}}'
        : 'its function reads no column';
    refuse(`the prompt would be the same for every row: ${cause}.`);
  }
  if (isStray('undefined') && !cells().some((cell) => cell !== '' && text.includes(cell)))
    refuse(`the prompt prints "undefined", and nothing of the row. It reads ${columns.join(', ')}.`);
}
