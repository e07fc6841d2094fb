import { Throttle } from './throttle.js';
import { MAX_TIMER_MS, sleep, waitFor } from './wait.js';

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
  book?(pace: 'requests' | 'tokens', costMs: number): number | Promise<number>;
}

export interface Turn {
  tokens?: number;
  /** Goes ahead of calls that have not been sent before. */
  resend?: boolean;
  signal?: AbortSignal;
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

/** Lets calls go in order of arrival, evenly paced, and no more of them at once than allowed. */
export class Limiter {
  readonly #options: LimiterOptions;
  readonly #throttle = new Throttle();
  readonly #resends = new Set<() => void>();
  readonly #arrivals = new Set<() => void>();
  readonly #bookedUntil = { requests: 0, tokens: 0 };
  #active = 0;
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

  async acquire({ tokens = 0, resend = false, signal }: Turn = {}): Promise<Permit> {
    await this.#queue(resend ? this.#resends : this.#arrivals, signal);
    try {
      // Booking only after admission keeps the bookings ahead of the clock no more than the calls in flight.
      const waitMs = await this.#book(tokens);
      if (waitMs > 0) await sleep(waitMs, signal);
    } catch (error) {
      this.#release();
      throw error;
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

  #queue(line: Set<() => void>, signal: AbortSignal | undefined): Promise<void> {
    return waitFor((resolve) => {
      if (this.#resends.size + this.#arrivals.size === 0) this.#nextAt = Math.max(this.#nextAt, performance.now());
      line.add(resolve);
      this.#admit();
      // A waiter that is no longer in line was admitted, and its promise has already resolved.
      return () => void (line.delete(resolve) && queueMicrotask(() => this.#admit()));
    }, signal);
  }

  #admit(): void {
    clearTimeout(this.#timer);
    const { concurrency = Number.POSITIVE_INFINITY, firstAloneMs = 0 } = this.#options;
    while (this.#active < Math.min(concurrency, this.#throttle.concurrency)) {
      const line = this.#resends.size > 0 ? this.#resends : this.#arrivals;
      const [next] = line;
      if (!next) return;
      const now = performance.now();
      const startsAt = Math.max(this.#nextAt, this.#heldUntil, this.#active > 0 ? (this.#aloneUntil ?? 0) : 0);
      if (startsAt > now) {
        this.#timer = setTimeout(() => this.#admit(), Math.min(Math.ceil(startsAt - now), MAX_TIMER_MS));
        return;
      }
      this.#aloneUntil ??= now + firstAloneMs;
      this.#nextAt = Math.max(startsAt, now - CATCH_UP_MS) + this.#throttle.intervalMs;
      this.#active++;
      line.delete(next);
      next();
    }
  }

  async #book(tokens: number): Promise<number> {
    const { requestsPerMinute, tokensPerMinute, book = (pace, costMs) => this.#bookHere(pace, costMs) } = this.#options;
    const forRequest = requestsPerMinute ? await book('requests', 60_000 / requestsPerMinute) : 0;
    const forTokens = tokensPerMinute && tokens > 0 ? await book('tokens', (60_000 * tokens) / tokensPerMinute) : 0;
    return Math.max(forRequest, forTokens);
  }

  #bookHere(pace: 'requests' | 'tokens', costMs: number): number {
    const now = performance.now();
    const startsAt = Math.max(now, this.#bookedUntil[pace]);
    this.#bookedUntil[pace] = startsAt + costMs;
    return startsAt - now;
  }
}
