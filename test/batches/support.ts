import { modelServer } from '../support/cli.js';
import { numberOf, right, totalsTask, wrong } from '../support/totals.js';

export const BY_BATCH = { delivery: 'batch', batchPoll: 30 };

/** Every fifth row is wrong at first. */
export const needsFeedback = (call) => (numberOf(call) % 5 === 0 && call.attempt === 1 ? wrong(call) : right(call));

export const batchServer = (batches = {}, more = {}) => modelServer({ answer: needsFeedback, batches, ...more });

export const batchTask = (server, more = {}) => totalsTask(server, { ...BY_BATCH, ...more });

export const sizesOf = (server) => server.batches.map(({ lines }) => lines.length);

export const directCalls = (server) => server.calls.filter(({ batch }) => !batch);

/** The questions that the server answered, and so billed, more than once. */
export function boughtTwice(server) {
  const bought = server.calls.filter(({ status }) => status === 200).map((call) => `${call.prompt}/${call.attempt}`);
  return bought.filter((question, at) => bought.indexOf(question) !== at);
}

export const forever = () => new Promise(() => {});
