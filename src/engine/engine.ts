import { clusterEngine, usesCluster } from './cluster.js';
import { embeddedEngine } from './embedded.js';
import type { Engine, EngineOptions } from './types.js';

export { usesCluster } from './cluster.js';
export { ensureTemporal, findTemporal, type ProgramOptions } from './program.js';
export type { Engine, EngineConnection, EngineOptions } from './types.js';

/**
 * The Temporal server to use: the cluster that the environment names, or else this data directory's own server,
 * started if need be. It is ready for connections when the promise resolves.
 */
export function acquireEngine(options: EngineOptions): Promise<Engine> {
  return usesCluster(options.env) ? clusterEngine(options.env) : embeddedEngine(options);
}
