// Run `npm start` first, so that items wait. Then: npx jiti examples/review-in-app/main.ts
import { randomUUID } from 'node:crypto';
import { serve } from '@hono/node-server';
import { start } from 'amends/worker';
import { createApp } from './app.js';

const worker = await start({ serve: 'reviews' });
const password = randomUUID().slice(0, 8);
const { fetch } = createApp(worker, { password, cookieSecret: randomUUID() });

// The worker shares this process, and its providers need the real Request and Response.
const server = serve({ fetch, hostname: '127.0.0.1', port: 0, overrideGlobalObjects: false }, ({ port }) =>
  console.log(`Sign in at http://127.0.0.1:${port}/ with any name and the password ${password}`),
);
process.once('SIGINT', () => server.close(() => void worker.close()));
