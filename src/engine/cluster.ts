import { UsageError } from '../core/errors.js';
import { messageOf } from '../core/text.js';
import type { Engine } from './types.js';

/**
 * Whether the environment names a Temporal cluster. A `default` profile that merely exists in the user's
 * configuration folder does not count: it may be another project's production cluster.
 */
export function usesCluster(env: NodeJS.ProcessEnv = process.env): boolean {
  return Boolean(env.TEMPORAL_ADDRESS || env.TEMPORAL_PROFILE || env.TEMPORAL_CONFIG_FILE);
}

/** The cluster that Temporal's own environment variables and profiles describe. */
export async function clusterEngine(env: NodeJS.ProcessEnv = process.env): Promise<Engine> {
  const { loadClientConnectConfig } = await import('@temporalio/envconfig');
  // A blank line such as `TEMPORAL_API_KEY=` in a .env file would otherwise turn TLS on.
  const overrideEnvVars = Object.fromEntries(
    Object.entries(env).filter((entry): entry is [string, string] => !!entry[1]),
  );
  try {
    const { connectionOptions, namespace = 'default' } = loadClientConnectConfig({ overrideEnvVars });
    const { address, tls, apiKey, metadata } = connectionOptions;
    if (!address) throw new Error('they give no address');
    return { kind: 'cluster', namespace, connection: { address, tls, apiKey, metadata }, release: async () => {} };
  } catch (error) {
    // A syntax error goes on to quote the file, API key and all.
    const [reason] = messageOf(error).split('\n');
    throw new UsageError(
      `The Temporal settings cannot be used: ${reason}. Correct them, or unset TEMPORAL_ADDRESS, ` +
        'TEMPORAL_PROFILE and TEMPORAL_CONFIG_FILE to use the embedded engine.',
    );
  }
}
