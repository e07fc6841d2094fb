import { serveStatic } from '@hono/node-server/serve-static';
import { Hono } from 'hono';
import { HTTPException } from 'hono/http-exception';
import { UsageError } from '../src/core/errors.js';
import { type Backend, createApi } from './api.js';
import { type Addresses, requireOwnAddress, requireToken, strictHeaders } from './guards.js';

export interface AppOptions extends Backend {
  pageDir: string;
  token: string;
  addresses: Addresses;
}

/** The page holds no data and is open to all. Everything under `/api` needs the token. */
export function createApp(options: AppOptions): Hono {
  return new Hono()
    .use(strictHeaders(), requireOwnAddress(options.addresses))
    .use('/api/*', requireToken(options.token))
    .route('/api', createApi(options))
    .get('*', serveStatic({ root: options.pageDir }))
    .notFound((c) => c.json({ error: `There is no ${c.req.method} ${c.req.path}.` }, 404))
    .onError((error, c) => {
      const status = error instanceof HTTPException ? error.status : error instanceof UsageError ? 400 : 500;
      return c.json({ error: error.message }, status);
    });
}
