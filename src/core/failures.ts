import { recognizeAcrossCopies } from './errors.js';
import type { Path } from './json.js';

export interface FailureOptions extends ErrorOptions {
  /** The field at fault, such as `['lines', 0, 'price']`. */
  path?: Path;
  /** Anything that later attempts or observers should see. */
  metadata?: Record<string, unknown>;
}

export interface RetryableFailureOptions<Request> extends FailureOptions {
  /** What the model should do about it. It is sent along with the message. */
  feedback?: string;
  /** Builds the next request for this failure, in place of the run's own `applyFeedback`. */
  applyFeedback?(feedback: string, previousRequest: Request): Request | Promise<Request>;
}

/** A judgement on a reply. Any other exception from a user's function is a bug in that function. */
export abstract class Failure extends Error {
  readonly path: Path;
  readonly metadata: Record<string, unknown>;

  constructor(message: string, options: FailureOptions = {}) {
    super(message, options);
    // Task files are not type-checked when they are loaded, and `path: 'total'` is an easy slip.
    this.path = [options.path ?? []].flat().map((key) => (typeof key === 'number' ? key : String(key)));
    this.metadata = options.metadata ?? {};
  }
}

/** The answer is wrong, and the model may do better once it is told why. */
// biome-ignore lint/suspicious/noExplicitAny: a throw cannot infer the request type of the run that catches it
export class RetryableFailure<Request = any> extends Failure {
  readonly feedback: string | undefined;
  readonly applyFeedback: RetryableFailureOptions<Request>['applyFeedback'];

  constructor(message: string, options: RetryableFailureOptions<Request> = {}) {
    super(message, options);
    this.feedback = options.feedback;
    this.applyFeedback = options.applyFeedback;
  }
}

/** No answer can be right, as when the document is not a receipt. The item fails at once. */
export class TerminalFailure extends Failure {}

/** A person must look. The item goes to review at once. */
export class NeedsReview extends Failure {}

/** A task's code needed an answer from another task or model, and got none. Asking the item again would not help. */
export class Unanswered extends RetryableFailure {
  constructor(
    readonly rule: string,
    message: string,
    cause: unknown,
  ) {
    super(message, { cause });
  }
}

recognizeAcrossCopies(Failure, 'Failure');
recognizeAcrossCopies(RetryableFailure, 'RetryableFailure');
recognizeAcrossCopies(TerminalFailure, 'TerminalFailure');
recognizeAcrossCopies(NeedsReview, 'NeedsReview');
