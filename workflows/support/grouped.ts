import { condition } from '@temporalio/workflow';

/** An activity costs Temporal the same whatever it carries, so groups are as large as the ledger takes. */
const MAX_GROUP = 500;

interface Waiter<Request, Result> {
  request: Request;
  resolve(result: Result): void;
  reject(error: unknown): void;
}

/**
 * Lets each item await a step of its own, while all the steps that become ready together share one activity.
 * The activity answers null for those that are slow or do not fit its result, and they are asked about again apart from the rest.
 */
export function grouped<Request, Result>(
  activity: (requests: Request[]) => Promise<(Result | null)[]>,
): (request: Request) => Promise<Result> {
  const ready: Waiter<Request, Result>[] = [];

  async function ask(waiters: Waiter<Request, Result>[]): Promise<void> {
    while (waiters.length > 0) {
      const results = await activity(waiters.map(({ request }) => request));
      waiters = waiters.filter(({ resolve }, at) => {
        const result = results[at] ?? null;
        if (result !== null) resolve(result);
        return result === null;
      });
    }
  }

  function flush(run: (waiters: Waiter<Request, Result>[]) => Promise<void>): void {
    while (ready.length > 0) {
      const waiters = ready.splice(0, MAX_GROUP);
      run(waiters).catch((error) => {
        for (const { reject } of waiters) reject(error);
      });
    }
  }

  return (request) =>
    new Promise((resolve, reject) => {
      if (ready.push({ request, resolve, reject }) > 1) return;
      untilIdle().then(
        () => flush(ask),
        (cancelled) => flush(() => Promise.reject(cancelled)),
      );
    });
}

/** Resolves once all else in this workflow task has run as far as it can, which is when conditions are checked. */
function untilIdle(): Promise<void> {
  let registered = false;
  const idle = condition(() => registered);
  registered = true;
  return idle;
}
