import { execFileSync } from 'node:child_process';
import { availableParallelism, cpus, totalmem, type } from 'node:os';
import type { Figure, Target } from './measure.js';

/** A figure over all repeats. Its `value` is their median. */
export interface Summary extends Figure {
  measure: string;
  values: number[];
}

export function summarize(measure: string, repeats: Figure[][]): Summary[] {
  return (repeats[0] ?? []).map((figure, at) => {
    const values = repeats.map((figures) => figures[at]?.value ?? Number.NaN);
    return { ...figure, measure, values, value: median(values) };
  });
}

function median(values: number[]): number {
  const sorted = values.toSorted((a, b) => a - b);
  const at = (index: number): number => sorted[index] ?? Number.NaN;
  const middle = (sorted.length - 1) / 2;
  return (at(Math.floor(middle)) + at(Math.ceil(middle))) / 2;
}

export function holds({ value, target }: Figure): boolean {
  if (!target) return true;
  if ('atLeast' in target) return value >= target.atLeast;
  return 'atMost' in target ? value <= target.atMost : value < target.under;
}

/** Markdown: the targets, and then every figure of every repeat. */
export function tables(summaries: Summary[]): string[] {
  const targets = summaries.flatMap((each) => {
    const { measure, label, value, unit, target } = each;
    return target ? [[measure, label, amount(value, unit), wording(target, unit), holds(each) ? 'yes' : '**no**']] : [];
  });
  const raw = summaries.map(({ measure, label, value, unit, values }) => {
    return [measure, label, amount(value, unit), values.map(digits).join('; ')];
  });
  return [
    ...table(['Measure', 'Figure', 'Median', 'Target', 'Holds'], targets),
    ...table(['Measure', 'Raw figure', 'Median', 'Each repeat'], raw),
  ];
}

export function describeMachine(temporal: string): string {
  const engine = execFileSync(temporal, ['--version'], { encoding: 'utf8' }).trim();
  const cores = `${availableParallelism()} cores of ${cpus()[0]?.model.trim()}`;
  const memory = `${(totalmem() / 2 ** 30).toFixed(1)} GiB`;
  return `Machine: ${cores}, ${memory}, ${type()} ${process.arch}, Node ${process.version}, ${engine}.`;
}

function table(head: string[], rows: string[][]): string[] {
  if (rows.length === 0) return [];
  return [[head, head.map(() => '---'), ...rows].map((cells) => `| ${cells.join(' | ')} |`).join('\n')];
}

function wording(target: Target, unit: string): string {
  if ('atLeast' in target) return `at least ${amount(target.atLeast, unit)}`;
  return 'atMost' in target ? `at most ${amount(target.atMost, unit)}` : `under ${amount(target.under, unit)}`;
}

function amount(value: number, unit: string): string {
  return digits(value) + (/^\w/.test(unit) ? ` ${unit}` : unit);
}

export function digits(value: number): string {
  return value.toLocaleString('en-US', value < 100 ? { maximumSignificantDigits: 3 } : { maximumFractionDigits: 0 });
}
