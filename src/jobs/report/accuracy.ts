import { agrees, fieldOf, isBlank } from '../../core/agreement.js';
import { UsageError } from '../../core/errors.js';
import { foldColumn, type Row } from '../../core/item.js';
import { formatPath, isRecord, type Json, type JsonSchema } from '../../core/json.js';
import { Shape } from '../../core/json-schema.js';
import { acceptedValue } from '../../core/reply.js';
import { clip } from '../../core/text.js';
import { listColumns, lookUp } from '../../task/prompt.js';
import { type History, isFinished } from './histories.js';

/** Counts of items. Reviewers' values are in none of them. */
export interface FieldAccuracy {
  compared: number;
  /** Right in the first reply, whether or not that passed. */
  before: number;
  /** Right in the accepted value, or in the last reply where none was accepted. */
  after: number;
  /** Wrong before and right after, and the other way round. */
  fixed: number;
  spoiled: number;
  /** Accepted, and of those, wrong all the same. */
  accepted: number;
  acceptedWrong: number;
}

export interface Accuracy {
  column: string;
  /** An item is right as a whole when each of its compared fields is. */
  whole: FieldAccuracy;
  fields: (FieldAccuracy & { field: string })[];
  /** Finished items with a blank in the column, or no field to compare. */
  withoutGold: number;
  /** Fields of the column that the task does not ask for. */
  ignoredFields: string[];
}

/** Gold that is keyed by free text would add fields without end. */
const MAX_FIELDS = 200;

export class AccuracyTally {
  readonly #whole = noAccuracy();
  readonly #fields = new Map<string, FieldAccuracy>();
  readonly #ignored = new Set<string>();
  /** The answer's own fields. None if it is no object, or has no schema. */
  readonly #asked: string[];
  #withoutGold = 0;
  #hasColumn = false;
  #someRow: Row = {};

  constructor(
    readonly column: string,
    schema: JsonSchema | null,
  ) {
    this.#asked = new Shape(schema ?? {}).keys;
  }

  add({ item, attempts, input = {} }: History): void {
    const cell = lookUp(input, this.column);
    this.#hasColumn ||= cell !== undefined;
    this.#someRow = input;
    if (!isFinished(item)) return;
    const wanted = isBlank(cell) ? [] : [...fieldsOf(this.#goldOf(cell as Json, item.id))];
    if (wanted.length === 0) return void this.#withoutGold++;

    const answers = attempts
      .filter(({ round, counted }) => counted && round >= item.firstRound)
      .map(({ judgement }) => judgement && acceptedValue(judgement));
    const accepted = item.status === 'accepted';
    const [first = null, last = null] = [answers[0], accepted ? item.value : answers.at(-1)];
    const whole = { before: true, after: true };
    for (const [path, gold] of wanted) {
      const isRight = (answer: Json): boolean => answer !== null && agrees(gold, path.reduce(fieldOf, answer));
      const [before, after] = [isRight(first), isRight(last)];
      whole.before &&= before;
      whole.after &&= after;
      const field = formatPath(path) || 'value';
      if (!this.#fields.has(field) && this.#fields.size < MAX_FIELDS) this.#fields.set(field, noAccuracy());
      score(this.#fields.get(field) ?? noAccuracy(), { before, after }, accepted);
    }
    score(this.#whole, whole, accepted);
  }

  summary(): Accuracy {
    if (!this.#hasColumn)
      throw new UsageError(
        `The input has no column "${this.column}" for --gold. ${clip(listColumns(this.#someRow), 400)}`,
      );
    return {
      column: this.column,
      whole: this.#whole,
      fields: Array.from(this.#fields, ([field, accuracy]) => ({ field, ...accuracy })),
      withoutGold: this.#withoutGold,
      ignoredFields: [...this.#ignored],
    };
  }

  /** A cell in the shape of an answer, with only the fields that the task asks for. */
  #goldOf(cell: Json, id: string): Json {
    const gold = parseGold(cell);
    if (this.#asked.length === 0) return gold;
    const askedAs = (name: string): string | undefined =>
      this.#asked.find((each) => foldColumn(each) === foldColumn(name));
    if (!isRecord(gold)) {
      const field = this.#asked.length === 1 ? this.#asked[0] : askedAs(this.column.replace(/^.*\./, ''));
      if (field !== undefined) return { [field]: gold };
      throw new UsageError(
        `Item ${id} has a bare value in "${this.column}", but the answer has the fields ${this.#asked.join(', ')}. Name the column after one of them, or put a JSON object in it.`,
      );
    }
    const kept: [string, Json][] = [];
    for (const [name, value] of Object.entries(gold)) {
      const field = askedAs(name);
      if (field !== undefined) kept.push([field, value]);
      else if (this.#ignored.size < MAX_FIELDS) this.#ignored.add(name);
    }
    return Object.fromEntries(kept);
  }
}

/** A table can hold an object or a list only as JSON text. */
export function parseGold(cell: Json): Json {
  try {
    return typeof cell === 'string' && /^\s*[[{]/.test(cell) ? JSON.parse(cell) : cell;
  } catch {
    return cell;
  }
}

/** A list is one field. */
function* fieldsOf(gold: Json, path: string[] = []): Generator<[string[], Json]> {
  if (!isRecord(gold)) yield [path, gold];
  else for (const [name, part] of Object.entries(gold)) yield* fieldsOf(part, [...path, name]);
}

function noAccuracy(): FieldAccuracy {
  return { compared: 0, before: 0, after: 0, fixed: 0, spoiled: 0, accepted: 0, acceptedWrong: 0 };
}

function score(tally: FieldAccuracy, { before, after }: { before: boolean; after: boolean }, accepted: boolean): void {
  tally.compared++;
  if (before) tally.before++;
  if (after) tally.after++;
  if (before !== after) tally[after ? 'fixed' : 'spoiled']++;
  if (accepted) tally.accepted++;
  if (accepted && !after) tally.acceptedWrong++;
}
