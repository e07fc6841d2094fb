import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { connect } from '../src/client/client.js';
import { openLedgerOf } from '../src/jobs/backend.js';
import type { Evidence, ItemRecord } from './evidence.js';
import { KEY_PREFIX } from './provider.js';
import type { Rig } from './rig.js';
import { JOB, marksIn } from './scenario.js';

// These read the ledger only while the worker is down.

export async function recordedMarks({ dataDir, ledgerUrl }: Rig): Promise<string[]> {
  const ledger = await openLedgerOf({ dataDir, ledgerUrl, create: false });
  try {
    const rows = await ledger.read.selectFrom('calls').select('reply').execute();
    return rows.flatMap(({ reply }) => marksIn(reply));
  } finally {
    await ledger.close();
  }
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

export function filesWithKey({ dir }: Rig): string[] {
  return readdirSync(dir, { recursive: true, encoding: 'utf8' }).filter((name) => {
    const path = join(dir, name);
    return statSync(path).isFile() && readFileSync(path).includes(KEY_PREFIX);
  });
}
