import type { Json } from '../../core/json.js';
import type { Send } from '../providers/http.js';
import type { BatchApi, BatchStatus, NamedLine } from './api.js';

/** Where a model is served. */
export interface Endpoint {
  model: string;
  baseURL: string;
  apiKey: string;
  send: Send;
}

/** A line's result, as the response that a direct call would have had. */
export interface LineResponse {
  status: number;
  body: unknown;
}

/** The part of a batch API that differs between providers. */
export interface Wire extends Omit<BatchApi, 'account' | 'line' | 'read' | 'create'> {
  create(key: string, lines: AsyncIterable<NamedLine>, signal?: AbortSignal): Promise<BatchStatus>;
  responseIn(line: Json): LineResponse | 'not_run';
}
