import { finishOf, type Judgement, type Reply, replyText } from '../src/core/reply.js';
import { clip } from '../src/core/text.js';
import type { Issue } from '../src/core/verdict.js';
import type { ReplySummary, VerdictSummary } from '../src/protocol/activities.js';

// Whatever a model or a validator says, a summary stays within a few KB, and so a batch within Temporal's limits.

export function summarizeReply(reply: Reply): ReplySummary {
  return {
    finish: finishOf(reply),
    model: reply.kind === 'model' ? reply.model : undefined,
    text: clip(replyText(reply), 2000),
  };
}

export function summarizeVerdict({ kind, issues, feedback, fingerprint }: Judgement): VerdictSummary {
  if (kind === 'pass') return { kind, issues: [] };
  return { kind, issues: summarizeIssues(issues), feedback: feedback && clip(feedback, 1500), fingerprint };
}

export function summarizeIssues(issues: readonly Issue[]): Issue[] {
  return issues.slice(0, 5).map(({ rule, path, message }) => ({
    rule: clip(rule, 60),
    path: path.slice(0, 8).map((key) => (typeof key === 'string' ? clip(key, 40) : key)),
    message: clip(message, 200),
  }));
}
