import type { Context } from 'hono';
import { HTTPException } from 'hono/http-exception';
import type { z } from 'zod';
import { UsageError } from '../src/core/errors.js';
import { formatPath, type Path } from '../src/core/json.js';

const MAX_BODY_BYTES = 1024 * 1024;

export function queryOf<Query>(c: Context, schema: z.ZodType<Query>): Query {
  return parse(schema, c.req.query());
}

export async function bodyOf<Body>(c: Context, schema: z.ZodType<Body>): Promise<Body> {
  const text = await readBody(c);
  try {
    return parse(schema, JSON.parse(text));
  } catch (cause) {
    throw cause instanceof SyntaxError ? new UsageError('The body must be JSON.', { cause }) : cause;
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
