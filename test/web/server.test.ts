import { writeFileSync } from 'node:fs';
import { request } from 'node:http';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { describe, expect, it, onTestFinished } from 'vitest';
import { UsageError } from '../../src/core/errors.js';
import { scratch } from '../support/scratch.js';
import { PIXEL, useDesk } from './desk.js';
import { RIGHT, row } from './receipts.js';

const desk = useDesk();

/** Not `fetch`, which would tidy the path and refuse to set Host. A list as `body` is sent in chunks. */
function send(path, { body, headers, server = desk.server } = {}) {
  const token = new URL(server.url).searchParams.get('token');
  const options = { host: '127.0.0.1', port: server.port, path, method: body === undefined ? 'GET' : 'POST' };
  return new Promise((resolve, reject) => {
    const sent = request(
      { ...options, agent: false, headers: { authorization: `Bearer ${token}`, ...headers } },
      async (got) => {
        const raw = await text(got);
        const json = got.headers['content-type']?.includes('json') ? JSON.parse(raw) : undefined;
        resolve({ status: got.statusCode, headers: got.headers, raw, json });
      },
    ).on('error', reject);
    if (Array.isArray(body)) for (const chunk of body) sent.write(chunk);
    sent.end(Array.isArray(body) ? undefined : typeof body === 'object' ? JSON.stringify(body) : body);
  });
}

const statusOf = async (path, options) => (await send(path, options)).status;
const ids = ({ json }) => json.map(({ id }) => id);

describe('the API', () => {
  it('lists, claims, checks, decides and undoes', async () => {
    const job = await desk.run([row('a', 'total'), row('b', 'shop'), row('c', 'total'), row('d', 'right')]);
    const api = (path, body) => send(`/api/jobs/${job}${path}`, { body });

    expect((await api('')).json.counts).toMatchObject({ accepted: 1, in_review: 3 });
    expect((await api('/groups')).json).toMatchObject([
      { rule: 'linesAddUp', field: 'total', count: 2 },
      { rule: 'grounded', field: 'shop', count: 1 },
    ]);
    expect(ids(await api('/waiting?rule=linesAddUp&field=total'))).toEqual(['a', 'c']);
    expect(ids(await api('/waiting?after=a&limit=1'))).toEqual(['b']);

    const { revision, claim } = (await api('/next', { by: 'one' })).json;
    expect(claim.by).toBe('one');
    expect((await api('/next', { by: 'two' })).json.id).toBe('b');
    await api('/item/release?id=a', { by: 'one' });
    expect((await api('/item/claim?id=a', { by: 'two' })).json.claim.by).toBe('two');

    expect((await api('/item/check?id=a', { value: RIGHT })).json).toEqual({ fitsSchema: true, issues: [] });
    expect((await api('/item/check?id=a', { value: null })).json.fitsSchema).toBe(false);

    const approved = await api('/item/decide?id=a', { action: 'approve', by: 'one', revision, value: RIGHT });
    expect(approved).toMatchObject({ status: 200, json: { applied: true, status: 'approved' } });
    expect(await api('/item/decide?id=a', { action: 'reject', by: 'two', revision })).toMatchObject({
      status: 409,
      json: { applied: false, refusal: { code: 'stale', winner: { by: 'one' } } },
    });
    expect((await api('/item?id=a')).json.value).toEqual(RIGHT);

    const undone = await api('/item/undo?id=a', { by: 'one', revision: approved.json.revision });
    expect(undone.json).toMatchObject({ applied: true, status: 'in_review' });
    const group = { rule: 'linesAddUp', field: 'total' };
    expect((await api('/decide-group', { group, action: 'reject', by: 'two' })).json.applied).toBe(2);
  });

  it('reaches an item whatever its id', async () => {
    const odd = ['..', '.', 'a/b.pdf', '50% + #1?&id=x', '受領書 🧾'];
    const job = await desk.run(odd.map((id) => row(id, 'right')));
    for (const id of odd) expect((await send(`/api/jobs/${job}/item?id=${encodeURIComponent(id)}`)).json.id).toBe(id);
  });

  it('says what is wrong with a bad request', async () => {
    const job = await desk.run([row('a', 'total')]);
    for (const [path, body, error] of [
      ['/api/jobs/absent', undefined, /absent/],
      [`/api/jobs/${job}/item?id=absent`, undefined, /absent/],
      [`/api/jobs/${job}/item`, undefined, /^id:/],
      [`/api/jobs/${job}/waiting?limit=-1`, undefined, /^limit:/],
      [`/api/jobs/${job}/next`, '{', /must be JSON/],
      [`/api/jobs/${job}/next`, { by: ' ' }, /^by:/],
      [`/api/jobs/${job}/item/check?id=a`, {}, /^value:/],
      [`/api/jobs/${job}/item/decide?id=a`, { action: 'accept', by: 'one' }, /"action"/],
    ])
      expect(await send(path, { body })).toMatchObject({ status: 400, json: { error: expect.stringMatching(error) } });
  });

  it("serves an item's own file, and no other job's", async () => {
    const folder = scratch();
    writeFileSync(join(folder, 'scan.png'), PIXEL);
    const owner = await desk.run(folder);
    expect((await send(`/api/jobs/${owner}/item/file?id=scan.png`)).headers).toMatchObject({
      'content-type': 'image/png',
      'content-length': String(PIXEL.length),
    });

    const { file } = (await desk.client.show(owner, 'scan.png')).input;
    await expect(desk.run([{ ...row('a', 'right'), file }])).rejects.toThrow(UsageError);
    const other = await desk.run([row('scan.png', 'right')]);
    expect(await statusOf(`/api/jobs/${other}/item/file?id=scan.png`)).toBe(404);
  });
});

