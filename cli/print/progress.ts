import type { Client } from '../../src/client/client.js';
import { dollars } from '../../src/core/text.js';
import type { JobProgress } from '../../src/core/views.js';
import { describeWait } from './batches.js';
import { duration, figure, note, showProgress } from './output.js';

/** Where standard error is a file or a pipe, a new line this often. */
const LOG_EVERY_MS = 5000;
const PACE_WINDOW_MS = 60_000;

/** The line that says how a job is getting on. */
export class ProgressLine {
  readonly #samples: { at: number; pending: number }[] = [];
  #latest: JobProgress | undefined;
  #trouble: string | undefined;
  #loggedAt = 0;
  #late: NodeJS.Timeout | undefined;

  /** Shows the job's progress until it stops or `signal` aborts. A ledger that is away only leaves the line as it was. */
  async follow(client: Client, job: string, signal: AbortSignal, { pilot = false } = {}): Promise<void> {
    try {
      for await (const progress of client.follow(job, { signal })) {
        this.#latest = progress;
        if (!pilot) this.#samples.push({ at: Date.now(), pending: progress.counts.pending });
        while (Date.now() - (this.#samples[1]?.at ?? Date.now()) > PACE_WINDOW_MS) this.#samples.shift();
        if (progress.state === 'open') this.#show();
      }
    } catch {
      if (!signal.aborted) setTimeout(() => void this.follow(client, job, signal, { pilot }), 1000).unref();
    }
  }

  setTrouble(message: string | undefined): void {
    if (message && !this.#trouble) this.#loggedAt = 0;
    this.#trouble = message;
    this.#show();
  }

  #show(): void {
    if (!this.#latest) return;
    const { total, counts, costUsd, batches } = this.#latest;
    const parts = [
      `${figure(total - counts.pending)}/${figure(total)}`,
      this.#trouble,
      `${figure(counts.accepted + counts.approved)} accepted`,
      counts.in_review > 0 && `${figure(counts.in_review)} for review`,
      counts.failed > 0 && `${figure(counts.failed)} failed`,
      costUsd && dollars(costUsd),
      batches.length > 0 ? describeWait(batches) : !this.#trouble && this.#timeLeft(),
    ];
    this.#write(parts.filter(Boolean).join(' · '));
  }

  #write(line: string): void {
    clearTimeout(this.#late);
    const waitMs = this.#loggedAt + LOG_EVERY_MS - Date.now();
    if (process.stderr.isTTY) showProgress(line);
    else if (waitMs <= 0) {
      this.#loggedAt = Date.now();
      note(line);
    } else if (this.#trouble) {
      // Trouble may be the last news for minutes, so it is put off and not dropped.
      this.#late = setTimeout(() => this.#latest?.state === 'open' && this.#show(), waitMs).unref();
    }
  }

  #timeLeft(): string | undefined {
    const [first, last] = [this.#samples[1], this.#samples.at(-1)];
    // One item sets no pace. It may be the direct call that goes before a provider batch.
    if (!first || !last || first.pending - last.pending < 2) return undefined;
    return `${duration((last.pending * (last.at - first.at)) / (first.pending - last.pending) / 1000)} left`;
  }
}
