export type { Message } from '../core/conversation.js';
export type { Decision, DecisionOutcome, DecisionRecord, DraftCheck, Refusal } from '../core/decision.js';
export { UsageError } from '../core/errors.js';
export type { ResultRow, Row, Span, Status } from '../core/item.js';
export type { Settings } from '../core/settings.js';
export type { ExportRow } from '../files/export.js';
export type { ItemResult, NewItem } from '../protocol/activities.js';
export type { Accuracy, FieldAccuracy } from './accuracy.js';
export type { ConnectOptions } from './backend.js';
export { type Client, connect } from './client.js';
export type { DryRun } from './dry-run.js';
export type { Forecast } from './forecast.js';
export type { Latency } from './latency.js';
export type { Recheck, RecheckOptions } from './recheck.js';
export type { Report, ReportOptions } from './report.js';
export type { ResultOptions } from './results.js';
export type { RetryOptions } from './retry.js';
export type {
  ClaimOptions,
  GroupDecision,
  GroupKey,
  GroupOutcome,
  GroupUndo,
  SeenGroup,
  Undo,
  ViewOptions,
} from './review-api.js';
export type { Reviews } from './reviews.js';
export type { BrokenRow, InputRef } from './rows.js';
export type { Placement, SendOptions, SessionHandle, TurnResult, TurnStatus } from './session.js';
export type { FollowOptions } from './status.js';
export type { Submission, SubmitOptions } from './submit.js';
export type { AttemptView, Claim, ItemDetail, JobProgress, JobStatus, ReviewGroup, WaitingItem } from './views.js';