describe('the guards', () => {
  it('want the token on every API route, known or not', async () => {
    for (const path of ['/api', '/api/jobs', '/api/absent', '/api/jobs/x/item/file?id=1'])
      for (const authorization of ['', 'Bearer', 'Bearer wrong'])
        expect(await statusOf(path, { headers: { authorization } })).toBe(401);
    expect(await statusOf('/api/jobs/x/next', { body: {}, headers: { authorization: '' } })).toBe(401);
    expect(await statusOf('/api/absent')).toBe(404);
  });

  it('refuse another Host or Origin', async () => {
    const own = `http://127.0.0.1:${desk.server.port}`;
    expect(await statusOf('/api/jobs', { headers: { origin: own } })).toBe(200);
    expect(await statusOf('/api/jobs', { headers: { host: 'localhost:9', origin: 'http://localhost:9' } })).toBe(200);
    for (const path of ['/', '/api/jobs'])
      for (const headers of [{ host: 'other.test' }, { origin: 'http://127.0.0.1:1' }, { origin: 'null' }])
        expect(await statusOf(path, { headers })).toBe(403);
  });

  it('let in the public address', async () => {
    const server = await desk.serve({ publicUrl: 'https://review.test/team', token: 'a+b' });
    onTestFinished(server.close);
    expect(server.url).toBe('https://review.test/team/?token=a%2Bb');
    const headers = { host: 'review.test', origin: 'https://review.test' };
    expect(await statusOf('/api/jobs', { server, headers })).toBe(200);
    expect(await statusOf('/api/jobs', { headers })).toBe(403);
  });

  it('limit a body, whether or not it gives its length', async () => {
    const path = `/api/jobs/${await desk.run([row('a', 'right')])}/next`;
    expect(await statusOf(path, { body: '{', headers: { 'content-length': 2 ** 20 + 1 } })).toBe(413);
    expect(await statusOf(path, { body: [' '.repeat(2 ** 20), '{}'] })).toBe(413);
    expect(await send(path, { body: ['{"by":', '"one"}'] })).toMatchObject({ status: 200, json: null });
  });

  it('serve the page under a strict policy, and nothing from outside its folder', async () => {
    const { status, headers } = await send('/', { headers: { authorization: '' } });
    expect(status).toBe(200);
    expect(headers['content-security-policy']).toMatch(/^default-src 'none'; script-src 'self';/);
    expect(headers['content-security-policy']).not.toContain('unsafe');
    for (const path of ['/../package.json', '/%2e%2e/package.json', '/..%2fpackage.json', '/..%5cpackage.json'])
      expect(await statusOf(path)).toBeOneOf([400, 404]);
  });

  it('explain a setting that cannot work', async () => {
    for (const [options, message] of [
      [{ port: desk.server.port }, /is in use/],
      [{ port: 70_000 }, /"port" option/],
      [{ publicUrl: 'review.test' }, /https:/],
      [{ token: '' }, /token/],
    ]) {
      const error = await desk.serve(options).catch((thrown) => thrown);
      expect(error).toBeInstanceOf(UsageError);
      expect(error.message).toMatch(message);
    }
  });
});
