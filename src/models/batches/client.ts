import { ProviderFault } from '../../core/fault.js';
import { count } from '../../core/text.js';
import type { ModelClient, Target } from '../client.js';
import { faultOf } from '../faults/kinds.js';
import type { BatchApi, NamedLine } from './api.js';
import { readLine, writeLine } from './lines.js';
import type { Wire } from './wire.js';

/** Together, and with `_` between them, they fit Anthropic's rule for an id, which is the strictest. */
const KEY = /^[A-Za-z0-9-]{1,24}$/;
const LINE_ID = /^[\w-]{1,39}$/;

/** Joins a provider's batch API to the client that knows how its model must be asked. */
export function batchApi(client: ModelClient, target: Target): BatchApi | undefined {
  if (!target.batches) return undefined;
  const { wire, account } = target.batches;
  return {
    account,
    limits: wire.limits,
    check: (signal) => wire.check(signal),
    async line(original) {
      const request = client.sendable(original);
      return writeLine(target, request, client.plan(request));
    },
    create: (key, lines, signal) => wire.create(key, checked(key, lines, wire.limits, signal), signal),
    find: (lost, signal) => wire.find(lost, signal),
    poll: (batch, signal) => wire.poll(batch, signal),
    results: (batch, signal) => wire.results(batch, signal),
    async read({ line }, note) {
      const response = wire.responseIn(line);
      return response === 'not_run' ? { kind: 'not_run' } : readLine(target, response, note);
    },
    async cancel(batch, signal) {
      try {
        await wire.cancel(batch, signal);
      } catch (error) {
        // Each provider has its own way to say that the batch has ended.
        if (!(error instanceof ProviderFault) || (await wire.poll(batch, signal)).state === 'running') throw error;
      }
    },
    remove: (batch, signal) => wire.remove(batch, signal),
  };
}

/** A repeated id could give one row another's answer, and a provider may take hours to say so. */
async function* checked(
  key: string,
  lines: AsyncIterable<NamedLine> | Iterable<NamedLine>,
  limits: Wire['limits'],
  signal: AbortSignal | undefined,
): AsyncGenerator<NamedLine> {
  if (!KEY.test(key)) throw new TypeError(`"${key}" is not a valid key for a batch.`);
  const ids = new Set<string>();
  let bytes = 0;
  for await (const line of lines) {
    signal?.throwIfAborted();
    if (!LINE_ID.test(line.id) || ids.has(line.id))
      throw new TypeError(`The line id "${line.id}" is invalid or repeated.`);
    ids.add(line.id);
    bytes += Buffer.byteLength(line.body);
    if (ids.size > limits.lines || bytes > limits.bytes)
      throw faultOf('batch_too_large', `it takes ${count(limits.lines, 'line')} and ${limits.bytes / 1e6} MB`);
    yield line;
  }
  if (ids.size === 0) throw new TypeError('A batch needs at least one line.');
}
