import type { GroupDecision, GroupKey, GroupOutcome, SeenGroup } from '../../../src/client/review-api.js';
import type { ItemDetail, JobStatus, ReviewGroup, WaitingItem } from '../../../src/client/views.js';
import type { Decision, DecisionOutcome, DraftCheck } from '../../../src/core/decision.js';
import type { Json } from '../../../src/core/json.js';
import { queryOf } from './route.js';
import { connection, currentToken, reviewer } from './session.js';

export type ItemKey = Pick<ItemDetail, 'job' | 'id'>;

const REFUSED = 409;
/** What a proxy answers while the server behind it is down. */
const GATEWAY_ERRORS = [502, 503, 504];

/** The request was sound, so it may work another time. */
export class ServerFault extends Error {}

export class Unreachable extends ServerFault {
  constructor() {
    super('The server is not answering.');
  }
}

async function send(path: string, body?: object, init?: RequestInit): Promise<Response> {
  const response = await fetch(`api/${path}`, {
    headers: { Authorization: `Bearer ${currentToken()}`, ...(body && { 'Content-Type': 'application/json' }) },
    ...(body && { method: 'POST', body: JSON.stringify({ by: reviewer.value, ...body }) }),
    ...init,
  }).catch(() => undefined);
  if (!response || GATEWAY_ERRORS.includes(response.status)) {
    connection.set('offline');
    throw new Unreachable();
  }
  connection.set(response.status === 401 ? 'unauthorized' : 'online');
  if (response.ok || response.status === REFUSED) return response;
  const { error } = await response.json().catch(() => ({}));
  const message = error ?? `The server answered with status ${response.status}.`;
  throw response.status >= 500 ? new ServerFault(message) : new Error(message);
}

async function call<Result>(...request: Parameters<typeof send>): Promise<Result> {
  return (await send(...request)).json();
}

const ofJob = (job: string, rest = ''): string => `jobs/${encodeURIComponent(job)}${rest}`;
const ofItem = ({ job, id }: ItemKey, rest: string): string => ofJob(job, `/item/${rest}?${queryOf({ id })}`);

/** Not `randomUUID`, which a page on plain HTTP lacks. */
export function newDecisionId(): string {
  return crypto.getRandomValues(new Uint32Array(4)).join('-');
}

/** The review API, in the name of the present reviewer. */
export const api = {
  jobs: () => call<JobStatus[]>('jobs'),
  groups: (job: string) => call<ReviewGroup[]>(ofJob(job, '/groups')),
  waiting: (job: string, query: Partial<GroupKey> & { after?: string; limit: number }) =>
    call<WaitingItem[]>(ofJob(job, `/waiting?${queryOf(query)}`)),
  next: (job: string, group?: GroupKey, after?: string) =>
    call<ItemDetail | null>(ofJob(job, '/next'), { group, after }),
  decideGroup: (job: string, group: SeenGroup, decision: Omit<GroupDecision, 'by'>) =>
    call<GroupOutcome>(ofJob(job, '/decide-group'), { group, ...decision }),
  undoGroup: (job: string, of: string) => call<GroupOutcome>(ofJob(job, '/undo-group'), { of }),
  claim: (item: ItemKey) => call<ItemDetail>(ofItem(item, 'claim'), {}),
  // It is also sent as the tab closes.
  release: (item: ItemKey, by: string) => call(ofItem(item, 'release'), { by }, { keepalive: true }),
  check: (item: ItemKey, value: Json) => call<DraftCheck>(ofItem(item, 'check'), { value }),
  decide: (item: ItemKey, decision: Omit<Decision, 'by'>) => call<DecisionOutcome>(ofItem(item, 'decide'), decision),
  undo: (item: ItemKey, revision: number) => call<DecisionOutcome>(ofItem(item, 'undo'), { revision }),
  file: async (item: ItemKey) => (await send(ofItem(item, 'file'))).blob(),
};
