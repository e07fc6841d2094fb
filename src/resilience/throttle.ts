import { backoffMs } from './backoff.js';

/** One call, as the throttle remembers it. */
export interface Sent {
  readonly at: number;
  readonly number: number;
  refused: boolean;
}

/** Rates are measured over a second, or over this many calls where that is longer. */
const MIN_SAMPLE = 10;
const MAX_REMEMBERED = 20_000;
/** The share of the measured rate to run at. */
const HEADROOM = 0.96;
/** Two measurements this close to each other have found the same limit. */
const AGREEMENT = 0.25;
/** Seconds' worth of successes before trying a higher rate, by how often the limit has been confirmed. */
const PATIENCE = [0.5, 20, 60];
/** Spells of thin refusals, below the measured rate, which show that slowing down does not help. */
const MAX_FUTILE_SPELLS = 3;

/**
 * Learns a rate limit that nobody configured, from the calls that a server refuses.
 *
 * Scattered refusals change nothing. Once they crowd together, the rate drops to just under what the server
 * has been accepting, and later climbs until it is refused again. It climbs soon after a first measurement,
 * which may be a fluke, and seldom once measurements agree, because each refusal costs a pause.
 */
export class Throttle {
  readonly #recent: Sent[] = [];
  #count = 0;
  /** How many of the latest calls are examined for crowding. */
  #crowd = 8;
  #limit: Limit | undefined;
  #window = Number.POSITIVE_INFINITY;

  /** The gap to leave between calls. */
  get intervalMs(): number {
    if (!this.#limit) return 0;
    const { perSecond, successes } = this.#limit;
    const climb = Math.max(0, successes - patienceOf(this.#limit)) / Math.max(perSecond, MIN_SAMPLE);
    return 1000 / (perSecond * (HEADROOM + climb));
  }

  /** How many calls may be in flight. */
  get concurrency(): number {
    return Math.floor(this.#window);
  }

  sent(): Sent {
    if (this.#recent.length >= MAX_REMEMBERED) this.#recent.splice(0, MAX_REMEMBERED / 2);
    const call = { at: performance.now(), number: ++this.#count, refused: false };
    this.#recent.push(call);
    return call;
  }

  succeeded(call: Sent): void {
    if (!this.#limit) return;
    this.#window += 0.5;
    if (call.number <= this.#limit.setAfter) return;
    this.#limit.successes++;
    // The pace has outgrown anything that it could hold back.
    if (this.intervalMs < 0.2) this.#lift();
  }

  /** Takes note of a refusal, with `inFlight` other calls unanswered. Returns how long all calls should pause. */
  refused(call: Sent, inFlight: number, retryAfterMs: number): number {
    call.refused = true;
    const crowded = this.#isCrowded(call);
    if (!this.#limit && !crowded) return retryAfterMs;
    this.#limit ??= newLimit();
    const limit = this.#limit;
    const now = performance.now();

    if (now >= limit.spellEnds) {
      limit.futileSpells = !crowded && limit.successes < patienceOf(limit) ? limit.futileSpells + 1 : 0;
      if (limit.futileSpells >= MAX_FUTILE_SPELLS) {
        this.#crowd = Math.min(this.#crowd * 2, 32);
        this.#lift();
        return retryAfterMs;
      }
      limit.earlier = limit.spellEnds > 0 ? { ...limit, earlier: undefined } : undefined;
      limit.spellEnds = now + retryAfterMs + 1000;
    }

    // Calls that were under way at the last refusal only sharpen its measurement.
    if (call.number > limit.setAfter) {
      const anyAccepted = this.#recent.findLast((each) => !each.refused && each.number > limit.setAfter);
      limit.shutOut = anyAccepted ? 0 : limit.shutOut + 1;
      limit.setAfter = this.#count;
      limit.minWindow = Math.max(1, Math.min(this.#window, 2 * (inFlight + 1)) / 2);
    }
    // A server that accepts nothing at all says nothing of its rate.
    if (limit.shutOut === 0) this.#measure(limit, now);
    limit.successes = 0;
    this.#window = Math.max(limit.minWindow, inFlight);
    return Math.max(retryAfterMs, backoffMs(limit.shutOut + 1, { baseDelayMs: 100 }));
  }

  #isCrowded(call: Sent): boolean {
    const end = this.#recent.length - (this.#count - call.number);
    const latest = this.#recent.slice(Math.max(0, end - this.#crowd), Math.max(0, end));
    return latest.filter((each) => each.refused).length > this.#crowd / 2;
  }

  #measure(limit: Limit, now: number): void {
    let accepted = 0;
    let spanMs = 1000;
    for (const { at, refused } of this.#recent.toReversed()) {
      if (now - at >= 1000 && accepted >= MIN_SAMPLE) break;
      if (refused) continue;
      accepted++;
      spanMs = Math.max(spanMs, now - at);
    }
    limit.perSecond = accepted === 0 ? MIN_SAMPLE : (1000 * accepted) / spanMs;
    const { earlier } = limit;
    const agrees = earlier && Math.abs(limit.perSecond / earlier.perSecond - 1) < AGREEMENT;
    limit.confirmations = agrees ? earlier.confirmations + 1 : 0;
  }

  #lift(): void {
    this.#limit = undefined;
    this.#window = Number.POSITIVE_INFINITY;
  }
}

/** What is believed about the server's limit. A spell is a refusal and those that follow within a second. */
interface Limit {
  perSecond: number;
  confirmations: number;
  /** The belief at the end of the spell before. */
  earlier: Limit | undefined;
  /** The number of the last call sent before the latest refusal. */
  setAfter: number;
  successes: number;
  /** Pauses in a row after which no call was accepted. */
  shutOut: number;
  minWindow: number;
  spellEnds: number;
  futileSpells: number;
}

function newLimit(): Limit {
  const counts = { confirmations: 0, setAfter: 0, successes: 0, shutOut: 0, spellEnds: 0, futileSpells: 0 };
  return { ...counts, perSecond: MIN_SAMPLE, minWindow: 1, earlier: undefined };
}

/** In successes. */
function patienceOf({ confirmations, perSecond }: Limit): number {
  return (PATIENCE[Math.min(confirmations, PATIENCE.length - 1)] ?? 0) * Math.max(perSecond, MIN_SAMPLE);
}
