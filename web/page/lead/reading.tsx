// How a file is read. Amends works each of these out, so they matter only once a message has named one.
import type { JSX } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';
import { messageOf } from '../../../src/core/text.js';
import { Choice, TextField } from './controls.js';

const TEXTS = [
  { name: 'idColumn', label: 'Id column', hint: 'By default "id", or else the number of the row' },
  { name: 'sheet', label: 'Sheet', hint: 'Its name, or its number from 1' },
  { name: 'headerRow', label: 'Header row', hint: 'Its number from 1, or 0 for none' },
  { name: 'delimiter', label: 'Delimiter', hint: 'One character, or "tab"' },
  { name: 'encoding', label: 'Encoding', hint: 'Such as windows-1252' },
];

const CHOICES = [
  { name: 'skipBroken', label: 'Leave out broken rows', hint: 'The estimate lists them.' },
  { name: 'acceptChanges', label: 'Accept changes', hint: 'Asks again about rows that differ from what the job has.' },
  { name: 'documents', label: 'Take each file as one document', hint: 'For a lone text file that is no table.' },
];

/** By the names of the API. */
export type Reading = Record<string, string | undefined>;

/** The server's messages name an option by its flag, such as `--skip-broken`. Here it gets its control's label. */
export function withLabels(problem: unknown): string {
  const labels = new Map(
    [{ name: 'job', label: 'Job name' }, ...TEXTS, ...CHOICES].map(({ name, label }) => [flagOf(name), label]),
  );
  return messageOf(problem)
    .replace(/(?<![\w-])--[a-z-]+/g, (flag) => (labels.has(flag) ? `“${labels.get(flag)}”` : flag))
    .replace(/\bpass(?= “)/gi, (verb) => (verb === 'Pass' ? 'Use' : 'use'));
}

/** A lone text file is read as a table, so a letter or a note fails with a message about its rows. */
export function withAdviceOnText(problem: unknown, files: readonly File[], reading: Reading): unknown {
  const [file, ...others] = files;
  if (!file || others.length > 0 || reading.documents || !/\.(txt|md)$/i.test(file.name)) return problem;
  return `If ${file.name} is a document and no table, use ${flagOf('documents')}. As a table: ${messageOf(problem)}`;
}

function namesAny(problem: unknown): boolean {
  return [...TEXTS, ...CHOICES].some(({ name }) => messageOf(problem).includes(flagOf(name)));
}

function flagOf(name: string): string {
  return `--${name.replace(/[A-Z]/g, '-$&').toLowerCase()}`;
}

interface ReadingOptionsProps {
  reading: Reading;
  /** The options unfold when it names one of them. */
  problem: unknown;
  onChange(reading: Reading): void;
}

export function ReadingOptions({ reading, problem, onChange }: ReadingOptionsProps): JSX.Element {
  const details = useRef<HTMLDetailsElement>(null);
  useLayoutEffect(() => {
    if (details.current && namesAny(problem)) details.current.open = true;
  }, [problem]);
  const set = (name: string, value: string): void => onChange({ ...reading, [name]: value || undefined });
  return (
    <details ref={details}>
      <summary>How to read it</summary>
      <div class="settings">
        {TEXTS.map(({ name, ...words }) => (
          <TextField key={name} {...words} value={reading[name] ?? ''} onInput={(value) => set(name, value)} />
        ))}
      </div>
      {CHOICES.map(({ name, label, hint }) => (
        <Choice key={name} checked={!!reading[name]} onChange={(checked) => set(name, checked ? 'true' : '')}>
          {label} <small>{hint}</small>
        </Choice>
      ))}
    </details>
  );
}
