import { createHash } from 'node:crypto';
import type { SentPrompt } from '../core/conversation.js';
import type { CallKey } from './claims.js';
import type { ItemKey } from './items.js';
import { type Db, decode, encode } from './tables.js';

/** Instructions are the same for most calls of a job, so each text is stored once. */
export async function savePrompts(db: Db, calls: readonly (CallKey & { prompt?: SentPrompt })[]): Promise<void> {
  const sent = calls.flatMap(({ job, seq, key, prompt }) => (prompt ? [{ job, seq, key, ...prompt }] : []));
  const job = sent[0]?.job;
  if (job === undefined) return;
  const texts = [...new Set(sent.map(({ instructions }) => instructions))];
  const hashes = new Map(texts.map((text) => [text, createHash('sha256').update(encode(text)).digest('base64url')]));
  await db
    .insertInto('instructions')
    .values(Array.from(hashes, ([text, hash]) => ({ job, hash, content: encode(text) })))
    .onConflict((conflict) => conflict.doNothing())
    .execute();
  const rows = sent.map(({ instructions, messages, ...call }) => ({
    ...call,
    instructions: hashes.get(instructions) as string,
    messages: encode(messages),
  }));
  await db.insertInto('prompts').values(rows).execute();
}

/** By the key of the call. */
export async function promptsOf(db: Db, { job, seq }: ItemKey): Promise<Map<string, SentPrompt>> {
  const rows = await db
    .selectFrom('prompts')
    .innerJoin('instructions', (join) =>
      join.onRef('instructions.job', '=', 'prompts.job').onRef('hash', '=', 'prompts.instructions'),
    )
    .select(['key', 'content', 'messages'])
    .where('prompts.job', '=', job)
    .where('seq', '=', seq)
    .execute();
  return new Map(rows.map((row) => [row.key, { instructions: decode(row.content), messages: decode(row.messages) }]));
}
