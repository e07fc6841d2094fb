import { type LoopState, runLoop } from '../core/loop.js';
import { NotNow } from '../core/not-now.js';
import { endingOf, mayRetry, nextStep, type Policy } from '../core/policy.js';
import type {
  AttemptRef,
  AttemptSummary,
  InvokeRequest,
  ReplySummary,
  Settlement,
  ToolsLeft,
  VerdictSummary,
} from './activities.js';
import type { ConversationEntry, OpenItem } from './workflows.js';

/** The steps of an attempt, whose results are in the ledger before they are given. */
export interface RoundSteps {
  invoke(request: InvokeRequest): Promise<ReplySummary | 'stopped'>;
  validate(attempt: AttemptRef): Promise<VerdictSummary | 'stopped'>;
  /** Only a session needs it. */
  runTool?(step: AttemptRef): Promise<ToolsLeft | 'stopped'>;
}

/**
 * Takes an item through the loop, keeping `open.history` up to date. Null means that there is nothing to settle: it
 * was stopped and is still pending, or is settled already. Attempts that the history lacks but the ledger has are gone through again at no cost.
 */
export async function runRound(
  open: OpenItem,
  policy: Policy,
  { invoke, validate, runTool }: RoundSteps,
): Promise<Settlement | null> {
  const next = (history: readonly unknown[]): AttemptRef => ({ ...open.item, attempt: history.length + 1 });
  const state: LoopState<ConversationEntry[], ReplySummary, VerdictSummary> = {
    request: conversationOf([]),
    history: open.history,
  };
  try {
    const last = await runLoop(state, {
      async invoke(conversation, history) {
        const corrections = conversation.flatMap((turn) => (turn.role === 'assistant' ? turn.attempt : []));
        return unlessStopped(await invoke({ ...next(history), ...nextStep(history, policy), corrections }));
      },
      async validate(_reply, history) {
        for (let more = policy.session === true; more && runTool; )
          more = unlessStopped(await runTool(next(history))) === 'some';
        return unlessStopped(await validate(next(history)));
      },
      applyFeedback: (_conversation, history) => conversationOf(history),
      mayRetry: (history) => mayRetry(history, policy),
      observe: () => {
        open.history = state.history;
      },
    });
    if (last.verdict.settled) return null;
    return { ...open.item, attempt: last.number, ending: endingOf(last.verdict, policy) };
  } catch (error) {
    if (error instanceof NotNow) return null;
    throw error;
  }
}

/** The prompt, then each reply and the feedback on it. A refusal is left out, lest the next model follow suit. */
export function conversationOf(history: readonly AttemptSummary[], hint?: string | null): ConversationEntry[] {
  const turns: ConversationEntry[] = [{ role: 'user', ref: 'prompt' }];
  if (hint) turns.push({ role: 'user', text: hint });
  for (const { number, reply, verdict } of history) {
    if (reply.finish === 'none' || reply.finish === 'declined') continue;
    turns.push({ role: 'assistant', attempt: number, text: reply.text });
    if (verdict.feedback) turns.push({ role: 'user', text: verdict.feedback });
  }
  return turns;
}

function unlessStopped<T>(answer: T | 'stopped'): T {
  if (answer === 'stopped') throw new NotNow('stopped');
  return answer;
}
