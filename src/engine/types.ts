import type { ConnectionOptions } from '@temporalio/client';
import type { ProgramOptions } from './program.js';

/** Fits both `Connection.connect` and `NativeConnection.connect`. Pass it whole. */
export interface EngineConnection {
  address: string;
  tls?: ConnectionOptions['tls'];
  apiKey?: string;
  metadata?: ConnectionOptions['metadata'];
  channelArgs?: Record<string, number>;
}

export interface Engine {
  kind: 'embedded' | 'cluster';
  namespace: string;
  connection: EngineConnection;
  /** Temporal's own UI, for the embedded engine. */
  uiUrl?: string;
  /** Gives up the engine; the last user of an embedded one stops it. Close connections first. Safe to repeat. */
  release(): Promise<void>;
}

export interface EngineOptions extends ProgramOptions {
  dataDir: string;
}
