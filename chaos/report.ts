import type { Outcome } from './run.js';

export function describeOutcome({ faults, tallies, violations, keptIn }: Outcome): string {
  const kills = faults.filter(({ kind }) => kind === 'kill');
  const inWork = kills.filter(({ underWay }) => underWay.length > 0);
  const whoDied = kills.map(({ victim }) => victim ?? 'Temporal alone');
  return [
    line(
      'Faults',
      faults.map(({ kind, target }) => `${kind} ${target}`),
    ),
    line('Kills', whoDied),
    // One kill may strike several kinds of work.
    line(
      'In work',
      inWork.flatMap(({ underWay }) => underWay),
      inWork.length,
    ),
    ...Object.entries(tallies).map(([topic, names]) => line(topic, names)),
    'The model is simulated.',
    ...violations.map(({ check, message }) => `VIOLATION (${check}) ${message}`),
    keptIn ? `The log and the evidence are in ${keptIn}` : 'No violation.',
  ].join('\n');
}

function line(topic: string, names: string[], total = names.length): string {
  const counts = [...new Set(names)].sort().map((name) => `${name}: ${names.filter((each) => each === name).length}`);
  return `${topic.padEnd(11)}${total} (${counts.join(', ')})`;
}
