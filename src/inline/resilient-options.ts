import { z } from 'zod';
import { BACKOFFS, type BackoffOptions } from '../resilience/backoff.js';
import type { BreakerOptions } from '../resilience/breaker.js';
import { MAX_TIMER_MS } from '../resilience/wait.js';
import type { SchemaSpec } from '../task/definition.js';
import { aFunction, breakerOptions, optionsObject, stageOptions } from '../task/options.js';
import type { RetryOn } from '../task/stages.js';
import type { TraceEntry } from './tracer.js';

export interface RetryOptions extends BackoffOptions {
  /** Calls, the first included. Default: 3. */
  maxAttempts?: number;
  /** The errors worth another call. Default: all. A `RetryableFailure` and a result that fails its checks always are. */
  retryOn?: RetryOn;
}

export interface ResultChecks<Result> {
  /** A zod schema or a JSON Schema. It checks the result and does not change it. */
  schema?: SchemaSpec<unknown>;
  /** Each must return true. One that throws counts as false. */
  conditions?: readonly ((result: Result) => boolean | Promise<boolean>)[];
}

export interface RateLimitOptions {
  /** Paced evenly, retries included. Default: no limit. */
  requestsPerMinute?: number;
  /** Whether the wait that an error asks for holds up every call. Default: true, even without `rateLimit`. */
  respectRetryAfter?: boolean;
  /** While the service asks for a longer wait than this, calls go straight to the fallbacks. Default: 60,000. */
  maxRetryAfterMs?: number;
  /** Whether 429s lower the pace for a while. Default: true, once `rateLimit` is given. */
  autoThrottle?: boolean;
}

/** A function of the same arguments, whose result is checked like any other; or a last resort, which is not. */
export type Fallback<Args extends unknown[], Result> =
  ((...args: Args) => Result | Promise<Result>) | { default: Result };

export interface ResilientOptions<Args extends unknown[], Result> {
  /** For errors and the tracer. Default: the function's own name. */
  name?: string;
  /** Without it, the function is called once. */
  retry?: RetryOptions;
  /** Shared by all calls of the returned function. Without it, there is no breaker. */
  circuitBreaker?: BreakerOptions;
  /** Tried once each, in order, when the function has failed for good. */
  fallbacks?: readonly Fallback<Args, Result>[];
  validate?: ResultChecks<Result>;
  rateLimit?: RateLimitOptions;
  /** Milliseconds for each attempt. A call that runs over is abandoned, not stopped. */
  timeout?: number;
  /** A `Tracer`, or a function. */
  tracer?: { record(entry: TraceEntry): unknown } | ((entry: TraceEntry) => unknown);
}

const milliseconds = z.number().nonnegative().max(MAX_TIMER_MS);

export const resilientOptions = optionsObject({
  name: z.string().min(1).optional(),
  retry: optionsObject({
    maxAttempts: z.int().positive().optional(),
    backoff: z.enum(BACKOFFS).optional(),
    baseDelayMs: milliseconds.optional(),
    maxDelayMs: milliseconds.optional(),
    jitter: z.boolean().optional(),
    retryOn: stageOptions.retryOn,
  }).optional(),
  circuitBreaker: breakerOptions.optional(),
  fallbacks: z
    .array(
      z.union(
        [aFunction, z.custom((value) => 'default' in Object(value))],
        'expected a function or { default: value }',
      ),
    )
    .refine((list) => list.slice(0, -1).every((each) => typeof each === 'function'), 'a default must come last')
    .optional(),
  validate: optionsObject({ schema: z.unknown().optional(), conditions: z.array(aFunction).optional() }).optional(),
  rateLimit: optionsObject({
    requestsPerMinute: z.number().positive().optional(),
    respectRetryAfter: z.boolean().optional(),
    maxRetryAfterMs: milliseconds.optional(),
    autoThrottle: z.boolean().optional(),
  }).optional(),
  timeout: milliseconds.positive().optional(),
  tracer: z
    .custom((value) => typeof (Object(value).record ?? value) === 'function', 'expected a Tracer or a function')
    .optional(),
});
