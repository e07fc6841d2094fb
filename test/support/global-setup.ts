import { ensureTemporal } from '../../src/engine/engine.js';

/** Installs Temporal before any test's clock starts, and pins it for tests that change HOME or PATH. */
export default async function setup() {
  process.env.AMENDS_TEMPORAL_PATH = await ensureTemporal({ log: console.error });
  // A developer's own cluster must never receive the tests' workflows.
  for (const name of Object.keys(process.env)) if (name.startsWith('TEMPORAL_')) delete process.env[name];
}
