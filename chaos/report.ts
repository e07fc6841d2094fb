import type { Outcome } from './run.js';

export function describeOutcome({ faults, tallies, violations, keptIn }: Outcome): string {
  const all = {
    Faults: faults.map(({ kind, target }) => `${kind} ${target}`),
    'Killed in': faults.filter(({ kind }) => kind === 'kill').map(({ underWay }) => underWay),
    ...tallies,
  };
  return [
    ...Object.entries(all).map(([topic, names]) => `${topic.padEnd(11)}${tally(names)}`),
    'The model is simulated.',
    ...violations.map(({ check, message }) => `VIOLATION (${check}) ${message}`),
    keptIn ? `The log and the evidence are in ${keptIn}` : 'No violation.',
  ].join('\n');
}

function tally(names: string[]): string {
  const counts = [...new Set(names)].sort().map((name) => `${name}: ${names.filter((each) => each === name).length}`);
  return `${names.length} (${counts.join(', ')})`;
}
