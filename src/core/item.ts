import { UsageError } from './errors.js';
import { isRecord, type Json, type JsonObject } from './json.js';
import { isForCertificate, type Review } from './review.js';
import type { Span } from './span.js';
import type { Issue } from './verdict.js';

export const STATUSES = [
  'accepted',
  'approved',
  'defaulted',
  'in_review',
  'rejected',
  'failed',
  'cancelled',
  'pending',
] as const;
export type Status = (typeof STATUSES)[number];

export function checkStatuses(statuses: readonly Status[]): void {
  const unknown = statuses.find((each) => !STATUSES.includes(each));
  if (unknown !== undefined) throw new UsageError(`"${unknown}" is not a status. They are: ${STATUSES.join(', ')}.`);
}

/** Whether an item with this status delivers a value. */
export function hasValue(status: Status): boolean {
  return status === 'accepted' || status === 'approved' || status === 'defaulted';
}

/** In any other status, an item's stored confidence is that of an answer which has been given up. */
export const RATED_STATUSES: readonly Status[] = ['accepted', 'approved', 'in_review', 'rejected'];

/** A certificate's reviewer must not be told which answers are doubtful. */
export function showsConfidence(item: { status: Status; review: Pick<Review, 'reason'> | null }): boolean {
  return RATED_STATUSES.includes(item.status) && !isForCertificate(item);
}

/** One input row. */
export type Row = JsonObject;

/** Stands in a row, under the key `file`, for an image or a PDF whose bytes are in the ledger. */
export type FileRef = {
  sha256: string;
  name: string;
  mediaType: string;
  bytes: number;
  /** Set by 0.3.0 for a PDF with scans among its pages. Rows now list those under `unread`. */
  hasScans?: true;
};

export function fileOf(row: Row): FileRef | undefined {
  const { file } = row;
  return isRecord(file) && typeof file.sha256 === 'string' && typeof file.mediaType === 'string'
    ? (file as FileRef)
    : undefined;
}

/** The form in which two spellings of a column's name are the same. */
export function foldColumn(name: string): string {
  return name.trim().toLowerCase();
}

/** The row without the columns of `review.hide`. */
export function withoutHidden(row: Row, hide: readonly string[] = []): Row {
  const hidden = hide.map(foldColumn);
  return Object.fromEntries(Object.entries(row).filter(([column]) => !hidden.includes(foldColumn(column))));
}

/** A row's cell by its column's name, exactly or else ignoring case and stray spaces. */
export function cellOf(row: Row, column: string): Json | undefined {
  if (Object.hasOwn(row, column)) return row[column];
  const folded = foldColumn(column);
  const key = Object.keys(row).find((each) => foldColumn(each) === folded);
  return key === undefined ? undefined : row[key];
}

/** Where a value stands in the source. Offsets count UTF-16 code units, as `String.slice` does. */
export interface Evidence extends Span {
  /** From 1. Null if the text has no pages. */
  page: number | null;
  /** For a PDF or an image: where it is printed, with a box for each line. */
  boxes?: Box[];
}

/** A rectangle on a page, in shares of the page's width and height from its top left. An image is page 1. */
export type Box = { page: number; x: number; y: number; width: number; height: number };

/** What became of one input row. */
export interface ResultRow<Value = Json> {
  id: string;
  status: Status;
  /** Null unless the status is `accepted`, `approved` or `defaulted`. */
  value: Value | null;
  /** How many replies it took, over all rounds. */
  attempts: number;
  issues: readonly Issue[];
  /** The reviewer whose decision stands. */
  decidedBy: string | null;
  /** The id of the certificate that covers it, once that is certified. */
  certificate: string | null;
  usage: ItemUsage;
  /** Null when the price is unknown. */
  costUsd: number | null;
  /** Fields that a retry may have bent to pass a rule, and what the model did not see of a document. */
  flags: readonly Issue[];
  /** From 0 to 1: how sure the model's answer was, by the task's signal. Null without a signal or an answer. */
  confidence: number | null;
  /** The same by path, where the signal tells fields apart. */
  fieldConfidence?: Record<string, number>;
  /** `<asks>-<judges>`: the versions of the task that asked for it and that judged it. */
  taskVersion: string | null;
  /** When it last changed, in ISO 8601. For a settled item, that is when it settled. */
  updatedAt: string;
  /** Why the reviewer rejected it, or approved it against a rule. */
  reason: string | null;
  /** Whether a reviewer approved another value than the model's answer. */
  corrected: boolean;
  /** The model's answer, if it was corrected. */
  original: Json;
  /** Where each string and number of `value` stands. One that is not in the source has no entry. */
  evidence: readonly Evidence[];
}

/** The tokens of all of an item's calls. Cached tokens are part of the input, and reasoning is part of the output. */
export interface ItemUsage {
  inputTokens: number;
  outputTokens: number;
  cachedInputTokens: number;
  reasoningTokens: number;
}

export const NO_ITEM_USAGE: Readonly<ItemUsage> = {
  inputTokens: 0,
  outputTokens: 0,
  cachedInputTokens: 0,
  reasoningTokens: 0,
};

/** A value as it is stored, which is as JSON. */
type Stored<Value> = Value extends Date
  ? string
  : Value extends object
    ? { [Key in keyof Value]: Stored<Value[Key]> }
    : Value;

/** A result whose `status` tells the type of its `value`. A task's default may be text or null. */
export type TypedResult<Value> = Omit<ResultRow, 'status' | 'value'> &
  (
    | { status: 'accepted' | 'approved'; value: Stored<Value> }
    | { status: 'defaulted'; value: Stored<Value> | string | null }
    | { status: Exclude<Status, 'accepted' | 'approved' | 'defaulted'>; value: null }
  );

/** Whether it has a result that no person has decided. A person's decision is taken back instead. */
export function canReopen({ status }: { status: Status }): boolean {
  return status === 'accepted' || status === 'defaulted';
}
