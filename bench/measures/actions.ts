import { amends } from '../harness/amends.js';
import { type HistoryEvent, readHistories } from '../harness/histories.js';
import type { Figure, Measure } from '../harness/measure.js';
import { digits } from '../harness/report.js';
import type { Scope } from '../harness/scope.js';
import { finish, type Load, withTrial } from '../harness/trial.js';

/** When an activity first beats (activities/index.ts), and how often the worker passes beats on (worker/temporal.ts). */
const FIRST_BEAT_MS = 2000;
const BEAT_THROTTLE_MS = 4000;
const DOLLARS_AN_ACTION = 50 / 1e6;

const ROWS = 1000;
/** Replies that come at the same moment share activities, and a real provider's seldom do. */
const LOADS = [
  { latencyMs: 1000, concurrency: 64 },
  { latencyMs: 1000, concurrency: 64, scattered: true },
  { latencyMs: 4000, concurrency: 64, scattered: true },
];

type Rule = (history: HistoryEvent[]) => number;

/** What Temporal Cloud bills in one run's history: https://docs.temporal.io/evaluate/cloud/actions */
const RULES: Record<string, Rule> = {
  'Starts and continue-as-new, a child counting two': sum(({ workflowExecutionStartedEventAttributes: start }) => {
    if (!start) return 0;
    return start.parentWorkflowExecution && !start.continuedExecutionRunId ? 2 : 1;
  }),
  Activities: eventsWith('activityTaskScheduledEventAttributes'),
  'Activity retries': sum((event) => (event.activityTaskStartedEventAttributes?.attempt ?? 1) - 1),
  'Workflow tasks with local activities': localActivityTasks,
  Timers: eventsWith('timerStartedEventAttributes'),
  'Signals, updates and search attributes': eventsWith(
    'workflowExecutionSignaledEventAttributes',
    'workflowExecutionUpdateAcceptedEventAttributes',
    'upsertWorkflowSearchAttributesEventAttributes',
  ),
  'Heartbeats, estimated': heartbeats,
};

/** What would the job cost on Temporal Cloud? */
export const actions: Measure = {
  once: true,
  note: () =>
    "Actions are counted from the embedded engine's histories. Heartbeats leave no event, and are estimated from " +
    'how long each activity ran. Queries leave none either, and are not counted.',
  async run(scope, quick) {
    const figures: Figure[] = [];
    for (const load of LOADS) figures.push(...(await actionsOf(scope, { ...load, rows: quick ? 100 : ROWS })));
    return figures;
  },
};

function actionsOf(scope: Scope, load: Load): Promise<Figure[]> {
  return withTrial(scope, load, async (trial) => {
    await finish(trial, await amends(trial));
    const histories = await readHistories(trial);
    const parts = Object.entries(RULES).map(([label, rule]) => ({ label, value: sum(rule)(histories), unit: '' }));
    const total = parts.reduce((all, { value }) => all + value, 0);
    const latency = `${load.scattered ? 'scattered' : 'even'} latency of ${load.latencyMs / 1000} s`;
    const what = `${digits(load.rows)} items, ${latency}, ${load.concurrency} in flight`;
    return [
      { label: `Temporal Cloud actions, ${what}`, value: total, unit: '' },
      ...parts,
      { label: 'Their price at $50 a million', value: total * DOLLARS_AN_ACTION, unit: 'USD' },
      { label: 'History events an item', value: histories.flat().length / load.rows, unit: '' },
    ];
  });
}

function sum<T = HistoryEvent>(weigh: (each: T) => number): (all: T[]) => number {
  return (all) => all.reduce((total, each) => total + weigh(each), 0);
}

function eventsWith(...attributes: (keyof HistoryEvent)[]): Rule {
  return sum((event) => Number(attributes.some((name) => event[name])));
}

function localActivityTasks(history: HistoryEvent[]): number {
  const tasks = history.flatMap(({ markerRecordedEventAttributes: marker }) =>
    marker?.markerName === 'core_local_activity' ? String(marker.workflowTaskCompletedEventId) : [],
  );
  return new Set(tasks).size;
}

function heartbeats(history: HistoryEvent[]): number {
  return sum((event) => {
    const end = event.activityTaskCompletedEventAttributes ?? event.activityTaskFailedEventAttributes;
    const started = end && history[Number(end.startedEventId) - 1];
    if (!started) return 0;
    return Math.max(0, 1 + Math.floor((timeOf(event) - timeOf(started) - FIRST_BEAT_MS) / BEAT_THROTTLE_MS));
  })(history);
}

function timeOf({ eventTime }: HistoryEvent): number {
  return Number(eventTime?.seconds) * 1000 + (eventTime?.nanos ?? 0) / 1e6;
}
