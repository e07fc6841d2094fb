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
const HEADROOM = 0.97;
/** Two measurements this close to each other have found the same limit. */
const AGREEMENT = 0.35;
/** Seconds' worth of successes before trying a higher rate, by how often the limit has been confirmed. */
const SECONDS_BEFORE_CLIMB = [2, 30, 60];
/** Scattered refusals that go on although the rate has fallen to this share are not about the rate. */
const FUTILE_SLOWDOWN = 0.65;
/**
 * More than `refused` refusals `among` the latest calls suggest a limit; fewer do if each costs a wait.
 * A false alarm retires the first sign.
 */
const SIGNS_OF_A_LIMIT = [
  { refused: 7, among: 150, ifAskedToWait: 1 },
  { refused: 4, among: 8 },
  { refused: 9, among: 16 },
  { refused: 20, among: 32 },
];
/** How long a full window may let no call go before it is widened. */
const STALL_MS = 2000;
/** The pause after refusals that come close together and name none. It grows while the server accepts nothing. */
const PAUSE = { baseDelayMs: 100, maxDelayMs: 1500 };

/**
 * Learns a rate limit that nobody configured, from the calls that a server refuses.
 *
 * A few stray refusals change nothing. Once they crowd together or keep coming, the rate drops to just under what the server
 * has been accepting, and later climbs until it is refused again. It climbs soon after a first measurement,
 * which may be a fluke, and seldom once measurements agree, because each refusal costs a pause.
 */
export class Throttle {
  readonly #recent: Sent[] = [];
  #count = 0;
  #signs = SIGNS_OF_A_LIMIT;
  #limit: Limit | undefined;
  /** How many calls may be in flight. */
  #window = Number.POSITIVE_INFINITY;
  #admittedAt = 0;

