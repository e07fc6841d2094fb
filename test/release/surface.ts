import { createProgram } from '../../cli/program.js';
import * as client from '../../src/client/index.js';
import { connect } from '../../src/client/index.js';
import * as main from '../../src/index.js';
import * as testing from '../../src/testing.js';
import { createApi } from '../../web/server/api.js';
import * as worker from '../../worker/index.js';
import { Worker } from '../../worker/start.js';
import * as workflows from '../../workflows/index.js';

const methodsOf = (prototype) => Object.getOwnPropertyNames(prototype).filter((name) => name !== 'constructor');

/** A line for each thing that a program can name: exports, methods, activities, commands, flags and routes. */
export async function publicSurface(dataDir) {
  const connected = await connect({ dataDir, create: false });
  const entries = {
    amends: main,
    'amends/client': client,
    'amends/worker': worker,
    'amends/workflows': workflows,
    'amends/testing': testing,
  };
  const names = {
    ...Object.fromEntries(Object.entries(entries).map(([entry, exports]) => [entry, Object.keys(exports)])),
    client: methodsOf(Object.getPrototypeOf(connected)),
    'client.review': Object.keys(connected.review),
    'client.session()': methodsOf(Object.getPrototypeOf(connected.session('any', 'any'))),
    worker: [Worker.prototype, Object.getPrototypeOf(Worker.prototype)].flatMap(methodsOf),
    activity: Object.keys(worker.createActivities({ tasks: [] })),
    route: createApi({ client: connected }).routes.map(({ method, path }) => `${method} ${path}`),
    command: commandLines(createProgram(), []),
  };
  await connected.close();
  return [...new Set(Object.entries(names).flatMap(([kind, each]) => each.map((name) => `${kind}: ${name}`)))].sort();
}

function commandLines(command, parents) {
  const path = [...parents, command.name()];
  const required = command.registeredArguments
    .filter((argument) => argument.required)
    .map((argument) => `<${argument.name()}>`);
  return [
    [...path, ...required].join(' '),
    ...command.options.map(({ long, required }) => [...path, long, ...(required ? ['<value>'] : [])].join(' ')),
    ...command.commands.flatMap((each) => commandLines(each, path)),
  ];
}
