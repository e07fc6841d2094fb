import { certificatesOf, type StoredCertificate } from '../../ledger/certificates/certificates.js';
import type { Job } from '../../ledger/jobs/jobs.js';
import type { Ledger } from '../../ledger/ledger.js';
import type { Db } from '../../ledger/tables.js';
import { Learner, workDone } from './learner.js';

/** The risks are fitted again once the work done has changed by this share. */
const WORTH_A_FIT = 0.02;
/** A model that has had nothing to learn for this long gives its memory back. */
const IDLE_MS = 30 * 60_000;

/** Keeps the risks of one job's open certificates up with the opinions. Steps take the latest risks, and never wait. */
export class Learning {
  #learners: Learner[] = [];
  #fittedAt = 0;

  /** Fits whatever is behind. It returns early once `signal` is aborted. */
  async catchUp(ledger: Ledger, job: Job, signal?: AbortSignal): Promise<void> {
    const open = (await certificatesOf(ledger.read, job.key)).filter(({ state, plan }) => state === 'open' && plan);
    const isIdle = Date.now() - this.#fittedAt > IDLE_MS;
    this.#learners = this.#learners.filter((learner) => !isIdle && open.some((each) => learner.serves(each)));
    try {
      for (const certificate of open) await this.#refit(ledger, job, certificate, signal);
    } catch (error) {
      if (!signal?.aborted) throw error;
    }
  }

  async #refit(ledger: Ledger, job: Job, certificate: StoredCertificate, signal?: AbortSignal): Promise<void> {
    if (!(await isFitDue(ledger.read, certificate))) return;
    const learner =
      this.#learners.find((each) => each.serves(certificate)) ??
      (await Learner.of(ledger.read, job, certificate, { withEmbeddings: true, signal }));
    this.#learners = [...new Set(this.#learners).add(learner)];
    const fitted = await learner.fit(ledger.read);
    await ledger.write((db) => learner.save(db, fitted), job.key);
    this.#fittedAt = Date.now();
  }
}

export async function isFitDue(db: Db, certificate: StoredCertificate): Promise<boolean> {
  const { learnedFrom } = certificate.summary;
  if (learnedFrom === undefined) return true;
  return Math.abs((await workDone(db, certificate)) - learnedFrom) > WORTH_A_FIT * learnedFrom;
}
