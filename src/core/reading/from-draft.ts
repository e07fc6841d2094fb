import { formatPath, type Json, type Path } from '../json.js';
import type { Shape } from '../json-schema.js';
import { clip } from '../text.js';
import type { Issue } from '../verdict.js';
import { type Draft, MAX_DEPTH, Numeral } from './draft.js';
import { parseWhole } from './parser.js';

export interface DraftOptions {
  /** Whether to give values the type that the schema wants, where nothing is lost by it. */
  convert: boolean;
  nullForAbsent: boolean;
}

export interface DraftResult {
  answer: Json;
  conversions: string[];
  /** Numbers that `answer` holds only roughly. */
  issues: Issue[];
}

/** Repairs are stored with each attempt, so a long list of numbers in quotes must not make as long a list of notes. */
const MAX_NOTED_CONVERSIONS = 20;

/** Turns a draft into JSON. */
export function fromDraft(root: Draft, rootShape: Shape, options: DraftOptions): DraftResult {
  const conversions: string[] = [];
  const issues: Issue[] = [];

  function visit(given: Draft, shape: Shape, path: Path): Json {
    const converted = options.convert && path.length < MAX_DEPTH ? convert(given, shape) : undefined;
    if (converted !== undefined && conversions.length < MAX_NOTED_CONVERSIONS)
      conversions.push(`converted ${formatPath(path) || 'the answer'} from ${show(given)} to ${show(converted)}`);
    const draft = converted ?? given;

    if (Array.isArray(draft)) return draft.map((item, at) => visit(item, shape.at(at), [...path, at]));
    if (draft instanceof Map) {
      const own = shape.narrow((key) => draft.get(key));
      const isAbsent = (key: string, value: Draft): boolean =>
        options.nullForAbsent && value === null && own.isOptional(key) && !own.at(key).admits('null');
      const present = [...draft].filter(([key, value]) => !isAbsent(key, value));
      // Unlike assignment, `fromEntries` makes `__proto__` a key like any other.
      return Object.fromEntries(present.map(([key, value]) => [key, visit(value, own.at(key), [...path, key])]));
    }
    if (!(draft instanceof Numeral)) return draft;
    if (fitsDouble(draft.text)) return Number(draft.text);
    issues.push({
      rule: 'schema',
      path,
      message: 'This number is too large to be held exactly.',
      feedback: `Give a number between -${Number.MAX_SAFE_INTEGER} and ${Number.MAX_SAFE_INTEGER}, or a string where the schema allows one.`,
    });
    return draft.text;
  }

  return { answer: visit(root, rootShape, []), conversions, issues };
}

function convert(draft: Draft, shape: Shape): Draft | undefined {
  if (draft instanceof Numeral)
    return shape.admits('string') && !(shape.admits('number') && fitsDouble(draft.text)) ? draft.text : undefined;
  if (typeof draft !== 'string') return undefined;
  if (shape.admits('string')) return labelFor(draft, shape.labels);
  if (shape.admits('number') && isExactNumber(draft)) return new Numeral(draft);
  if (shape.admits('boolean') && /^(?:true|false)$/i.test(draft)) return draft.toLowerCase() === 'true';

  const encoded = parseWhole(draft);
  if (!encoded || encoded.conflict) return undefined;
  const wanted = Array.isArray(encoded.draft) ? 'array' : encoded.draft instanceof Map ? 'object' : undefined;
  return wanted && shape.admits(wanted) ? encoded.draft : undefined;
}

/** The one label that differs from `text` only in case or in the space around it. */
function labelFor(text: string, labels: readonly unknown[]): string | undefined {
  if (labels.includes(text)) return undefined;
  const folded = text.trim().toLowerCase();
  const alike = new Set(labels.filter((label) => typeof label === 'string').filter((l) => l.toLowerCase() === folded));
  return alike.size === 1 ? [...alike][0] : undefined;
}

/** Whether the number prints as the text again, zeros after the point aside. Not so for "007", "1e3" or a long id. */
function isExactNumber(text: string): boolean {
  if (text.length > 40 || !/^-?\d+(?:\.\d+)?$/.test(text)) return false;
  return String(Number(text)) === (text.includes('.') ? text.replace(/\.?0*$/, '') : text);
}

/** A long fraction may be rounded, as by any JSON reader, but a rounded integer is another integer. */
function fitsDouble(text: string): boolean {
  const number = Number(text);
  return Number.isFinite(number) && (Number.isSafeInteger(number) || /[.eE]/.test(text) || String(number) === text);
}

function show(draft: Draft): string {
  if (draft instanceof Numeral) return clip(draft.text, 40);
  if (draft instanceof Map) return 'an object';
  return Array.isArray(draft) ? 'an array' : clip(JSON.stringify(draft), 40);
}
