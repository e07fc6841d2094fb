// DBOS Transact: a workflow for each row, named by its id so that a rerun resumes, and a step for each call.
// The limit is held in the process, because a DBOS queue refills its slots only when it next polls.
import { DBOS } from '@dbos-inc/dbos-sdk';
import pLimit from 'p-limit';
import { callModel, concurrency, labelRow, readRows, storeUrl, writeResults } from './work.mjs';

const label = DBOS.registerWorkflow(
  (row) => labelRow(row, (messages) => DBOS.runStep(() => callModel(messages), { name: 'ask', retriesAllowed: true })),
  { name: 'label' },
);

DBOS.setConfig({ name: 'bench', systemDatabaseUrl: storeUrl, logLevel: 'warn' });
await DBOS.launch();
writeResults(
  await pLimit(concurrency).map(readRows(), (row) => DBOS.withNextWorkflowID(`row-${row.id}`, () => label(row))),
);
await DBOS.shutdown();
