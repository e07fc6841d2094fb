import { type Command, InvalidArgumentError } from 'commander';
import type { Client } from '../src/client/client.js';
import type { StartOptions, Worker } from '../worker/worker.js';
import { clearProgress, note } from './output.js';

/** What every command takes. */
export interface Globals {
  dataDir: string;
  json?: boolean;
}

export function addCommand(parent: Command, usage: string, summary: string, ...examples: string[]): Command {
  return parent
    .command(usage)
    .description(summary)
    .addHelpText('after', `\nExample:\n${examples.map((example) => `  amends ${example}`).join('\n')}`);
}

/** Adapts a handler of the arguments and all the options, the global ones included, to Commander. */
export function action<Options>(
  handler: (options: Options & Globals, ...args: never[]) => Promise<number | undefined> | Promise<void>,
): (this: Command) => Promise<void> {
  return async function () {
    process.exitCode = (await handler(this.optsWithGlobals(), ...(this.processedArgs as never[]))) ?? 0;
  };
}

// The library is imported when a command runs, so that help is instant and reading loads no worker.

export async function withClient<T>({ dataDir }: Globals, use: (client: Client) => Promise<T>): Promise<T> {
  const { connect } = await import('../src/client/client.js');
  const client = await connect({ dataDir, create: false, log: note });
  try {
    return await use(client);
  } finally {
    await client.close();
  }
}

export async function withWorker<T>(
  { dataDir }: Globals,
  options: StartOptions,
  use: (worker: Worker) => Promise<T>,
): Promise<T> {
  const [{ start }, { eventPrinter }] = await Promise.all([import('../worker/worker.js'), import('./events.js')]);
  const { onEvent = eventPrinter() } = options;
  const flushSpans = wantsSpans() ? await (await import('./otlp.js')).exportSpans(onEvent) : undefined;
  const tracing = flushSpans !== undefined;
  const worker = await start({ dataDir, serve: 'nothing', create: false, tracing, ...options, onEvent });
  try {
    return await use(worker);
  } finally {
    clearProgress();
    await worker.close();
    await flushSpans?.();
  }
}

function wantsSpans({ env } = process): boolean {
  if (env.OTEL_SDK_DISABLED?.toLowerCase() === 'true' || env.OTEL_TRACES_EXPORTER === 'none') return false;
  return Boolean(env.OTEL_EXPORTER_OTLP_ENDPOINT || env.OTEL_EXPORTER_OTLP_TRACES_ENDPOINT);
}

function numberParser(wanted: string, fits: (value: number) => boolean): (text: string) => number {
  return (text) => {
    const value = text.trim() === '' ? Number.NaN : Number(text.replace(/^\$/, ''));
    if (Number.isFinite(value) && fits(value)) return value;
    throw new InvalidArgumentError(`It must be ${wanted}.`);
  };
}

export const positive = numberParser('a whole number above 0', (value) => Number.isInteger(value) && value > 0);
export const whole = numberParser('a whole number', (value) => Number.isInteger(value) && value >= 0);
export const amount = numberParser('an amount in dollars, such as 2.50', (value) => value >= 0);
export const share = numberParser('a share from 0 to 1', (value) => value >= 0 && value <= 1);
export const port = numberParser(
  'a port from 0 to 65535',
  (value) => Number.isInteger(value) && value >= 0 && value < 65_536,
);

/** For an option that may be repeated. */
export function repeated(value: string, earlier: string[] = []): string[] {
  return [...earlier, value];
}
