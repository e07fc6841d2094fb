import { resolve } from 'node:path';
import type { Client as TemporalClient } from '@temporalio/client';
import type { PayloadCodec } from '@temporalio/common';
import { ServerDown, UsageError } from '../core/errors.js';
import { messageOf } from '../core/text.js';
import { trackOnlyWhileNeeded } from '../engine/call-context.js';
import type { Engine } from '../engine/engine.js';
import { type Ledger, openLedger } from '../ledger/ledger.js';
import { codecsOf, dataConverterOf } from './codecs.js';
import { replaceOldWorkflows } from './upgrade.js';

const PROBE_MS = 2000;
/** gRPC has one status for a server that is down and for a bad certificate, so only its message tells them apart. */
const NO_ANSWER = /ECONNREFUSED|ETIMEDOUT|E(HOST|NET)UNREACH|Name resolution|DEADLINE_EXCEEDED|Last error: null/;

export interface StorageOptions {
  /** Holds the SQLite ledger and the embedded engine's files. Default `.amends`. */
  dataDir?: string;
  /** A `postgres://` URL, to keep the ledger there. Default: the variable `AMENDS_LEDGER_URL`. */
  ledgerUrl?: string;
}

export interface ConnectOptions extends StorageOptions {
  /**
   * Encode all that crosses Temporal, as for encryption. Every client and worker needs the same ones. Default: the
   * default export of the module that the variable `AMENDS_PAYLOAD_CODEC` names.
   */
  payloadCodecs?: PayloadCodec[];
  /**
   * Opens the embedded engine to Temporal's UI and command line, and so to every user of this machine. Default: whether
   * the variable `AMENDS_OPEN_ENGINE` is `1`.
   */
  openEngine?: boolean;
  /** False leaves a missing ledger missing, for a client that only reads. Default true. */
  create?: boolean;
  /** Told of long waits, such as for the engine's install. */
  log?(message: string): void;
}

/** The ledger, open, and Temporal, which is found or started only when something needs it. */
export interface Backend {
  readonly ledger: Ledger;
  readonly dataDir: string;
  log?(message: string): void;
  engine(): Promise<Engine>;
  temporal(): Promise<TemporalClient>;
  /** Has `close` wait for work that nobody else does. It must not reject. */
  finishBeforeClosing(work: Promise<unknown>): void;
  close(): Promise<void>;
}

export function ledgerUrlOf({ ledgerUrl = process.env.AMENDS_LEDGER_URL }: StorageOptions): string | undefined {
  return ledgerUrl || undefined;
}

export function openLedgerOf(options: StorageOptions & { create?: boolean }): Promise<Ledger> {
  const { dataDir = '.amends', create } = options;
  return openLedger({ dataDir: resolve(dataDir), url: ledgerUrlOf(options), create });
}

export async function openBackend(options: ConnectOptions): Promise<Backend> {
  const { payloadCodecs, openEngine: open = process.env.AMENDS_OPEN_ENGINE === '1', log } = options;
  const dataDir = resolve(options.dataDir ?? '.amends');
  const codecs = await codecsOf(payloadCodecs);
  const ledger = await openLedgerOf(options);
  let engine: Promise<Engine> | undefined;
  let temporal: Promise<TemporalClient> | undefined;
  let closing: Promise<void> | undefined;
  const unfinished = new Set<Promise<unknown>>();

  const backend: Backend = {
    ledger,
    dataDir,
    log,
    engine() {
      if (closing) return Promise.reject(new UsageError('This client is closed.'));
      engine ??= import('../engine/engine.js')
        .then(({ acquireEngine }) => acquireEngine({ dataDir, open, log }))
        .catch((error) => {
          engine = undefined;
          throw error;
        });
      return engine;
    },
    temporal() {
      temporal ??= connectTemporal().catch((error) => {
        temporal = undefined;
        throw error;
      });
      return temporal;
    },
    finishBeforeClosing(work) {
      unfinished.add(work);
      void work.then(() => unfinished.delete(work));
    },
    close() {
      closing ??= (async () => {
        await Promise.all(unfinished);
        await (await temporal?.catch(() => undefined))?.connection.close();
        await (await engine?.catch(() => undefined))?.release();
        await ledger.close();
      })();
      return closing;
    },
  };

  async function connectTemporal(): Promise<TemporalClient> {
    const [{ connection: where, namespace, access }, { Client, Connection }, { signingCancels }] = await Promise.all([
      backend.engine(),
      import('@temporalio/client'),
      import('../engine/cancels.js'),
    ]);
    const connection = await Connection.connect(where).catch(async (error) => {
      // Its error is only "Failed to connect". One call with no retries names the cause, such as a key or a certificate.
      const probe = Connection.lazy({ ...where, interceptors: [] });
      const called = probe.withDeadline(Date.now() + PROBE_MS, () => probe.workflowService.getSystemInfo({}));
      const cause = await called.then(
        () => error,
        (refusal) => refusal,
      );
      await probe.close();
      throw unreachable(where.address, cause);
    });
    trackOnlyWhileNeeded(connection);
    const dataConverter = await dataConverterOf(codecs, access, { temporal: () => client, log });
    const interceptors = { workflow: access ? [signingCancels(access, () => client)] : [] };
    const client: TemporalClient = new Client({ connection, namespace, dataConverter, interceptors });
    await replaceOldWorkflows(ledger, client).catch(async (error) => {
      await connection.close();
      throw error;
    });
    return client;
  }
  return backend;
}

export function unreachable(address: string, error: unknown): UsageError {
  return new (NO_ANSWER.test(messageOf(error)) ? ServerDown : UsageError)(
    `Cannot reach Temporal at ${address}: ${messageOf(error)}. Check that it runs, and TEMPORAL_ADDRESS and its TLS and key settings.`,
  );
}
