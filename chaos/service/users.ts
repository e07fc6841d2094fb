import type { ResultRow } from '../../src/core/item.js';
import type { ItemDetail } from '../../src/core/views.js';
import type { ResultPage } from '../../src/jobs/report/cursor.js';
import { Checkers, type Opinion } from '../checkers.js';
import type { Clients } from '../clients.js';
import { Dice } from '../dice.js';
import { KINDS, type Kind } from './documents.js';
import { MAX_ERROR, otherThan, rightTotal, SHEET_ROWS, TASK, textOf, UNITS, type Unit } from './truth.js';

export type Result = Pick<ResultRow, 'id' | 'status' | 'value'>;

export interface Upload {
  job: string;
  /** That of the version which it was sent to. */
  unit: Unit;
  ids: string[];
}

const READ_EVERY_MS = 1000;

export const roleOf = (unit: Unit): string => `serve ${unit}`;

/**
 * The users of two servers with different versions of the task. A lead of each uploads documents and sheets, and has
 * the sheets certified. A program sends single items to either, and reads their results by the cursor.
 */
export class Users {
  calm = false;
  readonly checkers: Checkers;
  /** Those that have been seen through. */
  readonly uploads: Upload[] = [];
  readonly itemIds: string[] = [];
  /** The results of single items, as their requests were answered, and as the cursor gave them. */
  readonly answered: Result[] = [];
  readonly read: Result[] = [];
  /** By a scan's code: the role of the server that has taken it, and when. */
  readonly scans = new Map<string, { role: string; at: number }>();
  readonly #dice: Dice;
  #unanswered = 0;

  constructor(
    private readonly clients: Clients,
    private readonly seed: number,
    private readonly documentOf: (kind: Kind, text: string) => Blob,
  ) {
    this.checkers = new Checkers(clients, seed);
    this.#dice = new Dice(seed, 'users');
    for (const unit of UNITS) clients.begin(this.#lead(unit));
    clients.begin(this.#readResults());
  }

  /** Begins to send one more single item. It may be sent again, to either version, though it has had its answer. */
  sendItem(): void {
    const dice = this.#dice;
    const kind = dice.chance(0.01) ? 'pdf' : dice.chance(0.03) ? dice.pick(['html', 'eml'] as const) : undefined;
    const id = `${this.itemIds.length + 1}${kind ? `.${kind}` : ''}`;
    const [code, times] = [`${TASK}/${id}`, dice.chance(0.2) ? 2 : 1];
    const text = textOf(this.seed, code);
    const body = kind ? formOf({ id }, [[id, this.documentOf(kind, text)]]) : { id, input: { text } };
    this.itemIds.push(id);
    this.#unanswered++;

    const send = async (): Promise<void> => {
      for (let sent = 0; sent < times; sent++) {
        const [role, path] = [roleOf(dice.pick(UNITS)), `tasks/${TASK}/items?wait=${kind ? 0 : dice.pick([0, 2, 2])}`];
        const { status, value } = await this.clients.send<Result>({ path, body, to: [role], work: 'single item' });
        this.answered.push({ id, status, value });
        if (kind === 'pdf' && sent === 0) this.scans.set(code, { role, at: Date.now() });
      }
      this.#unanswered--;
    };
    this.clients.begin(send());
  }

  async #lead(unit: Unit): Promise<void> {
    for (let lap = 1; lap === 1 || !this.calm; lap++) {
      // The two leads are out of step, so that even a short run has both kinds of job.
      const isSheet = (lap + UNITS.indexOf(unit)) % 2 === 0;
      this.uploads.push(await (isSheet ? this.#certifySheet(unit, lap) : this.#readDocuments(unit, lap)));
    }
  }

  async #readDocuments(unit: Unit, lap: number): Promise<Upload> {
    const job = `documents-${lap}-${unit}`;
    const files = KINDS.map((kind): [string, Blob] => {
      return [`bill.${kind}`, this.documentOf(kind, textOf(this.seed, `${job}/bill.${kind}`))];
    });
    await this.#upload(job, unit, files);
    this.scans.set(`${job}/bill.pdf`, { role: roleOf(unit), at: Date.now() });
    await this.checkers.clear(job, opinionIn(unit));
    return { job, unit, ids: files.map(([id]) => id).sort() };
  }

  async #certifySheet(unit: Unit, lap: number): Promise<Upload> {
    const job = `sheet-${lap}-${unit}`;
    const ids = Array.from({ length: SHEET_ROWS }, (_, at) => String(at + 1));
    const rows = ids.map((id) => `${id},${textOf(this.seed, `${job}/${id}`)}\n`);
    await this.#upload(job, unit, [['rows.csv', new Blob(['id,text\n', ...rows])]]);
    await this.checkers.clear(job, opinionIn(unit));
    // So high a certainty that the bound's own risk cannot look like a violation.
    const body = { maxError: MAX_ERROR, certainty: 0.999999 };
    await this.clients.send({ path: `jobs/${job}/certify`, body, work: 'certify' });
    await this.checkers.clear(job, opinionIn(unit));
    return { job, unit, ids };
  }

  async #upload(job: string, unit: Unit, files: [string, Blob][]): Promise<void> {
    const body = formOf({ job }, files);
    await this.clients.send({ path: `tasks/${TASK}/jobs`, body, to: [roleOf(unit)], work: 'upload' });
  }

  /** The last page is read once every single item has been settled, by a rejection if need be. */
  async #readResults(): Promise<void> {
    const { clients } = this;
    for (let after = '', isSettled = false; ; ) {
      const path = `jobs/${TASK}/results?limit=10&after=${after}`;
      const { results, cursor } = await clients.send<ResultPage>({ path, to: UNITS.map(roleOf) });
      this.read.push(...results.map(({ id, status, value }) => ({ id, status, value })));
      after = cursor;
      if (results.length > 0) continue;
      if (isSettled) return;
      isSettled = this.calm && this.#unanswered === 0;
      if (isSettled) await this.checkers.clear(TASK, () => [{ action: 'reject' }]);
      else await clients.pause(READ_EVERY_MS);
    }
  }
}

/** Checks are right and ordinary reviews are careless. Where attempts ran out, the other version's unit is tried first. */
function opinionIn(unit: Unit): Opinion {
  return ({ job, id, review, issues }: ItemDetail, dice) => {
    const value = { total: rightTotal(`${job}/${id}`), unit };
    const reason = issues.some(({ rule }) => rule === 'unread_content') ? 'I have read it.' : undefined;
    const right = { action: 'approve', value, reason } as const;
    if (review?.reason !== 'certificate')
      return [{ action: 'approve', value: { ...value, unit: otherThan(unit) } }, right];
    const isCheck = review.blind.length + review.candidates.length > 0;
    return [isCheck || dice.chance(0.7) ? right : { action: 'approve' }];
  };
}

function formOf(fields: Record<string, string>, files: [string, Blob][]): FormData {
  const form = new FormData();
  for (const [name, value] of Object.entries(fields)) form.append(name, value);
  for (const [name, file] of files) form.append('file', file, name);
  return form;
}
