import { deepStrictEqual, ok, strictEqual } from 'node:assert';
import { open } from 'node:fs/promises';
import { join } from 'node:path';
import { firstInFlightAt } from './call-log.js';
import { type Call, type Model, type ModelOptions, startModel } from './model.js';
import type { Program } from './programs.js';
import { answerTo, attemptsFor, numbersUpTo, writeRows } from './rows.js';
import { type Scope, scoped, tempFolder } from './scope.js';

export interface Load extends ModelOptions {
  rows: number;
  rowBytes?: number;
  /** Calls in flight. Only Amends has a default. */
  concurrency?: number;
  /** Stands in for the usual server. */
  model?: Model;
}

/** One load, with a fresh folder and a model server of its own. */
export interface Trial extends Load, Scope {
  folder: string;
  input: string;
  output: string;
  model: Model;
}

/** Starts the command that does a trial's work. The servers that it needs are up before the clock starts. */
export type Contender = (trial: Trial) => Promise<Program>;

export interface Outcome {
  startedAt: number;
  endedAt: number;
  calls: Call[];
}

export function withTrial<T>(parent: Scope, load: Load, work: (trial: Trial) => Promise<T>): Promise<T> {
  return scoped(parent, async (scope) => {
    const folder = await tempFolder(scope);
    const [input, output] = [join(folder, 'rows.jsonl'), join(folder, 'results.jsonl')];
    await writeRows(input, numbersUpTo(load.rows), load.rowBytes);
    return work({ ...load, ...scope, folder, input, output, model: load.model ?? (await startModel(scope, load)) });
  });
}

export function runTrial(scope: Scope, contender: Contender, load: Load): Promise<Outcome> {
  return withTrial(scope, load, async (trial) => finish(trial, await contender(trial)));
}

/** Waits for the command, and fails unless it did all the work. Only a crash excuses `repeatsAllowed` calls. */
export async function finish(trial: Trial, { startedAt, ended }: Program, repeatsAllowed = 0): Promise<Outcome> {
  const endedAt = await ended;
  const calls = await trial.model.calls();
  await verifyResults(trial);
  verifyCalls(trial, calls, startedAt, repeatsAllowed);
  return { startedAt, endedAt, calls };
}

async function verifyResults({ rows, output }: Trial): Promise<void> {
  let number = 0;
  for await (const line of (await open(output)).readLines()) {
    const { id, status, value, attempts } = JSON.parse(line);
    const needed = attemptsFor(++number);
    deepStrictEqual(
      { id, status, value, attempts },
      { id: String(number), status: 'accepted', value: answerTo(number, needed), attempts: needed },
    );
  }
  strictEqual(number, rows, `${rows} rows gave ${number} results.`);
}

function verifyCalls({ rows, concurrency }: Trial, calls: Call[], startedAt: number, repeatsAllowed: number): void {
  const served = calls.filter(({ refused }) => !refused);
  const asked = new Set(served.map(({ row, attempt }) => `${row}/${attempt}`));
  let needed = 0;
  for (let row = 1; row <= rows; row++)
    for (let attempt = 1; attempt <= attemptsFor(row); attempt++, needed++)
      ok(asked.has(`${row}/${attempt}`), `The model was never asked for attempt ${attempt} of row ${row}.`);
  ok(served.length - needed <= repeatsAllowed, `The work needs ${needed} calls, and took ${served.length}.`);

  const own = served.filter(({ at }) => at >= startedAt);
  if (concurrency) ok(firstInFlightAt(own, concurrency + 1) === Infinity, `Over ${concurrency} calls were in flight.`);
}
