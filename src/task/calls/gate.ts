import { ProviderFault } from '../../core/fault.js';
import { NotNow } from '../../core/not-now.js';
import type { Reply } from '../../core/reply.js';
import {
  type CallLimits,
  Dispatcher,
  type DispatcherOptions,
  type ModelWatch,
} from '../../models/dispatch/dispatcher.js';
import type { Model, ModelOptions } from '../../models/model.js';
import type { ModelTask, Task } from '../definition.js';
import { unsentVerdict } from '../judge-reply.js';
import { callLimitsOf, resolveRoutes } from '../model-task.js';
import { inheritSettings } from '../settings.js';
import { reusedReply } from './cache.js';
import type { BatchableCall, Call, CallStore } from './store.js';
import { WaitingLine } from './waiting-line.js';

/** One way to get a call's reply. */
export interface Route {
  id: string;
  address?: string;
  simulated?: boolean;
  warmsCache?: boolean;
  /** Runs when the call's turn comes, so that a call which waits holds no file in memory. */
  prepare(): Promise<{ worstCaseUsd(): number; send(): Promise<Reply> }>;
}

export interface RoutedCall extends Call, Partial<Pick<BatchableCall, 'batch'>> {
  /** The task whose limits apply. */
  task: Task;
  /** The model to ask, then its stand-ins. */
  routes: Route[];
  /** For the limit on tokens a minute. */
  tokens?: number;
}

/** Every call of a job passes here, or in process every call of a task: it is paced, claimed, sent and recorded. */
export class Gate {
  readonly #settled = new WeakMap<Task, Task>();
  readonly #models = new WeakMap<Task, Promise<Model[][]>>();
  readonly #dispatchers = new Map<string, Dispatcher>();
  readonly #lines = new Map<string, WaitingLine>();
  /** The users' functions that have let a transient fault through. */
  readonly #troubled = new Set<string>();

  constructor(
    readonly task: Task,
    private readonly hooks: Pick<DispatcherOptions, 'book' | 'onTrouble'> & Pick<ModelOptions, 'onWarning'> = {},
  ) {}

  /** A task as it runs here, under the budget and limits of the gate's own. */
  settingsOf<T extends Task>(task: T): T {
    if (!this.#settled.has(task)) this.#settled.set(task, inheritSettings(task, this.task));
    return this.#settled.get(task) as T;
  }

  /** For each of a task's models, that model and its stand-ins. */
  modelsOf(task: ModelTask): Promise<Model[][]> {
    const models =
      this.#models.get(task) ??
      resolveRoutes(this.settingsOf(task), { onWarning: this.hooks.onWarning }).catch((error) => {
        // A missing key may have been set by the next time.
        this.#models.delete(task);
        throw new NotNow('blocked', error);
      });
    this.#models.set(task, models);
    return models;
  }

  /** Makes a call once among all workers, waits out transient faults, and returns the recorded reply. */
  async call(store: CallStore, call: RoutedCall): Promise<Reply> {
    const reused = call.cacheKey && (await reuse(store, call));
    if (reused) return reused;
    const { batch } = call;
    const direct = (): Promise<Reply> => this.#callDirectly(store, call);
    return batch && store.viaBatch ? store.viaBatch({ ...call, batch }, direct) : direct();
  }

  async #callDirectly(store: CallStore, call: RoutedCall): Promise<Reply> {
    const dispatcher = this.#dispatcher(call.pool, callLimitsOf(this.settingsOf(call.task)));
    const send = (route: Route, watch: ModelWatch) => this.#send(store, call, route, watch);
    for (;;) {
      try {
        return await (await dispatcher.dispatch(call.routes, send, { tokens: call.tokens, signal: store.signal }))
          .recorded;
      } catch (error) {
        if (error instanceof ProviderFault) {
          if (error.scope !== 'item') throw new NotNow('blocked', error);
          return store.record(call, { kind: 'none', judgement: unsentVerdict(error), spendsAttempt: false });
        }
        if (!(error instanceof NotNow && error.reason === 'taken')) throw error;
      }
      const reply = (await store.awaitReply(call.key)) ?? (await reuse(store, call));
      if (reply) return reply;
    }
  }

  /** Runs a user's function, and again after each transient fault. From its first fault on, it is paced like a model. */
  async waitOut<T>(id: string, run: () => Promise<T>, signal: AbortSignal | undefined): Promise<T> {
    const failed: Promise<T>[] = [];
    if (!this.#troubled.has(id)) {
      const first = run();
      try {
        return await first;
      } catch (error) {
        if (!(error instanceof ProviderFault && error.scope === 'transient')) throw error;
      }
      this.#troubled.add(id);
      failed.push(first);
    }
    const { concurrency, circuitBreaker, maxOutageMs } = callLimitsOf(this.task);
    const dispatcher = this.#dispatcher(id, { concurrency, circuitBreaker, maxOutageMs });
    return dispatcher.dispatch([{ id }], () => failed.pop() ?? run(), { signal });
  }

  /** The reply is wrapped, because the next call need not wait for it to be written, and so is claimed in the same commit. */
  async #send(
    store: CallStore,
    call: RoutedCall,
    route: Route,
    { isProbe, isHeld, onLoss }: ModelWatch,
  ): Promise<{ recorded: Promise<Reply> }> {
    const { worstCaseUsd, send } = await route.prepare();
    const line = this.#lines.get(call.pool) ?? new WaitingLine();
    this.#lines.set(call.pool, line);
    await line.enter(async () => {
      store.signal?.throwIfAborted();
      // The model was put on hold while the call waited, so it goes back to the dispatcher.
      if (isHeld()) throw new NotNow('taken');
      return store.claim(call, worstCaseUsd, isProbe);
    }, store.signal);

    const sending = {
      model: route.id,
      address: route.address,
      simulated: route.simulated === true,
      startedAt: Date.now(),
    };
    try {
      return { recorded: store.record(call, await send(), sending) };
    } catch (error) {
      const loss = await store.release(call, error, sending);
      if (loss) onLoss(loss);
      throw error;
    } finally {
      line.wakeNext();
    }
  }

  /** Tasks with the same limits share a dispatcher, and so what it has learned of each model. */
  #dispatcher(pool: string, limits: CallLimits): Dispatcher {
    const key = JSON.stringify([pool, limits]);
    const dispatcher = this.#dispatchers.get(key) ?? new Dispatcher({ ...limits, ...this.hooks });
    this.#dispatchers.set(key, dispatcher);
    return dispatcher;
  }
}

/** Records the reply to an identical request as this call's own, if there is one or one is on its way. */
async function reuse(store: CallStore, call: Call): Promise<Reply | undefined> {
  const cached = call.cacheKey === undefined ? undefined : await store.awaitCached(call.cacheKey);
  return cached && store.record(call, reusedReply(cached));
}
