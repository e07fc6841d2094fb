import { appendFileSync } from 'node:fs';
import { join } from 'node:path';
import { EXIT } from '../../cli/exit-codes.js';
import { packageRoot } from '../../src/engine/package-root.js';
import { KEY_PREFIX } from '../model.js';
import type { Rig } from '../rig.js';
import type { Scenario } from '../scenario.js';
import { violationsIn } from './checks/index.js';
import { lostIn } from './checks/spend.js';
import type { Evidence } from './evidence.js';
import { readJob, readProgress } from './inspect.js';
import { startProvider } from './provider.js';
import { Reviewers } from './reviewers.js';

/** Small, so that a run meets its budget again and again. */
const BUDGET_STEP_USD = 2;
/** How many rows that nobody has asked about each start finds. */
const ROWS_AHEAD = 60;

const taskFile = (name: string): string => join(packageRoot(), 'chaos', 'reviews', name);

/**
 * One job under `run --wait`, whose input and budget keep growing while reviewers decide its items, there and under
 * `amends review`. A worker with another version of the task stands by, and must neither ask nor judge.
 */
export async function startReviews(rig: Rig, seed: number): Promise<Scenario> {
  const task = taskFile('task.ts');
  let budgetUsd = BUDGET_STEP_USD;
  const provider = await startProvider(seed, () => budgetUsd);
  const reviewers = new Reviewers(rig.clients, seed);
  const inputIds: string[] = [];
  let calm = false;

  function addRows(): void {
    const asked = new Set(provider.calls.map(({ id }) => id)).size;
    while (inputIds.length < asked + ROWS_AHEAD) {
      const id = String(inputIds.length + 1);
      inputIds.push(id);
      appendFileSync(join(rig.dir, 'rows.jsonl'), `${JSON.stringify({ id })}\n`);
    }
  }

  return {
    task,
    standing: { review: ['review'], 'other version': ['worker', taskFile('lax-task.ts')] },
    environment: (life) => ({
      CHAOS_MODEL_URL: provider.url,
      // The key shows in the server's log which process called.
      OPENAI_COMPATIBLE_API_KEY: KEY_PREFIX + life,
    }),

    async next(last) {
      if (last?.exit?.code === EXIT.paused) budgetUsd += BUDGET_STEP_USD;
      if (!calm) addRows();
      // An undo may reopen an item as the command ends, so it is run until it leaves nothing.
      else if (last?.exit?.code === EXIT.done && (await readProgress(rig)).state === 'done') return undefined;
      return ['run', task, 'rows.jsonl', '--wait', '--budget', String(budgetUsd)];
    },

    steps: async () => provider.calls.length + reviewers.applied,

    calm() {
      calm = provider.troubles.calm = true;
      reviewers.calm();
    },

    async judge({ freezes, seenRecorded }) {
      await reviewers.stop();
      const [{ calls }, { sent }, { lives }] = [provider, reviewers, rig];
      const job = await readJob(rig);
      const evidence: Evidence = {
        seed,
        inputIds,
        calls,
        lives,
        freezes,
        sent,
        seenRecorded,
        ...job,
      };
      const answers = sent.flatMap((decision) => decision.answers);
      const tallies = {
        Items: job.items.map(({ status }) => status),
        Calls: calls.map(({ outcome }) => outcome),
        Lost: Array.from(lostIn(calls), () => 'never recorded, and asked again'),
        Decisions: answers.map((answer) => (answer.repeated ? 'repeated' : answer.applied ? 'applied' : 'refused')),
        Applied: job.items.flatMap(({ decisions }) =>
          decisions.filter(({ applied }) => applied).map(({ action }) => action),
        ),
      };
      return { evidence, violations: violationsIn(evidence), tallies };
    },

    async close() {
      await Promise.all([reviewers.stop(), provider.close()]);
    },
  };
}
