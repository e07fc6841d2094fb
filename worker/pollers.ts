import { setTimeout as sleep } from 'node:timers/promises';
import { DefaultLogger, makeTelemetryFilterString, NativeConnection, Runtime, Worker } from '@temporalio/worker';
import type { Listener } from '../activities/events.js';
import { type Backend, unreachable } from '../src/client/backend.js';
import { messageOf } from '../src/core/text.js';
import type { Engine } from '../src/engine/engine.js';
import type { Activities } from '../src/protocol/activities.js';
import { workflowBundle } from './bundle.js';

/** As long as a client waits for its connection. */
const CONNECT_MS = 10_000;

/**
 * The SDK cuts workflow code off after 5 s by the clock, which a frozen process passes in its sleep, and Node can
 * abort over the cut. No user's code runs in this sandbox. The SDK reads the option, but leaves it out of its type.
 */
const NO_SANDBOX_TIMEOUT = { isolateExecutionTimeout: 2 ** 32 - 1 };

interface Poller {
  worker: Worker;
  stopped: Promise<void>;
}

/** A Temporal worker for each task queue that this process serves, over one connection. */
export class Pollers {
  readonly #pollers = new Map<string, Promise<Poller>>();
  #connection: Promise<NativeConnection> | undefined;

  constructor(
    private readonly backend: Backend,
    private readonly options: { activities: Activities; emit: Listener },
  ) {}

  async poll(taskQueue: string): Promise<void> {
    let poller = this.#pollers.get(taskQueue);
    if (!poller) {
      poller = this.#start(taskQueue);
      this.#pollers.set(taskQueue, poller);
      const forget = (): boolean => this.#pollers.delete(taskQueue);
      poller.then(({ stopped }) => stopped).then(forget, forget);
    }
    await poller;
  }

  /** Resolves when the queue is no longer polled, whether that was asked for or the poller broke down. */
  async untilStopped(taskQueue: string): Promise<void> {
    await (await this.#pollers.get(taskQueue))?.stopped;
  }

  /** Takes no more tasks from the queue, and resolves when those in hand are answered. */
  async stop(taskQueue: string): Promise<void> {
    const poller = await this.#pollers.get(taskQueue)?.catch(() => undefined);
    if (poller?.worker.getState() === 'RUNNING') poller.worker.shutdown();
    await poller?.stopped;
  }

  async stopAll(): Promise<void> {
    await Promise.all([...this.#pollers.keys()].map((taskQueue) => this.stop(taskQueue)));
  }

  async close(): Promise<void> {
    await this.stopAll();
    await (await this.#connection?.catch(() => undefined))?.close();
  }

  async #start(taskQueue: string): Promise<Poller> {
    const { activities, emit } = this.options;
    const engine = await this.backend.engine();
    installRuntime(emit);
    this.#connection ??= connect(engine).catch((error) => {
      this.#connection = undefined;
      throw unreachable(engine.connection.address, error);
    });
    const worker = await Worker.create({
      connection: await this.#connection,
      namespace: engine.namespace,
      taskQueue,
      activities,
      workflowBundle: await workflowBundle(),
      dataConverter: this.backend.dataConverter,
      // Waiting items are idle and replay in a moment, so caching them all would only cost memory.
      maxCachedWorkflows: 100,
      maxConcurrentWorkflowTaskExecutions: 40,
      // An activity mostly waits. What limits calls is the job's concurrency.
      maxConcurrentActivityTaskExecutions: 2000,
      // An eager activity skips the trip through the server, but so stays on this worker when others could share it.
      maxEagerActivityReservationsPerWorkflowTask: this.backend.ledger.kind === 'sqlite' ? 200 : 0,
      // How long a workflow's next task waits for a worker that has died.
      stickyQueueScheduleToStartTimeout: '2 seconds',
      maxHeartbeatThrottleInterval: '4 seconds',
      // Activities that wait on the model answer for what they have. The calls themselves go on.
      shutdownGraceTime: 0,
      ...NO_SANDBOX_TIMEOUT,
    });
    const stopped = worker
      .run()
      .catch((error) => emit({ type: 'warning', message: `Polling ${taskQueue} stopped: ${messageOf(error)}` }));
    return { worker, stopped };
  }
}

/** The embedded engine may be in the middle of a restart, and this kind of connection does not wait for it. */
async function connect({ kind, connection }: Engine): Promise<NativeConnection> {
  for (const deadline = Date.now() + CONNECT_MS; ; await sleep(100)) {
    try {
      return await NativeConnection.connect(connection);
    } catch (error) {
      if (kind !== 'embedded' || Date.now() > deadline) throw error;
    }
  }
}

let installed = false;

/** Temporal's runtime is one for the process. An application that has set up its own keeps it. */
function installRuntime(emit: Listener): void {
  if (installed) return;
  installed = true;
  const level = process.env.AMENDS_DEBUG ? 'WARN' : 'ERROR';
  try {
    Runtime.install({
      shutdownSignals: [],
      logger: new DefaultLogger(level, ({ message, meta }) =>
        emit({ type: 'warning', message: `Temporal: ${message}${meta?.error ? `: ${messageOf(meta.error)}` : ''}` }),
      ),
      telemetryOptions: {
        logging: { filter: makeTelemetryFilterString({ core: level, other: 'ERROR' }), forward: {} },
      },
    });
  } catch (error) {
    if ((error as Error).name !== 'IllegalStateError') throw error;
  }
}
