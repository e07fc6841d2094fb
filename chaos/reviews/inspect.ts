import { connect } from '../../src/client/client.js';
import { marksIn } from '../model.js';
import type { Rig } from '../rig.js';
import type { Evidence, ItemRecord } from './evidence.js';
import { JOB } from './truth.js';

export async function readProgress({ dataDir, ledgerUrl }: Rig): Promise<Evidence['progress']> {
  const client = await connect({ dataDir, ledgerUrl });
  return client.progress(JOB).finally(() => client.close());
}

/** The job as a user's own program would read it. */
export async function readJob({ dataDir, ledgerUrl }: Rig): Promise<Pick<Evidence, 'progress' | 'items'>> {
  const client = await connect({ dataDir, ledgerUrl });
  try {
    const items: ItemRecord[] = [];
    for await (const { id, status, value, decidedBy } of client.results(JOB)) {
      const { revision, decisions, history: attempts } = await client.show(JOB, id, { workflowIds: false });
      const history = attempts.map(({ round, attempt, reply, at }) => ({
        round,
        attempt,
        mark: marksIn(reply)[0],
        at: Date.parse(at),
      }));
      items.push({ id, status, value, decidedBy, revision, decisions, history });
    }
    return { progress: await client.progress(JOB), items };
  } finally {
    await client.close();
  }
}
