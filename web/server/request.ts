import type { Context } from 'hono';
import { HTTPException } from 'hono/http-exception';
import type { z } from 'zod';
import { UsageError } from '../../src/core/errors.js';
import { parseExactJson } from '../../src/core/exact-json.js';
import { formatPath, isRecord, type Path } from '../../src/core/json.js';
import { provedName } from './sign-in.js';

const MAX_BODY_BYTES = 1024 * 1024;

export function queryOf<Query>(c: Context, schema: z.ZodType<Query>): Query {
  return parse(schema, c.req.query());
}

/** Where the reviewer's name is proved, it is the body's `by`, whatever was sent. */
export async function bodyOf<Body>(c: Context, schema: z.ZodType<Body>): Promise<Body> {
  const text = await readBody(c);
  try {
    const body = parseExactJson(text, { roundFractions: true });
    const by = provedName(c);
    return parse(schema, by !== null && isRecord(body) ? { ...body, by } : body);
  } catch (cause) {
    throw cause instanceof SyntaxError ? new UsageError(`The body must be JSON. ${cause.message}.`, { cause }) : cause;
  }
}

/** Hono's own limit fails on a chunked body unless its adapter may replace the global Request. */
async function readBody(c: Context): Promise<string> {
  const requireRoom = (bytes: number): void => {
    if (bytes > MAX_BODY_BYTES) throw new HTTPException(413, { message: 'The body is over the limit of 1 MiB.' });
  };
  requireRoom(Number(c.req.header('Content-Length')));
  const chunks: Uint8Array[] = [];
  let bytes = 0;
  // Cancelling the stream would cut the connection before the refusal is sent.
  for await (const chunk of c.req.raw.body?.values({ preventCancel: true }) ?? []) {
    bytes += chunk.length;
    requireRoom(bytes);
    chunks.push(chunk);
  }
  return Buffer.concat(chunks).toString();
}

function parse<Value>(schema: z.ZodType<Value>, sent: unknown): Value {
  const result = schema.safeParse(sent);
  if (result.success) return result.data;
  const problems = result.error.issues.map(({ path, message }) => `${formatPath(path as Path) || 'body'}: ${message}`);
  throw new UsageError(`${problems.join('; ')}.`);
}
