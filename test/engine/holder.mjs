// A command that holds the engine of a data directory: prints it, then releases it or just exits when told to.
import { once } from 'node:events';
import { createJiti } from 'jiti';

const { acquireEngine } = await createJiti(import.meta.url).import('../../src/engine/engine.ts');
const engine = await acquireEngine({ dataDir: process.argv[2] });
process.send(engine.connection);
const [order] = await once(process, 'message');
if (order === 'exit') process.exit(130);
await engine.release();
process.disconnect();
