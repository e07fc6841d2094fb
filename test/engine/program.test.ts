import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { delimiter, dirname, join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { UsageError } from '../../src/core/errors.js';
import { ensureTemporal, findTemporal } from '../../src/engine/engine.js';
import { scratch } from '../support/scratch.js';

function script(path, body = 'echo temporal version') {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, `#!/bin/sh\n${body}\n`, { mode: 0o755 });
  return path;
}

/** A machine with an empty cache, and only the tools that unpacking needs on its PATH. */
function machine() {
  const [bin, cache] = [scratch(), join(scratch(), 'cache')];
  for (const tool of ['tar', 'gzip', 'mkdir', 'cp']) {
    symlinkSync(execFileSync('sh', ['-c', `command -v ${tool}`], { encoding: 'utf8' }).trim(), join(bin, tool));
  }
  return { bin, cache, env: { PATH: bin, AMENDS_CACHE_DIR: cache } };
}

function archiveOf(body) {
  const folder = dirname(script(join(scratch(), 'temporal'), body));
  return execFileSync('tar', ['-czf', '-', '-C', folder, 'temporal']);
}

/** Serves `archive` behind a redirect, as the official download does. */
async function downloadSite(archive, status = 200) {
  const site = { downloads: 0, url: '' };
  const server = createServer((request, response) => {
    if (request.url === '/latest') return response.writeHead(302, { location: '/archive' }).end();
    site.downloads++;
    response.writeHead(status).end(archive);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  site.url = `http://127.0.0.1:${server.address().port}/latest`;
  return site;
}

// The stand-ins for programs are shell scripts.
describe.skipIf(process.platform === 'win32')('the temporal program', () => {
  test('is found by setting, then PATH, then the cache', async () => {
    const { bin, cache, env } = machine();
    expect(await findTemporal({ env })).toBeUndefined();
    const cached = script(join(cache, 'temporal'));
    expect(await findTemporal({ env })).toBe(cached);

    const decoy = scratch();
    mkdirSync(join(decoy, 'temporal'));
    const onPath = script(join(bin, 'temporal'));
    expect(await findTemporal({ env: { ...env, PATH: decoy + delimiter + bin } })).toBe(onPath);

    const chosen = script(join(scratch(), 'mine'));
    expect(await findTemporal({ env: { ...env, AMENDS_TEMPORAL_PATH: chosen } })).toBe(chosen);
    await expect(findTemporal({ env: { ...env, AMENDS_TEMPORAL_PATH: decoy } })).rejects.toThrow(/is not a program/);
  });

  test('comes from conda-forge alone when there is a conda client', async () => {
    const { bin, cache, env } = machine();
    const site = await downloadSite(archiveOf());
    const packaged = script(join(scratch(), 'temporal'), 'echo from conda');
    script(join(bin, 'mamba'), `echo "$@" > ${bin}/args; mkdir -p "$5/bin"; cp ${packaged} "$5/bin"`);
    expect(await ensureTemporal({ env, downloadUrl: site.url })).toBe(join(cache, 'temporal'));
    expect(readFileSync(join(cache, 'temporal'), 'utf8')).toContain('from conda');
    expect(readFileSync(join(bin, 'args'), 'utf8')).toContain('--override-channels -c conda-forge temporalio-cli');
    expect(site.downloads).toBe(0);
  });

  test('is downloaded once when commands race, and clears what a killed install left', async () => {
    const { cache, env } = machine();
    script(join(cache, 'installing-killed', 'temporal'));
    const site = await downloadSite(archiveOf('echo downloaded'));
    const paths = await Promise.all([1, 2, 3].map(() => ensureTemporal({ env, downloadUrl: site.url })));
    expect(paths.map((path) => String(execFileSync(path)))).toEqual(Array(3).fill('downloaded\n'));
    expect(site.downloads).toBe(1);
    expect(readdirSync(cache).sort()).toEqual(['install.lock', 'temporal']);
  });

  test.for([
    ['is refused', () => downloadSite('', 503), /HTTP 503/],
    ['is cut short', () => downloadSite(archiveOf().subarray(0, 60)), /tar/],
    ['does not run', () => downloadSite(archiveOf('echo wrong system >&2; exit 1')), /wrong system/],
  ])('is not installed when the download %s, and the error says what to do', async ([, serve, reason]) => {
    const { bin, cache, env } = machine();
    script(join(bin, 'conda'), 'echo no network >&2; exit 1');
    const error = await ensureTemporal({ env, downloadUrl: (await serve()).url }).catch((thrown) => thrown);
    expect(error).toBeInstanceOf(UsageError);
    expect(error.message).toMatch(reason);
    expect(error.message).toMatch(/conda-forge \(conda\): no network.*AMENDS_TEMPORAL_PATH/s);
    expect(readdirSync(cache)).toEqual(['install.lock']);
  });
});
