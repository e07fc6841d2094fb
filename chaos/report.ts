import { repeatsIn } from './checks/spend.js';
import type { Outcome } from './run.js';

/** What a run went through, so that a pass can be told from a run in which nothing happened. */
export function describeOutcome({ faults, evidence, violations, keptIn }: Outcome): string {
  const { calls, items, sent, lives } = evidence;
  const applied = items.flatMap(({ decisions }) => decisions.filter((decision) => decision.applied));
  const endings = lives.map(({ exit }) => (exit ? `exit ${exit.code}` : 'killed'));
  const answers = sent.flatMap((decision) => decision.answers);
  return [
    `Faults     ${tally(faults.map(({ kind, target }) => `${kind} ${target}`))}`,
    `Starts     ${tally(endings)}`,
    `Items      ${tally(items.map(({ status }) => status))}`,
    `Calls      ${tally(calls.map(({ outcome }) => outcome))} (the model is simulated)`,
    `Lost       ${[...repeatsIn(calls)].length} replies were never recorded, and were asked for again`,
    `Decisions  ${tally(answers.map((answer) => (answer.repeated ? 'repeated' : answer.applied ? 'applied' : 'refused')))}`,
    `Applied    ${tally(applied.map(({ action }) => action))}`,
    ...violations.map(({ check, message }) => `VIOLATION (${check}) ${message}`),
    keptIn ? `The log and the evidence are in ${keptIn}` : 'No violation.',
  ].join('\n');
}

function tally(names: string[]): string {
  const counts = [...new Set(names)].sort().map((name) => `${name}: ${names.filter((each) => each === name).length}`);
  return `${names.length} (${counts.join(', ')})`;
}
