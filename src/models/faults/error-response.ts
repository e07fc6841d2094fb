import { isRecord, type Path, parseJson, valueAt } from '../../core/json.js';
import { sumBy } from '../../core/lists.js';

/** What a provider said in place of an answer, whichever client library carried it. */
export interface ErrorResponse {
  /** The HTTP status, or for an error inside a 200 the one that the body gives. */
  status: number;
  /** The HTTP status was a success, so the call may have been billed. */
  served: boolean;
  /** Every machine-readable word of the body (code, type, reason, quota id), with spaces between. */
  codes: string;
  /** The request's field that is at fault. */
  param: string;
  message: string;
  /** What the model wrote, where the provider threw it away and quotes it. */
  discarded: string | undefined;
  shouldRetry: boolean;
  retryAfterMs: number | undefined;
}

const CODE_PATHS: Path[] = [
  ['code'],
  ['type'],
  ['status'],
  ['details', 'error_code'],
  ['innererror', 'code'],
  ['availability', 'code'],
  ['metadata', 'error_type'],
  ['metadata', 'limit_source'],
  ['metadata', 'reason'],
];

const QUOTED_OUTPUT = /^Failed to parse input at pos \d+: (.*)/s;

/** A response that held no answer, as the AI SDK would throw it. */
export function responseError(status: number, body: unknown, headers?: Record<string, string>): Error {
  const statusCode = Math.min(status, 599);
  return Object.assign(new Error('The response held no answer.'), {
    name: 'AI_APICallError',
    statusCode,
    body,
    headers,
  });
}

/** Reads the errors of the AI SDK, of OpenAI's, Anthropic's and Google's own SDKs, and of HTTP clients. */
export function errorResponseOf(error: Record<string, unknown>): ErrorResponse | undefined {
  const carrier = isRecord(error.response) && typeof error.response.status === 'number' ? error.response : error;
  // The official SDKs throw an error event of a stream with the response's headers, and no status.
  const streamed = 'status' in error && error.status === undefined && isRecord(error.error) && 'headers' in error;
  const status = streamed ? 200 : (carrier.statusCode ?? carrier.status);
  if (typeof status !== 'number' || status > 599 || status < (streamed || error.name === 'AI_APICallError' ? 200 : 400))
    return undefined;

  const raw = carrier.responseBody ?? carrier.error ?? carrier.data ?? carrier.body ?? error.message;
  const body = (typeof raw === 'string' ? parseJson(raw) : undefined) ?? raw;
  const inner = innerError(body);
  const details = Array.isArray(inner.details) ? inner.details.filter(isRecord) : [];
  const upstream = valueAt(inner, ['metadata', 'raw']);
  const texts = [inner.message ?? inner.detail, typeof upstream === 'string' ? upstream : undefined];
  const message = texts
    .flatMap((text) => (!text ? [] : typeof text === 'string' ? text : JSON.stringify(text)))
    .join(': ');
  const codes = [
    ...CODE_PATHS.map((path) => valueAt(inner, path)),
    ...details.flatMap(({ reason, violations }) => [
      reason,
      ...[violations].flat().map((v) => valueAt(v, ['quotaId'])),
    ]),
    (valueAt(inner, ['metadata', 'reasons']) ?? valueAt(inner, ['metadata', 'patterns'])) && 'moderation',
  ];
  const header = headerReader(carrier.responseHeaders ?? carrier.headers);
  // The AI SDK reports a failed OpenAI response, which came as a 200, with a status of its own making.
  const served = status < 300 || valueAt(body, ['status']) === 'failed';
  const innerStatus = Number(inner.code);
  return {
    status: !served ? status : innerStatus >= 400 && innerStatus < 600 ? innerStatus : 200,
    served,
    codes: codes.filter((code) => typeof code === 'string').join(' '),
    param: typeof inner.param === 'string' ? inner.param : '',
    message: message || String(error.message ?? ''),
    discarded: typeof inner.failed_generation === 'string' ? inner.failed_generation : QUOTED_OUTPUT.exec(message)?.[1],
    shouldRetry: header('x-should-retry') === 'true' || valueAt(inner, ['availability', 'retryable']) === true,
    retryAfterMs:
      waitInHeaders(header) ?? waitInBody(details, message) ?? (status === 429 ? waitForReset(header) : undefined),
  };
}

function innerError(body: unknown): Record<string, unknown> {
  const outer = Array.isArray(body) ? body[0] : body;
  const inner = valueAt(outer, ['choices', 0, 'error']) ?? valueAt(outer, ['error']) ?? outer;
  if (typeof inner !== 'string') return isRecord(inner) ? inner : {};
  if (isRecord(outer)) return { message: inner, ...outer };
  // A gateway's error page says all that it has to say in its title.
  return { message: /^\s*</.test(inner) ? (/<title>([^<]*)/i.exec(inner)?.[1] ?? 'a web page') : inner };
}

type HeaderReader = (name: string) => string | undefined;

function headerReader(headers: unknown): HeaderReader {
  if (!isRecord(headers)) return () => undefined;
  if (typeof headers.get === 'function') return (name) => (headers as unknown as Headers).get(name) ?? undefined;
  return (name) =>
    Object.entries(headers)
      .find(([key]) => key.toLowerCase() === name)?.[1]
      ?.toString();
}

function waitInHeaders(header: HeaderReader): number | undefined {
  // Azure sends 0 here beside a real wait in `retry-after`.
  const ms = Number(header('retry-after-ms'));
  if (ms > 0 && Number.isFinite(ms)) return Math.ceil(ms);
  const after = header('retry-after')?.trim() ?? '';
  return /^\d+(\.\d+)?$/.test(after) ? Math.ceil(Number(after) * 1000) : untilDate(after);
}

function waitInBody(details: Record<string, unknown>[], message: string): number | undefined {
  const delay = details.find((detail) => detail.retryDelay)?.retryDelay;
  return durationMs(String(delay ?? /(?:try again|retry) (?:in|after) (\d[\d.hms]* ?[a-z]*)/i.exec(message)?.[1]));
}

/** The time until every limit that is used up has been refilled. */
function waitForReset(header: HeaderReader): number | undefined {
  const waits = ['requests', 'tokens', 'input-tokens', 'output-tokens'].flatMap((limit) => [
    header(`x-ratelimit-remaining-${limit}`) === '0' ? durationMs(header(`x-ratelimit-reset-${limit}`)) : undefined,
    header(`anthropic-ratelimit-${limit}-remaining`) === '0'
      ? untilDate(header(`anthropic-ratelimit-${limit}-reset`))
      : undefined,
  ]);
  return Math.max(...waits.map((wait) => wait ?? 0)) || undefined;
}

function untilDate(text = ''): number | undefined {
  const time = /\d:\d/.test(text) ? Date.parse(text) : Number.NaN;
  return Number.isNaN(time) ? undefined : Math.max(0, time - Date.now());
}

const UNIT_MS: Record<string, number> = { ms: 1, mil: 1, s: 1000, m: 60_000, h: 3_600_000 };

/** `6m0s`, `26.6s`, `12ms` or `20 seconds`. */
function durationMs(text = ''): number | undefined {
  const terms = [...text.slice(0, 40).matchAll(/(\d+(?:\.\d+)?) ?(ms|mil|s|m|h)/g)];
  if (terms.length === 0) return undefined;
  return Math.round(sumBy(terms, ([, amount, unit = '']) => Number(amount) * (UNIT_MS[unit] ?? 0)));
}
