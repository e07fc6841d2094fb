import { recognizeAcrossCopies } from '../core/errors.js';
import { RetryableFailure } from '../core/failures.js';

/** No call was made, because the function has been failing and its circuit is open. */
export class CircuitOpenError extends Error {}

/** An attempt ran over `timeout`. */
export class TimeoutError extends Error {}

/** A result failed `validate`. It is kept in `metadata.result`. */
export class InvalidResultError extends RetryableFailure {}

recognizeAcrossCopies(CircuitOpenError, 'CircuitOpenError');
recognizeAcrossCopies(TimeoutError, 'TimeoutError');
recognizeAcrossCopies(InvalidResultError, 'InvalidResultError');
