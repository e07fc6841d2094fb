// Preloaded into the commands that tests start. They all load the same packages, so the first keeps V8's bytecode for
// the rest. From version 22, Node does this itself, given NODE_COMPILE_CACHE.
const { hash, randomUUID } = require('node:crypto');
const { existsSync, readFileSync, renameSync, writeFileSync } = require('node:fs');
const Module = require('node:module');
const { dirname, join } = require('node:path');
const { Script } = require('node:vm');

const folder = process.env.TEST_CODE_CACHE;
const compile = Module.prototype._compile;
const toKeep = new Map();

function compileCached(source, filename, format) {
  // A script that is compiled here has no `import()`. The Babel in jiti, which is the largest of all, never calls it.
  const isScript = filename.endsWith('babel.cjs') || !/\bimport\(|^(import|export) |^#!/m.test(source);
  if (format === 'module' || !isScript || !filename.includes('node_modules'))
    return compile.call(this, source, filename, format);
  const path = join(folder, hash('sha1', filename));
  const cachedData = existsSync(path) ? readFileSync(path) : undefined;
  const script = new Script(Module.wrap(source), { filename, cachedData });
  if (!cachedData) toKeep.set(path, script);
  const resolve = (...args) => Module.createRequire(filename).resolve(...args);
  const load = Object.assign((id) => this.require(id), { resolve, cache: require.cache, main: require.main });
  return script.runInThisContext().call(this.exports, this.exports, load, this, filename, dirname(filename));
}

/** At the end, since by then the bytecode includes each function that has run. */
function keep() {
  for (const [path, script] of toKeep) {
    const draft = `${path}.${randomUUID()}`;
    try {
      writeFileSync(draft, script.createCachedData());
      renameSync(draft, path);
    } catch {
      // Some tests keep a command from writing.
    }
  }
}

if (folder) {
  Module.prototype._compile = compileCached;
  process.on('exit', keep);
}
