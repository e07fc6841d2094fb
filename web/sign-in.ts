import { createHash, timingSafeEqual } from 'node:crypto';
import type { Context, MiddlewareHandler } from 'hono';
import { HTTPException } from 'hono/http-exception';

/**
 * Lets a request in, and gives the reviewer's proved name, or null if it may act under any name.
 * It throws `NotSignedIn` to refuse.
 */
export type SignIn = (c: Context) => Promise<string | null>;

export class NotSignedIn extends HTTPException {
  constructor(
    readonly code: 'no_token' | 'wrong_token' | 'revoked' | 'signed_out',
    message: string,
  ) {
    super(401, { message });
  }
}

const PROVED_NAME = 'provedName';

export function requireSignIn(signIn: SignIn): MiddlewareHandler {
  return async (c, next) => {
    c.set(PROVED_NAME, await signIn(c));
    await next();
  };
}

/** It takes the place of any `by` that the request gives. */
export function provedName(c: Context): string | null {
  return c.get(PROVED_NAME) ?? null;
}

/** Signs in by the token of a review link. */
export function signInByToken(sharedToken: string): SignIn {
  const digest = (text: string): Buffer => createHash('sha256').update(text).digest();
  const shared = digest(sharedToken);
  return async (c) => {
    const token = /^Bearer +(\S+)$/i.exec(c.req.header('Authorization') ?? '')?.[1];
    if (token && timingSafeEqual(digest(token), shared)) return null;
    c.header('WWW-Authenticate', 'Bearer');
    if (!token)
      throw new NotSignedIn('no_token', 'Send the token of the review link as "Authorization: Bearer <token>".');
    throw new NotSignedIn('wrong_token', 'This server does not know the token. Ask for a new review link.');
  };
}
