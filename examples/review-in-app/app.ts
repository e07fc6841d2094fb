// An application with a sign-in of its own, which mounts the review page at /review.

import { reviewHandler } from 'amends/web';
import type { Worker } from 'amends/worker';
import { type Context, Hono } from 'hono';
import { getSignedCookie, setSignedCookie } from 'hono/cookie';
import { html } from 'hono/html';

const SIGN_IN_FORM = html`<!doctype html>
<title>Sign in</title>
<form method="post">
  <label>Name <input name="name" required></label>
  <label>Password <input name="password" type="password" required></label>
  <button>Sign in</button>
</form>`;

/** One password for everyone stands in for your real accounts. */
export function createApp(
  worker: Worker,
  { password, cookieSecret }: { password: string; cookieSecret: string },
): Hono {
  const userOf = async (c: Context): Promise<string | null> => (await getSignedCookie(c, cookieSecret, 'user')) || null;
  const review = reviewHandler(worker, { path: '/review', reviewer: (_request, c: Context) => userOf(c) });

  return new Hono()
    .get('/', (c) => c.html(SIGN_IN_FORM))
    .post('/', async (c) => {
      const form = await c.req.parseBody();
      if (form.password !== password) return c.html(SIGN_IN_FORM, 401);
      await setSignedCookie(c, 'user', String(form.name), cookieSecret, { httpOnly: true, sameSite: 'Lax' });
      return c.redirect('/review');
    })
    .all('/review/*', async (c) => ((await userOf(c)) ? review(c.req.raw, c) : c.redirect('/')));
}
