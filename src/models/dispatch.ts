import { ProviderFault } from '../core/fault.js';
import { backoffMs } from '../resilience/backoff.js';
import type { BreakerOptions, ReportHealth } from '../resilience/breaker.js';
import { Limiter, type Permit } from '../resilience/limiter.js';
import { onAbort, sleep } from '../resilience/wait.js';
import { Gate, isFormRefusal, type Tries } from './dispatch-gate.js';

export interface Protection {
  /** Calls in flight, over all models. */
  concurrency: number;
  /** For each model. */
  requestsPerMinute?: number;
  /** For each model. */
  tokensPerMinute?: number;
  circuitBreaker?: BreakerOptions;
  /** The job pauses after this long with no success. Default: ten minutes. */
  maxOutageMs?: number;
}

export interface DispatcherOptions extends Protection {
  /**
   * Books `costMs` on the named pace and resolves to the ms to wait. Default: in memory. The ledger supplies
   * one, so that configured limits hold across jobs and workers.
   */
  book?(key: string, costMs: number): Promise<number>;
  /** Given a line for the progress display when provider trouble begins, and undefined when it ends. */
  onTrouble?(message: string | undefined): void;
}

export interface Route {
  id: string;
  /** The server's host and port. Models of one name on different servers have separate rate limits. */
  address?: string;
  /** The provider caches a prompt only once it has answered it, so the first call goes alone. */
  warmsCache?: boolean;
}

/** Makes one call. If it has to wait first, `isHeld` says whether the model has since been put on hold. */
export type Send<R, T> = (route: R, isHeld: () => boolean) => Promise<T>;

export interface DispatchOptions {
  /** What the call counts against `tokensPerMinute`. */
  tokens?: number;
  /** Ends the waiting, never a call in flight. */
  signal?: AbortSignal;
}

const DEFAULT_MAX_OUTAGE_MS = 600_000;
const CACHE_WARM_UP_MS = 10_000;
/** Longer waits are left to the breaker and the limiter, which end them for all requests together. */
const RESEND_BACKOFF = { baseDelayMs: 200, maxDelayMs: 5000 };
/** The faults that fewer or slower calls would avoid. */
const TOO_MANY_CALLS = ['rate_limit', 'cache_full'];
/** Ends a wait because another route may now be the better one. */
const RECONSIDER = Symbol('reconsider');

/** One `dispatch` under way. */
interface Request<R extends Route = Route> {
  readonly routes: readonly R[];
  readonly tokens: number | undefined;
  readonly startedAt: number;
  readonly tries: Map<Gate, Tries>;
  failures: number;
  /** Interrupts its wait for a route or a permit. */
  waiting: AbortController | undefined;
  /** Aborted with the reason why it must not be sent again. */
  readonly stop: AbortController;
}

/** Stands between a job's items and its models, so that trouble with a provider is met once for all of them. */
export class Dispatcher {
  readonly #options: DispatcherOptions;
  readonly #slots: Limiter;
  readonly #gates = new Map<string, Gate>();
  readonly #requests = new Set<Request>();
  #trouble: { gate: Gate; message: string } | undefined;

  constructor(options: DispatcherOptions) {
    this.#options = options;
    this.#slots = new Limiter({ concurrency: options.concurrency });
  }

