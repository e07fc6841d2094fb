// A loop with a limit on concurrency. Nothing survives a crash.
import pLimit from 'p-limit';
import { callModel, concurrency, labelRow, readRows, writeResults } from './work.mjs';

writeResults(await pLimit(concurrency).map(readRows(), (row) => labelRow(row, callModel)));
