import type { Verdict } from './verdict.js';

/** One reply and the verdict on it. */
export interface Attempt<Reply, V extends Verdict = Verdict> {
  /** From 1, within its round. */
  readonly number: number;
  readonly reply: Reply;
  readonly verdict: V;
}

/** All that the loop knows. Given a history, it picks up after the last attempt. */
export interface LoopState<Request, Reply, V extends Verdict = Verdict> {
  request: Request;
  history: readonly Attempt<Reply, V>[];
}

/** What the loop needs done: plain calls in process, activities in a workflow. An exception ends the loop. */
export interface LoopEffects<Request, Reply, V extends Verdict = Verdict> {
  invoke(request: Request, history: readonly Attempt<Reply, V>[]): Promise<Reply>;
  /** Extracts the answer from the reply and judges it. */
  validate(reply: Reply, history: readonly Attempt<Reply, V>[]): Promise<V>;
  /** The request that follows a failed attempt, which is the last of `history`. */
  applyFeedback(request: Request, history: readonly Attempt<Reply, V>[]): Request | Promise<Request>;
  /** Whether the failed attempts so far leave room for another. */
  mayRetry(history: readonly Attempt<Reply, V>[]): boolean;
  /** Sees each attempt as it is judged. */
  observe?(attempt: Attempt<Reply, V>): unknown;
}

/**
 * The one loop: ask, judge, say what was wrong, ask again. It advances `state` as it goes, and returns the
 * last attempt. If that attempt's verdict is still `retry`, the attempts ran out.
 */
export async function runLoop<Request, Reply, V extends Verdict>(
  state: LoopState<Request, Reply, V>,
  effects: LoopEffects<Request, Reply, V>,
): Promise<Attempt<Reply, V>> {
  for (;;) {
    const last = state.history.at(-1);
    if (last && (last.verdict.kind !== 'retry' || last.verdict.final || !effects.mayRetry(state.history))) return last;
    if (last) state.request = await effects.applyFeedback(state.request, state.history);

    const reply = await effects.invoke(state.request, state.history);
    const verdict = await effects.validate(reply, state.history);
    const attempt = Object.freeze({ number: state.history.length + 1, reply, verdict });
    state.history = Object.freeze([...state.history, attempt]);
    await effects.observe?.(attempt);
  }
}
