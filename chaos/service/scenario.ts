import { join } from 'node:path';
import { type Client, connect } from '../../src/client/client.js';
import { packageRoot } from '../../src/engine/package-root.js';
import { openLedgerOf } from '../../src/jobs/backend.js';
import { certificatesOf } from '../../src/ledger/certificates/certificates.js';
import { readValueArrays } from '../../src/ledger/certificates/values.js';
import { findItems } from '../../src/ledger/items/items.js';
import { activeJobs } from '../../src/ledger/jobs/jobs.js';
import type { Db } from '../../src/ledger/tables.js';
import { isFitDue } from '../../src/review/risk/learning.js';
import { Looks } from '../looks.js';
import { KEY_PREFIX } from '../model.js';
import type { Rig, Running } from '../rig.js';
import type { Scenario } from '../scenario.js';
import { lostIn } from '../spend.js';
import { type Evidence, type ItemRecord, type JobRecord, violationsIn } from './checks.js';
import { documentMaker, kindOf } from './documents.js';
import { startProvider } from './provider.js';
import { TASK } from './truth.js';
import { roleOf, Users } from './users.js';

/** A call counts less for the cues than a decision, so that about half of the faults strike a certificate. */
const STEPS_A_CALL = 0.6;
const STEPS_A_SINGLE_ITEM = 6;

const taskFile = (name: string): string => join(packageRoot(), 'chaos', 'service', name);

/** Two `amends serve` with different versions of a task, and `amends review`, all used over HTTP. */
export async function startService(rig: Rig, seed: number): Promise<Scenario> {
  const provider = await startProvider(seed);
  const ledger = await openLedgerOf({ dataDir: rig.dataDir, ledgerUrl: rig.ledgerUrl, create: true });
  const users = new Users(rig.clients, seed, await documentMaker());
  const looks = new Looks();
  /** The codes and the jobs that the model has been asked about. */
  const asked = new Set<string>();
  let [callsSeen, steps] = [0, 0];

  /** The scans that this very process has taken, whose job is being asked about, and that the model has yet to get. */
  function scansAt({ life }: Running): string[] {
    return [...users.scans].flatMap(([code, { role, at }]) =>
      role === life.role && at > life.startedAt && asked.has(code.split('/')[0] as string) && !asked.has(code)
        ? code
        : [],
    );
  }

  return {
    task: taskFile('task.ts'),
    standing: {
      [roleOf('dollars')]: ['serve', taskFile('task.ts')],
      [roleOf('euros')]: ['serve', taskFile('changed-task.ts')],
      review: ['review'],
    },
    environment: (life) => ({ CHAOS_MODEL_URL: provider.url, OPENAI_COMPATIBLE_API_KEY: KEY_PREFIX + life }),

    async steps() {
      for (const { job, code } of provider.calls.slice(callsSeen)) {
        asked.add(job).add(code);
        if (job !== TASK || users.calm) steps += STEPS_A_CALL;
      }
      callsSeen = provider.calls.length;
      for (const process of rig.running) {
        for (const code of scansAt(process)) looks.see(code);
        if (process.requests.includes('upload')) looks.see(`upload ${users.uploads.length}`);
      }
      const all = steps + looks.steps + users.checkers.applied;
      // Single items keep pace with the rest, so that a fault finds some in flight and a recovery piles none up.
      while (!users.calm && users.itemIds.length < all / STEPS_A_SINGLE_ITEM) users.sendItem();
      return all;
    },

    async underWay(process) {
      if (!process.life.url) return [];
      const { spotChecks, refitDue } = await certifying(ledger.read);
      const isSpotCheck = spotChecks && process.requests.includes('blind check');
      return [scansAt(process).length > 0 && 'OCR', isSpotCheck && 'spot check', refitDue && 'refit'].filter(
        (work) => work !== false,
      );
    },

    calm() {
      users.calm = provider.troubles.calm = true;
    },

    async judge(aftermath) {
      const [{ calls }, { answered, read, checkers }] = [provider, users];
      const client = await connect({ dataDir: rig.dataDir, ledgerUrl: rig.ledgerUrl });
      const jobs: JobRecord[] = [];
      try {
        for (const sent of [...users.uploads, { job: TASK, ids: users.itemIds }])
          jobs.push({ ...(await client.report(sent.job)), ...sent, items: await readItems(client, sent.job) });
      } finally {
        await client.close();
      }
      const evidence: Evidence = {
        ...{ seed, calls, jobs, answered, read, sent: checkers.sent, lives: rig.lives },
        ...{ ...aftermath, recorded: await rig.recordedMarks() },
      };
      const tallies = {
        Jobs: jobs.map(({ certificate }) => certificate?.state ?? 'uncertified'),
        Singles: jobs.at(-1)?.items.map(({ status }) => status) ?? [],
        Documents: jobs.flatMap(({ ids }) => ids.flatMap((id) => kindOf(id) ?? [])),
        Calls: calls.map(({ outcome }) => outcome),
        Lost: Array.from(lostIn(calls), () => 'never recorded, and asked again'),
        Decisions: checkers.sent
          .flatMap(({ answers }) => answers)
          .map((answer) => (answer.repeated ? 'repeated' : answer.applied ? 'applied' : 'refused')),
      };
      return { evidence, violations: violationsIn(evidence), tallies };
    },

    async close() {
      await Promise.all([provider.close(), ledger.close()]);
    },
  };
}

/** Whether an open certificate has spot checks waiting, and whether one has a refit due, which every server begins. */
async function certifying(db: Db): Promise<{ spotChecks: boolean; refitDue: boolean }> {
  const found = { spotChecks: false, refitDue: false };
  for (const { key } of await activeJobs(db))
    for (const certificate of await certificatesOf(db, key)) {
      if (certificate.state !== 'open' || !certificate.plan) continue;
      const { seqs, released } = await readValueArrays(db, certificate);
      const items = await findItems(
        db,
        key,
        Array.from(released, (value) => seqs[value] ?? 0),
      );
      found.spotChecks ||= [...items.values()].some(({ status }) => status === 'in_review');
      found.refitDue ||= await isFitDue(db, certificate);
    }
  return found;
}

/** A job's items as a user's own program would read them. */
async function readItems(client: Client, job: string): Promise<ItemRecord[]> {
  const items: ItemRecord[] = [];
  for await (const { id, status, value, attempts, taskVersion, flags, issues } of client.results(job)) {
    const { decisions } = await client.show(job, id, { workflowIds: false });
    items.push({ id, status, value, attempts, taskVersion, flags, issues, decisions });
  }
  return items;
}
