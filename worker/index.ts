export type { WorkerEvent } from '../activities/runtime/events.js';
export type { Activities } from '../src/protocol/activities.js';
export { type ActivitiesOptions, createActivities } from './create-activities.js';
export { type StartOptions, start, type Worker } from './start.js';
export { jsonLogger } from './telemetry/logs.js';
export type { Health } from './telemetry/monitor.js';