  /** The gap to leave between calls. */
  get intervalMs(): number {
    if (!this.#limit) return 0;
    const { perSecond, successes } = this.#limit;
    const beyond = Math.max(0, successes - successesBeforeClimb(this.#limit)) / oneSecondOf(this.#limit);
    // Slowly at first, to overshoot a real limit by little; then fast, to leave a false one behind.
    return 1000 / (perSecond * (HEADROOM + beyond ** 2 / 6));
  }

  /**
   * The time from which another call may join those in flight. A full window widens when nothing has been sent for a
   * while, or else a few slow calls would hold back all the others long after the refusals had ended.
   */
  roomAt(inFlight: number): number {
    return inFlight < Math.floor(this.#window) ? 0 : this.#admittedAt + STALL_MS;
  }

  /** Takes note that a call joins those in flight. */
  admitted(inFlight: number): void {
    this.#admittedAt = performance.now();
    if (inFlight >= Math.floor(this.#window)) this.#window = inFlight + 1 + Math.floor(inFlight / 2);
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
    const now = performance.now();
    const isNewBurst = this.#limit
      ? now >= this.#limit.burstEnds
      : this.#signs.some(
          ({ refused, among, ifAskedToWait = refused }) =>
            this.#refusedAmong(among, call) > (retryAfterMs > 0 ? ifAskedToWait : refused),
        );
    if (isNewBurst) this.#beginBurst(call, retryAfterMs);
    const limit = this.#limit;
    if (!limit) return retryAfterMs;

    // Calls that were under way at the last refusal only sharpen its measurement.
    if (call.number > limit.setAfter) {
      const anyAccepted = this.#recent.findLast((each) => !each.refused && each.number > limit.setAfter);
      limit.fruitlessPauses = anyAccepted ? 0 : limit.fruitlessPauses + 1;
      limit.setAfter = this.#count;
      limit.minWindow = Math.max(1, Math.min(this.#window / 2, inFlight + 1));
    }
    // A server that accepts nothing at all says nothing of its rate.
    if (limit.fruitlessPauses === 0) updateRate(limit, this.#acceptedPerSecond(now));
    else limit.scatteredSince = 0;
    limit.successes = 0;
    this.#window = Math.max(limit.minWindow, inFlight);
    return Math.max(retryAfterMs, this.#refusedAmong(4, call) > 1 ? backoffMs(limit.fruitlessPauses + 1, PAUSE) : 0);
  }

  #beginBurst(call: Sent, retryAfterMs: number): void {
    const last = this.#limit;
    const hadClimbed = last !== undefined && last.successes >= successesBeforeClimb(last);
    const scattered = last && !hadClimbed && this.#refusedAmong(8, call) <= 4;
    if (scattered && last.perSecond < FUTILE_SLOWDOWN * last.scatteredSince) {
      if (this.#signs.length > 1) this.#signs = this.#signs.slice(1);
      this.#lift();
      return;
    }
    // A first measurement is of the opening rush of calls, which may have caught two of the server's windows.
    const cut = hadClimbed || retryAfterMs === 0 ? Number.POSITIVE_INFINITY : last?.earlier ? 0.9 : 0.62;
    this.#limit = {
      ...(last ?? UNKNOWN_LIMIT),
      earlier: last && { perSecond: last.perSecond, confirmations: last.confirmations, cut },
      burstEnds: performance.now() + retryAfterMs + 1000,
      scatteredSince: scattered ? Math.max(last.scatteredSince, last.perSecond) : 0,
    };
  }

  /** Counts in the order of sending, because refusals come back sooner than answers. */
  #refusedAmong(calls: number, last: Sent): number {
    const end = this.#recent.length - (this.#count - last.number);
    const latest = this.#recent.slice(Math.max(0, end - calls), Math.max(0, end));
    return latest.filter((each) => each.refused).length;
  }

  #acceptedPerSecond(now: number): number {
    let accepted = 0;
    let spanMs = 1000;
    for (const { at, refused } of this.#recent.toReversed()) {
      if (now - at >= 1000 && accepted >= MIN_SAMPLE) break;
      if (refused) continue;
      accepted++;
      spanMs = Math.max(spanMs, now - at);
    }
    return accepted === 0 ? UNKNOWN_LIMIT.perSecond : (1000 * accepted) / spanMs;
  }

  #lift(): void {
    this.#limit = undefined;
    this.#window = Number.POSITIVE_INFINITY;
  }
}

/** What has been measured of the server's limit. A burst is a refusal and those that follow within a second. */
interface Limit {
  perSecond: number;
  confirmations: number;
  /** The rate before this burst, and the share of that rate which the new one may reach. */
  earlier?: { perSecond: number; confirmations: number; cut: number } | undefined;
  /** The number of the last call sent before the latest refusal. */
  setAfter: number;
  /** Since the latest refusal. */
  successes: number;
  /** Pauses in a row after which no call was accepted. */
  fruitlessPauses: number;
  minWindow: number;
  burstEnds: number;
  /** The rate at which the present run of scattered refusals began, or 0. */
  scatteredSince: number;
}

const UNKNOWN_LIMIT: Readonly<Limit> = {
  perSecond: 10,
  confirmations: 0,
  setAfter: 0,
  successes: 0,
  fruitlessPauses: 0,
  minWindow: 1,
  burstEnds: 0,
  scatteredSince: 0,
};

/** A measurement includes the overshoot that drew the refusal, so of two that agree the lower is nearer the truth. */
function updateRate(limit: Limit, measured: number): void {
  const { earlier } = limit;
  const perSecond = earlier ? Math.min(measured, earlier.perSecond * earlier.cut) : measured;
  const agrees = earlier && Math.abs(perSecond / earlier.perSecond - 1) < AGREEMENT;
  limit.confirmations = agrees ? earlier.confirmations + 1 : 0;
  limit.perSecond = agrees ? Math.min(perSecond, Math.max(earlier.perSecond, 0.85 * perSecond)) : perSecond;
}

/** How many successes make a second's worth. A slow rate needs a few to show anything. */
function oneSecondOf({ perSecond }: Limit): number {
  return Math.max(perSecond, 3);
}

/** In successes. */
function successesBeforeClimb(limit: Limit): number {
  return (
    (SECONDS_BEFORE_CLIMB[Math.min(limit.confirmations, SECONDS_BEFORE_CLIMB.length - 1)] ?? 0) * oneSecondOf(limit)
  );
}
