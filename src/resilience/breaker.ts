import { backoffMs } from './backoff.js';

export interface BreakerOptions {
  /** Failures in a row that open the circuit. Default: 5. */
  failureThreshold?: number;
  /** Successful probes that close it again. Default: 1. */
  successThreshold?: number;
  /** How long it stays open before probing. Default: 1,000, doubling up to 30,000 while probes fail. */
  resetTimeoutMs?: number;
  /** Probes in flight at once. Default: 1. */
  halfOpenMaxCalls?: number;
}

export type BreakerState = 'closed' | 'open' | 'half_open';

/** Reports, once, how a call ended. `unknown` says nothing of the service's health, as with a rate limit. */
export type ReportHealth = (health: 'up' | 'down' | 'unknown') => void;

/** Stops calls to a service that keeps failing, then lets a few through to see whether it is back. */
export class CircuitBreaker {
  readonly #options: BreakerOptions;
  #period = newPeriod(0, 0);

  constructor(options: BreakerOptions = {}) {
    this.#options = options;
  }

  get state(): BreakerState {
    if (this.#period.openings === 0) return 'closed';
    return performance.now() < this.#period.probesFrom ? 'open' : 'half_open';
  }

  /** 0 when a call may go now; infinite while that depends on the probes in flight. */
  get waitMs(): number {
    const { openings, probesFrom, inFlight } = this.#period;
    if (openings === 0) return 0;
    if (inFlight >= (this.#options.halfOpenMaxCalls ?? 1)) return Number.POSITIVE_INFINITY;
    return Math.max(0, probesFrom - performance.now());
  }

  /** Lets a call through, or returns undefined. */
  enter(): ReportHealth | undefined {
    if (this.waitMs > 0) return undefined;
    const { failureThreshold = 5, successThreshold = 1 } = this.#options;
    const period = this.#period;
    period.inFlight++;
    return (health) => {
      period.inFlight--;
      // A call that began before the circuit last opened or closed says nothing about its present state.
      if (period !== this.#period || health === 'unknown') return;
      if (period.openings === 0) {
        period.streak = health === 'down' ? period.streak + 1 : 0;
        if (period.streak >= failureThreshold) this.#open();
      } else if (health === 'down') this.#open();
      else if (++period.streak >= successThreshold) this.#period = newPeriod(0, 0);
    };
  }

  /** Opens the circuit for at least this long, however few calls have failed. */
  openFor(ms: number): void {
    const { openings, probesFrom } = this.#period;
    this.#period = newPeriod(openings + 1, Math.max(probesFrom, performance.now() + ms));
  }

  #open(): void {
    const openings = this.#period.openings + 1;
    const resetMs = this.#options.resetTimeoutMs ?? backoffMs(openings, { baseDelayMs: 1000, jitter: false });
    this.#period = newPeriod(openings, performance.now() + resetMs);
  }
}

/** The time between two changes of the circuit. */
interface Period {
  /** How often it has opened since it was last closed. */
  readonly openings: number;
  readonly probesFrom: number;
  /** Failures in a row while closed; successful probes otherwise. */
  streak: number;
  inFlight: number;
}

function newPeriod(openings: number, probesFrom: number): Period {
  return { openings, probesFrom, streak: 0, inFlight: 0 };
}