  /**
   * Sends through the first of `routes` that is not out. Waits and resends after a transient `ProviderFault`, and
   * rethrows any other error at once. A fault of the job's scope, such as `outage` after `maxOutageMs`, also
   * rejects every request that is waiting; later ones start afresh.
   */
  async dispatch<R extends Route, T>(
    routes: readonly R[],
    send: Send<R, T>,
    { tokens, signal }: DispatchOptions = {},
  ): Promise<T> {
    if (routes.length === 0) throw new TypeError('A request needs at least one route.');
    signal?.throwIfAborted();
    const request: Request<R> = {
      routes,
      tokens,
      startedAt: performance.now(),
      tries: new Map(),
      failures: 0,
      waiting: undefined,
      stop: new AbortController(),
    };
    const stopListening = onAbort(signal, () => stop(request, signal?.reason));
    this.#requests.add(request);
    try {
      for (;;) {
        const admission = await this.#admit(request);
        const sent = admission && (await this.#send(request, admission, send));
        if (sent) return sent.reply;
      }
    } catch (error) {
      const isNews = error !== request.stop.signal.reason;
      if (isNews && error instanceof ProviderFault && error.scope === 'job') this.#stopAll(error);
      throw error;
    } finally {
      this.#requests.delete(request);
      stopListening();
    }
  }

  /** Waits for leave to send. Gives nothing when the choice of route must be made again. */
  async #admit<R extends Route>(request: Request<R>): Promise<Admission<R> | undefined> {
    request.stop.signal.throwIfAborted();
    const patienceMs = this.#patienceMs(request);
    const route = request.routes.find((each) => this.#gate(each).outForMs === 0);
    const gate = route && this.#gate(route);
    // A probe is claimed before it queues, or every waiting request would queue, and book its pace, for that one call.
    const probe = gate?.breaker.state === 'half_open' ? gate.breaker.enter() : undefined;
    request.waiting = new AbortController();
    const { signal } = request.waiting;
    let permit: Permit | undefined;
    try {
      if (!route || !gate) {
        await sleep(Math.min(patienceMs, ...request.routes.map((each) => this.#gate(each).outForMs)), signal);
        return undefined;
      }
      permit = await gate.limiter.acquire({ tokens: request.tokens, resend: request.failures > 0, signal });
      return { route, gate, probe, permit, slot: await this.#slots.acquire({ signal }) };
    } catch (error) {
      permit?.release();
      probe?.('unknown');
      if (error === RECONSIDER) return undefined;
      if (gate && probe) this.#reconsider(gate);
      throw error;
    } finally {
      request.waiting = undefined;
    }
  }

  /** Makes one call. Gives nothing when the request is to be sent again. */
  async #send<R extends Route, T>(
    request: Request<R>,
    { route, gate, probe, permit, slot }: Admission<R>,
    send: Send<R, T>,
  ): Promise<{ reply: T } | undefined> {
    const report = probe ?? gate.breaker.enter();
    const isProbe = gate.breaker.state !== 'closed';
    if (!report || request.stop.signal.aborted || gate.limiter.heldMs > 0) {
      report?.('unknown');
      permit.release();
      slot.release();
      if (report && isProbe) this.#reconsider(gate);
      return undefined;
    }
    const tries = request.tries.get(gate) ?? { latest: 0, lastFailed: undefined, strikes: 0 };
    gate.sending(tries);
    let fault: ProviderFault;
    try {
      const reply = await send(route, () => gate.limiter.heldMs > 0 || (!isProbe && gate.breaker.state !== 'closed'));
      gate.succeeded(tries);
      report('up');
      permit.succeeded();
      return { reply };
    } catch (error) {
      const transient = error instanceof ProviderFault && error.scope === 'transient' ? error : undefined;
      const refused = transient !== undefined && TOO_MANY_CALLS.includes(transient.code);
      report(transient && !refused && !isFormRefusal(transient) ? 'down' : 'unknown');
      if (transient?.retryAfterMs) gate.limiter.hold(transient.retryAfterMs);
      if (refused) permit.refused(transient.retryAfterMs);
      else permit.release();
      if (!(error instanceof ProviderFault)) throw error;
      fault = gate.failed(error, tries);
      if (fault.scope === 'job') this.#stopAll(fault);
      if (fault.scope !== 'transient') throw fault;
    } finally {
      slot.release();
      if (isProbe || gate.outForMs > 0) this.#reconsider(gate);
      // Requests that queued for a fallback would otherwise never look back at the model that it stands in for.
      const preferred = request.routes.slice(0, request.routes.indexOf(route)).map((each) => this.#gate(each));
      for (const each of preferred) if (each.awaitsProbe) this.#reconsider(each);
      this.#reportTrouble(gate, request);
    }
    request.tries.set(gate, tries);
    if (isFormRefusal(fault)) return undefined;
    request.failures++;
    // To the back of the line, so that a request which can never succeed is not always the breaker's probe.
    this.#requests.delete(request);
    this.#requests.add(request);
    const delayMs = fault.retryAfterMs || gate.outForMs > 0 ? 0 : backoffMs(request.failures, RESEND_BACKOFF);
    if (delayMs > 0) await sleep(Math.min(delayMs, this.#patienceMs(request)), request.stop.signal);
    return undefined;
  }

  /** How much longer this request may wait for any of its routes to succeed. Throws when that time is up. */
  #patienceMs({ routes, startedAt }: Request): number {
    const { maxOutageMs = DEFAULT_MAX_OUTAGE_MS } = this.#options;
    const gates = routes.map((route) => this.#gate(route));
    const now = performance.now();
    const leftOf = ({ failing }: Gate): number => Math.max(failing?.since ?? now, startedAt) + maxOutageMs - now;
    const [first] = gates;
    if (first?.failing && gates.every((gate) => gate.failing && leftOf(gate) <= gate.askedWaitMs)) {
      const { fault } = first.failing;
      const what =
        leftOf(first) > 0
          ? `asks for a wait of ${seconds(first.askedWaitMs)}`
          : `has given no answer for ${seconds(maxOutageMs)}`;
      throw new ProviderFault(`${first.id} ${what}: ${fault.message}`, { scope: 'job', code: 'outage', cause: fault });
    }
    return Math.max(1, ...gates.map(leftOf));
  }

  #gate({ id, address, warmsCache }: Route): Gate {
    let gate = this.#gates.get(id);
    if (gate) return gate;
    const { concurrency, requestsPerMinute, tokensPerMinute, circuitBreaker, book } = this.#options;
    // `openai/x` and `openai-chat/x` are one model to the server.
    const model = address ? address + id.slice(id.indexOf('/')) : id;
    const limits = {
      concurrency,
      requestsPerMinute,
      tokensPerMinute,
      firstAloneMs: warmsCache ? CACHE_WARM_UP_MS : 0,
      book: book && ((pace: string, costMs: number) => book(`${pace}:${model}`, costMs)),
    };
    gate = new Gate(id, limits, circuitBreaker);
    this.#gates.set(id, gate);
    return gate;
  }

  #reconsider(gate: Gate): void {
    for (const { routes, waiting } of this.#requests)
      if (routes.some(({ id }) => id === gate.id)) waiting?.abort(RECONSIDER);
  }

  #stopAll(fault: ProviderFault): void {
    for (const request of this.#requests) stop(request, fault);
    this.#gates.clear();
    this.#setTrouble(undefined);
  }

  #reportTrouble(gate: Gate, { routes }: Request): void {
    if (this.#gates.get(gate.id) !== gate) return;
    const { trouble } = gate;
    if (trouble) {
      const fallback = routes.find((route) => this.#gate(route).outForMs === 0);
      const remedy = fallback && fallback.id !== gate.id ? `using ${fallback.id}` : 'waiting';
      this.#setTrouble({ gate, message: `${trouble}; ${remedy}` });
    } else if (this.#trouble?.gate === gate && !gate.failing) this.#setTrouble(undefined);
  }

  #setTrouble(trouble: { gate: Gate; message: string } | undefined): void {
    const changed = trouble?.message !== this.#trouble?.message;
    this.#trouble = trouble;
    if (changed) this.#options.onTrouble?.(trouble?.message);
  }
}

interface Admission<R> {
  route: R;
  gate: Gate;
  /** Set if the call is to test a model whose circuit is half open. */
  probe: ReportHealth | undefined;
  /** From the model's own limiter. */
  permit: Permit;
  /** From the limit over all models. */
  slot: Permit;
}

function stop(request: Request, reason: unknown): void {
  request.stop.abort(reason);
  request.waiting?.abort(reason);
}

function seconds(ms: number): string {
  return ms < 120_000 ? `${Math.ceil(ms / 1000)} s` : `${Math.round(ms / 60_000)} min`;
}
