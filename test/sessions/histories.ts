import { writeFileSync } from 'node:fs';
import { historyToJSON } from '@temporalio/common/proto-utils';

export const historyFile = (workflow) => new URL(`histories/${workflow}.json`, import.meta.url);

/** With RECORD_HISTORIES=1, saves the histories of a turn and of its session for the replay test. */
export async function recordHistories(client, name, id) {
  if (!process.env.RECORD_HISTORIES) return;
  const { workflow } = await client.temporal();
  const { workflowId } = await client.show(name, id);
  for (const [kind, each] of Object.entries({ turn: workflowId, session: workflowId.replace(/\/turn\/\d+$/, '') })) {
    const handle = workflow.getHandle(each);
    await handle.result();
    const json = historyToJSON(await handle.fetchHistory());
    // Identities and sticky queues are named after the machine.
    const history = JSON.parse(json.replace(/"\d+@[^"]*"/g, '"worker"'));
    writeFileSync(historyFile(kind), `${JSON.stringify({ workflowId: each, history })}\n`);
  }
}
