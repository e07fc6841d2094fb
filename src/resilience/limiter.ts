import { Throttle } from './throttle.js';
import { MAX_TIMER_MS, type Signal, sleep, waitFor } from './wait.js';

type Pace = 'requests' | 'tokens';

export interface LimiterOptions {
  /** Calls in flight. Default: no limit. */
  concurrency?: number;
  requestsPerMinute?: number;
  tokensPerMinute?: number;
  /** Whether refusals lower the pace and the concurrency. Default: true. */
  autoThrottle?: boolean;
  /** The first call goes alone, until it succeeds or for this long. */
  firstAloneMs?: number;
  /** Books `costMs` on one of the two paces, and gives the time until that booking starts. Default: in memory. */
  book?(pace: Pace, costMs: number): number | Promise<number>;
}

export interface AcquireOptions {
  tokens?: number;
  /** Goes ahead of calls that have not been sent before. */
  resend?: boolean;
  signal?: Signal;
}

/** The right to make one call. Exactly one of its methods must be called when that call ends. */
export interface Permit {
  succeeded(): void;
  /** The server refused the call for its rate. */
  refused(retryAfterMs?: number): void;
  release(): void;
}

/** A timer that fires late may be made up for by this much, so that a busy process still keeps the pace. */
const CATCH_UP_MS = 50;
/** A turn that is booked cannot be given back, so a call that is called off wastes it. Few are booked ahead. */
const MAX_AWAITED_MS = 1000;

/** Lets calls go in order of arrival, evenly paced, and no more of them at once than allowed. */
export class Limiter {
  readonly #options: LimiterOptions;
  readonly #throttle = new Throttle();
  readonly #resends = new Set<() => void>();
  readonly #arrivals = new Set<() => void>();
  readonly #bookedUntil = { requests: 0, tokens: 0 };
  #active = 0;
  /** The cost of the calls that have been let through, and now wait for the turns that they book. */
  #awaitedMs = 0;
  #nextAt = 0;
  #heldUntil = 0;
  #aloneUntil: number | undefined;
  #timer: NodeJS.Timeout | undefined;

  constructor(options: LimiterOptions = {}) {
    this.#options = options;
  }

  /** What is left of the current pause. */
  get heldMs(): number {
    return Math.max(0, this.#heldUntil - performance.now());
  }

  /** Lets no call go for `ms`. */
  hold(ms: number): void {
    this.#heldUntil = Math.max(this.#heldUntil, performance.now() + ms);
  }

  async acquire({ tokens = 0, resend = false, signal }: AcquireOptions = {}): Promise<Permit> {
    const costs = this.#costsOf(tokens);
    const costMs = Math.ceil(Math.max(costs.requests, costs.tokens));
    await this.#queue(resend ? this.#resends : this.#arrivals, costMs, signal);
    if (costMs > 0) {
      try {
        const waitMs = Math.max(await this.#book('requests', costs.requests), await this.#book('tokens', costs.tokens));
        if (waitMs > 0) await sleep(waitMs, signal);
      } catch (error) {
        this.#active--;
        throw error;
      } finally {
        this.#awaitedMs -= costMs;
        this.#admit();
      }
    }
    if (this.heldMs === 0) return this.#permit();
    this.#release();
    return this.acquire({ tokens, resend: true, signal });
  }

  #permit(): Permit {
    const call = this.#throttle.sent();
    return {
      succeeded: () => {
        this.#aloneUntil = 0;
        this.#throttle.succeeded(call);
        this.#release();
      },
      refused: (retryAfterMs = 0) => {
        const { autoThrottle = true } = this.#options;
        this.hold(autoThrottle ? this.#throttle.refused(call, this.#active - 1, retryAfterMs) : retryAfterMs);
        this.#release();
      },
      release: () => this.#release(),
    };
  }

  #release(): void {
    this.#active--;
    this.#admit();
  }

  #queue(line: Set<() => void>, costMs: number, signal: Signal | undefined): Promise<void> {
    return waitFor((resolve) => {
      if (this.#resends.size + this.#arrivals.size === 0) this.#nextAt = Math.max(this.#nextAt, performance.now());
      const admitted = (): void => {
        this.#awaitedMs += costMs;
        resolve();
      };
      line.add(admitted);
      this.#admit();
      // A waiter that is no longer in line was admitted, and its promise has already resolved.
      return () => void (line.delete(admitted) && queueMicrotask(() => this.#admit()));
    }, signal);
  }

  #admit(): void {
    clearTimeout(this.#timer);
    const { concurrency = Number.POSITIVE_INFINITY, firstAloneMs = 0 } = this.#options;
    while (this.#active < concurrency && this.#awaitedMs < MAX_AWAITED_MS) {
      const line = this.#resends.size > 0 ? this.#resends : this.#arrivals;
      const [next] = line;
      if (!next) return;
      const now = performance.now();
      const aloneUntil = this.#active > 0 ? (this.#aloneUntil ?? 0) : 0;
      const startsAt = Math.max(this.#nextAt, this.#heldUntil, aloneUntil, this.#throttle.roomAt(this.#active));
      if (startsAt > now) {
        this.#timer = setTimeout(() => this.#admit(), Math.min(Math.ceil(startsAt - now), MAX_TIMER_MS));
        return;
      }
      this.#aloneUntil ??= now + firstAloneMs;
      this.#nextAt = Math.max(startsAt, now - CATCH_UP_MS) + this.#throttle.intervalMs;
      this.#throttle.admitted(this.#active);
      this.#active++;
      line.delete(next);
      next();
    }
  }

  /** How much of each configured pace a call takes up. */
  #costsOf(tokens: number): Record<Pace, number> {
    const { requestsPerMinute, tokensPerMinute } = this.#options;
    return {
      requests: requestsPerMinute ? 60_000 / requestsPerMinute : 0,
      tokens: tokensPerMinute ? (60_000 * tokens) / tokensPerMinute : 0,
    };
  }

  #book(pace: Pace, costMs: number): number | Promise<number> {
    if (costMs === 0) return 0;
    if (this.#options.book) return this.#options.book(pace, costMs);
    const now = performance.now();
    const startsAt = Math.max(now, this.#bookedUntil[pace]);
    this.#bookedUntil[pace] = startsAt + costMs;
    return startsAt - now;
  }
}
