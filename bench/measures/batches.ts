import { ok } from 'node:assert';
import { calcPrice } from '@pydantic/genai-prices';
import { connect } from '../../src/client/index.js';
import { type ServerCall, startModelServer } from '../../src/testing.js';
import { amends, dataDirOf } from '../harness/amends.js';
import { now } from '../harness/clock.js';
import { watchMemory } from '../harness/footprint.js';
import type { Measure } from '../harness/measure.js';
import { digits } from '../harness/report.js';
import { answerTo, CALLS_A_ROW, rowNumberIn } from '../harness/rows.js';
import { finish, withTrial } from '../harness/trial.js';

const MODEL = 'gpt-5-mini';
const LINES_A_BATCH = 50_000;
const OUTPUT_TOKENS = 12;

/** What does a large job cost by provider batch, and in how many batches? */
export const batches: Measure = {
  once: true,
  note: () =>
    `Batches go to a stand-in for OpenAI's API, which answers each at once. Prices are the table's for ${MODEL}, over the server's own log.`,
  async run(scope, quick) {
    const rows = quick ? 500 : 100_000;
    const server = await startModelServer({
      respond: (call) => ({
        value: answerTo(rowNumberIn(call.prompt), call.attempt),
        usage: { inputTokens: inputTokensOf(call), outputTokens: OUTPUT_TOKENS },
      }),
    });
    scope.defer(() => server.close());
    const logged = ({ prompt, attempt }: ServerCall) => ({ row: rowNumberIn(prompt), attempt, refused: false });
    const calls = async () => server.calls.map((call) => ({ ...logged(call), at: now(), answeredAt: now() }));

    return withTrial(scope, { rows, latencyMs: 0, model: { url: server.url, calls } }, async (trial) => {
      const flags = ['--model', `openai/${MODEL}`, '--delivery', 'batch', '--batch-poll', '2s'];
      const command = await amends(trial, { flags, env: { OPENAI_API_KEY: 'stand-in' } });
      const peak = watchMemory(trial, () => command.child.pid);
      const { startedAt, endedAt } = await finish(trial, command);

      const billedUsd = billOf(server.calls, ({ batch }) => batch !== undefined);
      const directUsd = billOf(server.calls, () => false);
      const client = await connect({ dataDir: dataDirOf(trial) });
      const { costUsd } = await client.status('bench').finally(() => client.close());
      ok(Math.abs((costUsd ?? 0) / billedUsd - 1) < 1e-3, `Amends reports $${costUsd}, and the bill is $${billedUsd}.`);
      // One call of the first round is direct.
      const rounds = [rows - 1, Math.round(rows * (CALLS_A_ROW - 1))];
      const needed = rounds.reduce((sum, lines) => sum + Math.ceil(lines / LINES_A_BATCH), 0);
      const about = `${digits(rows)} rows by batch`;
      return [
        {
          label: `Price against direct calls, ${about}`,
          value: billedUsd / directUsd,
          unit: '×',
          target: { atMost: 0.52 },
        },
        { label: `Batches, ${about}`, value: server.batches.length, unit: '', target: { atMost: needed } },
        { label: `Worker's peak memory, ${about}`, value: peak() / 2 ** 20, unit: 'MB', target: { under: 600 } },
        { label: `Whole command, ${about}`, value: (endedAt - startedAt) / 1000, unit: 's' },
      ];
    });
  },
};

function inputTokensOf({ messages }: ServerCall): number {
  return Math.ceil(messages.reduce((characters, { content }) => characters + content.length, 0) / 4);
}

function billOf(calls: ServerCall[], isBatched: (call: ServerCall) => boolean): number {
  const priceOf = (batched: boolean): number => {
    const chosen = calls.filter((call) => isBatched(call) === batched);
    const usage = {
      input_tokens: chosen.reduce((sum, call) => sum + inputTokensOf(call), 0),
      output_tokens: chosen.length * OUTPUT_TOKENS,
    };
    const priceContext = batched ? { processing: 'batch' } : undefined;
    return calcPrice(usage, MODEL, { providerId: 'openai', priceContext })?.total_price ?? Number.NaN;
  };
  return priceOf(true) + priceOf(false);
}
