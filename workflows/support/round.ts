import { CancellationScope } from '@temporalio/workflow';
import type { Policy } from '../../src/core/policy.js';
import type { AttemptRef, InvokeRequest, Scope, Settlement } from '../../src/protocol/activities.js';
import { runRound } from '../../src/protocol/round.js';
import type { OpenItem } from '../../src/protocol/workflows.js';
import { activities } from './activities.js';
import { ActivityTracker } from './activity-tracker.js';
import { grouped } from './grouped.js';

export interface Rounds {
  run(open: OpenItem, policy: Policy): Promise<Settlement | null>;
  settle(settlement: Settlement): Promise<unknown>;
  /** Resolves once no tool is running. One that has begun outlives a cancellation, and still changes the state. */
  toolsEnded(): Promise<unknown>;
}

/** The one loop with activities as its effects, shared by all the items of a workflow. */
export function durableRounds(scope: Scope, tracker = new ActivityTracker()): Rounds {
  const invoke = grouped((requests: InvokeRequest[]) =>
    tracker.start(() => activities['amends.invoke'](scope, requests)),
  );
  const validate = grouped((attempts: AttemptRef[]) =>
    tracker.start(() => activities['amends.validate'](scope, attempts)),
  );
  let lastTool: Promise<unknown> | undefined;
  const runTool = grouped((steps: AttemptRef[]) => {
    const running = CancellationScope.nonCancellable(() =>
      tracker.start(() => activities['amends.runTool'](scope, steps)),
    );
    lastTool = running;
    return Promise.race([running, CancellationScope.current().cancelRequested]);
  });
  const settle = grouped(async (settlements: Settlement[]) => {
    await tracker.start(() => activities['amends.settle'](scope, settlements));
    return settlements.map(() => true);
  });

  return {
    run: (open, policy) => runRound(open, policy, { invoke, validate, runTool }),
    settle,
    toolsEnded: () => Promise.allSettled([lastTool]),
  };
}
