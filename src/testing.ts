export type { BatchScript, ServerBatch } from './models/simulated/batches/store.js';
export { simulated } from './models/simulated/model.js';
export type { Script, SimulatedCall, SimulatedMessage, Step } from './models/simulated/script.js';
export {
  type ModelServer,
  type ModelServerOptions,
  type ServerCall,
  startModelServer,
} from './models/simulated/server.js';
