import { defaultPayloadConverter, type Payload, type PayloadConverter } from '@temporalio/common';

/**
 * Temporal fails a workflow task, for good, on a payload that it cannot read, so one garbled signal would strand a
 * review. With this converter the error is thrown when the value is used, where a signal's handler can catch it.
 */
export const payloadConverter: PayloadConverter = {
  toPayload: (value) => defaultPayloadConverter.toPayload(value),
  fromPayload<T>(payload: Payload): T {
    try {
      return defaultPayloadConverter.fromPayload(payload);
    } catch (error) {
      const fail = (): never => {
        throw error;
      };
      return new Proxy({}, { get: fail, has: fail, ownKeys: fail }) as T;
    }
  },
};
