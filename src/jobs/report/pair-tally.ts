import { agrees, fieldOf, fieldsOf, sameAnswer } from '../../core/agreement.js';
import { formatPath, type Json } from '../../core/json.js';
import { type PairedTest, pairedTest } from '../../core/paired.js';
import { MAX_FIELDS } from './gold-reader.js';

/** The test's figures are null without gold. */
export type Test = { [Figure in keyof PairedTest]: PairedTest[Figure] | null };

export interface PairFigures extends Test {
  rows: number;
  agreed: number;
  rightA: number | null;
  rightB: number | null;
}

export interface Difference {
  id: string;
  /** Null without gold. */
  right: 'a' | 'b' | 'both' | 'neither' | null;
  /** Only those that differ. */
  fields: { field: string; path: string[]; a: Json; b: Json; gold?: Json }[];
}

const NO_TEST = {
  onlyA: null,
  onlyB: null,
  pValue: null,
  difference: null,
  interval: null,
  better: null,
  moreRows: null,
};

type Counts = Record<'rows' | 'agreed' | 'both' | 'onlyA' | 'onlyB', number>;

/** Counts rows by who got them right, as a whole and for each field. */
export class PairTally {
  readonly whole = noCounts();
  readonly fields = new Map<string, Counts>();

  constructor(private readonly hasGold: boolean) {}

  /** With gold, only its fields are looked at. Returns how the answers differ, if they do. */
  add(id: string, answerA: Json, answerB: Json, gold: Json | undefined): Difference | undefined {
    const shapes = gold === undefined ? [answerA, answerB].filter((answer) => answer !== null) : [gold];
    const paths = new Map(shapes.flatMap((shape) => [...fieldsOf(shape)]).map(([path]) => [formatPath(path), path]));
    const whole = { a: true, b: true };
    const fields: Difference['fields'] = [];
    for (const [name, path] of paths) {
      const field = name || 'value';
      const [a = null, b = null, wanted] = [answerA, answerB, gold].map((each) => path.reduce(fieldOf, each ?? null));
      const right = { a: answerA !== null && agrees(wanted, a), b: answerB !== null && agrees(wanted, b) };
      const agreed = sameAnswer(a, b) && (gold === undefined || right.a === right.b);
      if (!this.fields.has(field) && this.fields.size < MAX_FIELDS) this.fields.set(field, noCounts());
      count(this.fields.get(field) ?? noCounts(), right, agreed);
      whole.a &&= right.a;
      whole.b &&= right.b;
      if (!agreed) fields.push({ field, path, a, b, ...(gold !== undefined && { gold: wanted }) });
    }
    count(this.whole, whole, fields.length === 0);
    if (fields.length === 0) return undefined;
    const right = whole.a ? (whole.b ? 'both' : 'a') : whole.b ? 'b' : 'neither';
    return { id, right: gold === undefined ? null : right, fields };
  }

  figuresOf({ rows, agreed, both, onlyA, onlyB }: Counts): PairFigures {
    if (!this.hasGold) return { rows, agreed, rightA: null, rightB: null, ...NO_TEST };
    return { rows, agreed, rightA: both + onlyA, rightB: both + onlyB, ...pairedTest(rows, onlyA, onlyB) };
  }
}

function noCounts(): Counts {
  return { rows: 0, agreed: 0, both: 0, onlyA: 0, onlyB: 0 };
}

function count(counts: Counts, { a, b }: { a: boolean; b: boolean }, agreed: boolean): void {
  counts.rows++;
  if (agreed) counts.agreed++;
  if (a || b) counts[a && b ? 'both' : a ? 'onlyA' : 'onlyB']++;
}
