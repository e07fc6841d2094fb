// Builds dist: the code and its types, the workflow bundle and the review page.
//
// The source is ESM, but dist is CommonJS, which both kinds of project can load on every Node that we support.
// Everything is built aside and then moved in file by file, so a running command never finds dist incomplete.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import * as fs from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join, relative } from 'node:path';
import { fileURLToPath } from 'node:url';

const root = fileURLToPath(new URL('..', import.meta.url));
const dist = join(root, 'dist');
const STAGING = '.build-';
const COMMONJS = '{ "type": "commonjs" }\n';

/** The compiler takes the module format from the nearest package.json, so it works on a copy under another one. */
async function compile(staging, out) {
  const { include } = JSON.parse(fs.readFileSync(join(root, 'tsconfig.json'), 'utf8'));
  for (const name of [...include, 'tsconfig.json', 'tsconfig.build.json']) {
    if (fs.existsSync(join(root, name))) fs.cpSync(join(root, name), join(staging, name), { recursive: true });
  }
  for (const folder of [staging, out]) fs.writeFileSync(join(folder, 'package.json'), COMMONJS);
  const tsc = join(dirname(createRequire(import.meta.url).resolve('typescript/package.json')), 'lib', 'tsc.js');
  const args = [tsc, '--project', 'tsconfig.build.json', '--outDir', out];
  const [code] = await once(spawn(process.execPath, args, { cwd: staging, stdio: ['ignore', 2, 2] }), 'exit');
  if (code !== 0) throw new Error('The source does not compile.');
  if (fs.existsSync(join(out, 'cli', 'main.js'))) fs.chmodSync(join(out, 'cli', 'main.js'), 0o755);
}

async function bundleWorkflows(out) {
  const workflowsPath = join(root, 'workflows', 'index.ts');
  if (!fs.existsSync(workflowsPath)) return;
  const { bundleWorkflowCode, DefaultLogger } = await import('@temporalio/worker');
  const { code } = await bundleWorkflowCode({
    workflowsPath,
    logger: new DefaultLogger('WARN'),
    // The worker parses the source map at every start. Stack traces need its positions but not its copy of the source.
    webpackConfigHook: (config) => ({
      ...config,
      context: root,
      devtool: 'inline-nosources-source-map',
      output: { ...config.output, pathinfo: false, devtoolModuleFilenameTemplate: 'amends/[resource-path]' },
    }),
  });
  fs.writeFileSync(join(out, 'workflow-bundle.js'), code);
}

async function buildPage(out) {
  const configFile = join(root, 'web', 'page', 'vite.config.ts');
  if (!fs.existsSync(configFile)) return;
  const { build } = await import('vite');
  await build({
    configFile,
    root: dirname(configFile),
    logLevel: 'warn',
    build: { outDir: join(out, 'page'), emptyOutDir: true },
  });
}

function filesIn(folder) {
  return fs
    .readdirSync(folder, { withFileTypes: true })
    .filter((entry) => !entry.name.startsWith(STAGING))
    .flatMap((entry) => (entry.isDirectory() ? filesIn(join(folder, entry.name)) : join(folder, entry.name)));
}

function publish(out) {
  const stale = new Set(filesIn(dist));
  for (const file of filesIn(out)) {
    const target = join(dist, relative(out, file));
    fs.mkdirSync(dirname(target), { recursive: true });
    fs.renameSync(file, target);
    stale.delete(target);
  }
  for (const file of stale) fs.rmSync(file, { force: true });
}

fs.mkdirSync(dist, { recursive: true });
const staging = fs.mkdtempSync(join(dist, STAGING));
try {
  const out = join(staging, 'out');
  fs.mkdirSync(out);
  const steps = await Promise.allSettled([compile(staging, out), bundleWorkflows(out), buildPage(out)]);
  const failures = steps.filter((step) => step.status === 'rejected');
  for (const { reason } of failures) console.error(reason);
  if (failures.length === 0) publish(out);
  else process.exitCode = 1;
} finally {
  fs.rmSync(staging, { recursive: true, force: true });
}
