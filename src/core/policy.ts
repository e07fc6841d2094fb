import type { ModelReply } from './conversation.js';
import type { Attempt } from './loop.js';
import type { Verdict } from './verdict.js';

/** The resolved limits of one round. It is plain data, so that a workflow can freeze it. */
export interface Policy {
  maxAttempts: number;
  /** How many models the task lists. Later ones take later attempts. */
  models: number;
  maxOutputTokens: number;
  /** The limit doubles after each cut-off, up to this. */
  outputTokenCeiling: number;
  /** The same wrong answer this many times running, from the last model, ends the round. */
  maxRepeats: number;
  onExhausted: 'review' | 'fail' | 'default';
  /** The items are turns of sessions, so each reply's tool calls are run before it is judged. */
  session?: true;
  /** A row that proves too long for one call is asked about in parts. */
  split?: true;
}

/** How a reply ended. `none` is a request that the provider would not take, which spends no attempt. */
export type Finish = ModelReply['finish'] | 'none';

/** The settings of one call. */
export interface Step {
  /** An index into the task's models. */
  model: number;
  maxOutputTokens: number;
}

type EarlierAttempt = Attempt<{ finish: Finish; outputLimit?: number }, Verdict & { fingerprint?: string }>;

/** The call that follows the failed attempts of a round. */
export function nextStep(history: readonly EarlierAttempt[], policy: Policy): Step {
  const limit = history
    .filter(({ reply }) => reply.finish === 'cut_off')
    .reduce((asked, { reply }) => 2 * Math.max(asked, reply.outputLimit ?? 0), policy.maxOutputTokens);
  return {
    model: Math.min(history.length, policy.models - 1),
    maxOutputTokens: Math.min(limit, policy.outputTokenCeiling),
  };
}

/** Whether another call is allowed, and could go differently from the last. */
export function mayRetry(history: readonly EarlierAttempt[], policy: Policy): boolean {
  if (history.filter(({ reply }) => reply.finish !== 'none').length >= policy.maxAttempts) return false;
  const last = history.at(-1);
  if (!last || history.length < policy.models) return true;
  if (policy.split && isOverflow(last.verdict.issues)) return true;

  if (last.reply.finish === 'none' || last.reply.finish === 'declined') return false;
  if (last.reply.finish === 'cut_off') {
    const asked = nextStep(history.slice(0, -1), policy).maxOutputTokens;
    const { outputLimit: sent = asked } = last.reply;
    const modelTakesNoMore = asked > policy.maxOutputTokens && sent < asked;
    return Math.max(asked, sent) < policy.outputTokenCeiling && !modelTakesNoMore;
  }

  const recent = history.slice(policy.models - 1).slice(-policy.maxRepeats);
  const { fingerprint } = last.verdict;
  return !fingerprint || recent.length < policy.maxRepeats || recent.some((a) => a.verdict.fingerprint !== fingerprint);
}

/** Whether the input, or the answer to it, was too long for one call. */
export function isOverflow([first]: Verdict['issues']): boolean {
  return ['context_overflow', 'request_too_large', 'cut_off'].includes(first?.rule ?? '');
}

export type Ending = 'accepted' | 'defaulted' | 'in_review' | 'failed';

/** Where an item stands once its round has ended on a verdict of this kind. */
export function endingOf({ kind }: Pick<Verdict, 'kind'>, { onExhausted }: Pick<Policy, 'onExhausted'>): Ending {
  if (kind === 'pass') return 'accepted';
  if (kind === 'review') return 'in_review';
  if (kind !== 'retry') return 'failed';
  return ({ review: 'in_review', fail: 'failed', default: 'defaulted' } as const)[onExhausted];
}
