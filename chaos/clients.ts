import { randomInt } from 'node:crypto';
import { setMaxListeners } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Rig } from './rig.js';

export const TOKEN = 'a-token-for-the-chaos-clients';
const RETRY_MS = 300;

export interface Request {
  /** Under `/api`. */
  path: string;
  /** JSON or a form, to be posted. */
  body?: object;
  /** The roles of the processes that it may go to. Default: any that serves HTTP. */
  to?: readonly string[];
  /** What a kill that strikes it is counted under. A request that changes nothing has none. */
  work?: string;
}

/** People and programs that use Amends over HTTP, as if through a load balancer. */
export class Clients {
  /** The status of each answer, or `none`. */
  readonly answers: string[] = [];
  readonly #stopping = new AbortController();
  #atWork = 0;
  #failure: unknown;

  constructor(private readonly rig: Pick<Rig, 'running' | 'note'>) {
    setMaxListeners(0, this.#stopping.signal);
  }

  /** The run is not over until this work is. */
  begin(work: Promise<unknown>): void {
    this.#atWork++;
    work
      .catch((error) => {
        if (!this.#stopping.signal.aborted) this.#failure ??= error;
      })
      .finally(() => this.#atWork--);
  }

  areDone(): boolean {
    return this.#atWork === 0 && !this.#failure;
  }

  throwIfFailed(): void {
    if (this.#failure) throw this.#failure;
  }

  stop(): void {
    this.#stopping.abort();
  }

  /** Rejects once the run is over, which ends every client's loop. */
  pause(ms = RETRY_MS): Promise<void> {
    return sleep(ms, undefined, { signal: this.#stopping.signal });
  }

  /** Sends the same request until a process lives long enough to answer it. */
  async send<T>(request: Request): Promise<T> {
    for (; ; await this.pause()) {
      const answer = await this.tryOnce<T>(request);
      if (answer !== undefined) return answer;
    }
  }

  /** Undefined unless it succeeds, or is a decision that is refused. */
  async tryOnce<T>({ path, body, to, work }: Request): Promise<T | undefined> {
    const servers = [...this.rig.running].filter(({ life }) => life.url && (to?.includes(life.role) ?? true));
    const server = servers[randomInt(servers.length || 1)];
    if (!server) return undefined;
    if (work) server.requests.push(work);
    try {
      const response = await fetch(`${server.life.url}/api/${path}`, {
        method: body ? 'POST' : 'GET',
        headers: { authorization: `Bearer ${TOKEN}` },
        body: body instanceof FormData ? body : body && JSON.stringify(body),
      });
      const answer = (await response.json()) as T & { refusal?: unknown };
      this.answers.push(String(response.status));
      if (response.ok || answer.refusal) return answer;
      this.rig.note(`${server.life.role} answered ${path} with ${response.status} ${JSON.stringify(answer)}`);
    } catch {
      // The process died under the request.
      this.answers.push('none');
    } finally {
      if (work) server.requests.splice(server.requests.indexOf(work), 1);
    }
    return undefined;
  }
}
