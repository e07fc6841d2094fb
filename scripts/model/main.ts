// Usage: npm run model -- [flags]. The flags for Amends go to stdout, and all else to stderr.
import { Command, Option } from 'commander';
import { positive } from '../../cli/flags/parsers.js';
import { messageOf } from '../../src/core/text.js';
import { ensureProgram } from './programs.js';
import { SERVERS, type ServeOptions, type ServerName } from './servers.js';
import { ensureGguf, MODELS, type ModelSize } from './weights.js';

interface Flags extends ServeOptions {
  server: ServerName;
  size: ModelSize;
  fetchOnly?: boolean;
}

async function main({ server, size, fetchOnly, ...options }: Flags): Promise<void> {
  // Exiting ends the server, which a signal's default action would leave running.
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, () => process.exit(130));
  const gguf = await ensureGguf(size);
  await ensureProgram(server);
  if (fetchOnly) return;
  const { model, baseUrl, ended } = await SERVERS[server](gguf, options);
  console.error(`${server} is serving ${MODELS[size]} until Ctrl-C. Run a task with:`);
  console.log(`--model ${model} --base-url ${baseUrl}`);
  await ended;
}

new Command('npm run model --')
  .description('Fetches a small open model once, and serves it on loopback.')
  .addOption(new Option('--server <name>', 'what serves it').choices(Object.keys(SERVERS)).default('llama-server'))
  .addOption(new Option('--size <size>', 'which SmolLM2').choices(Object.keys(MODELS)).default('360M'))
  .option('--port <n>', 'the port (default: a free one)', positive)
  .option('--threads <n>', "processor threads (default: the server's choice)", positive)
  .option('--slots <n>', 'requests worked on together', positive, 4)
  .option('--window <tokens>', 'the context window of each slot', positive, 4096)
  .option('--fetch-only', 'fetch the model and the server, and exit')
  .action(main)
  .parseAsync()
  .catch((error: unknown) => {
    console.error(messageOf(error));
    process.exit(1);
  });
