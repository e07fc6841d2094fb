import { ApplicationFailure } from '@temporalio/activity';
import type { Row } from '../src/core/item.js';
import { isRecord } from '../src/core/json.js';
import { findItem } from '../src/ledger/items.js';
import { findJob } from '../src/ledger/jobs.js';
import { currentTurn, findTurn, saveState, turnAt } from '../src/ledger/sessions.js';
import type { DueTurn, SessionAddress } from '../src/protocol/activities.js';
import { isSession, TOOLING } from '../src/task/definition.js';
import type { LoadedTask } from '../src/task/load.js';
import type { Runtime } from './runtime.js';

/** The turn that is open, or else the next in line, which begins with the state that the last one left. */
export async function nextTurn(runtime: Runtime, address: SessionAddress): Promise<DueTurn | null> {
  if (!isRecord(address) || typeof address.name !== 'string' || typeof address.sessionId !== 'string')
    throw misuse('The session workflow takes { name, sessionId }. client.session(name, id).send(text) starts it.');
  const { name } = address;
  const session = (await findTask(runtime, name))?.task;
  if (!session || !isSession(session)) throw misuse(`This worker has no session "${name}". Add it to "tasks".`);

  return runtime.ledger.write(async (db) => {
    const job = await findJob(db, { name });
    if (job && !job.spec.policy.session) throw misuse(`A batch job is named "${name}". Give the session another name.`);
    const current = await currentTurn(db, address);
    if (current) {
      const item = job && (await findItem(db, job.key, { id: current.itemId }));
      if (!item || item.status === 'pending' || item.status === 'in_review')
        return { number: current.number, itemId: current.itemId };
    }
    const next = await turnAt(db, address, (current?.number ?? 0) + 1);
    if (!next) return null;
    await saveState(db, next, current?.state ?? session[TOOLING].state);
    return { number: next.number, itemId: next.itemId };
  });
}

/** The row of a turn's item. It comes from the ledger, so that no text is too long for Temporal. */
export async function rowOfTurn({ ledger }: Runtime, name: string, itemId: string): Promise<Row> {
  const turn = await findTurn(ledger.read, name, itemId);
  if (!turn?.state) throw misuse(`"${name}" is a session. Send it turns with client.session(name, id).send(text).`);
  return { session: turn.sessionId, text: turn.text };
}

/** A worker that serves reviews has a session from the file that its job remembers, and may be given its next turn. */
export async function findTask({ tasks, ledger }: Runtime, name: string): Promise<LoadedTask | undefined> {
  const given = tasks.named(name);
  const job = given ? undefined : await findJob(ledger.read, { name });
  return job?.spec.policy.session ? { task: await tasks.current(job), path: job.taskPath } : given;
}

function misuse(message: string): ApplicationFailure {
  return ApplicationFailure.nonRetryable(message, 'UsageError');
}
