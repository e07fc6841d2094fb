import { formatPath, type Json, type Path } from '../json.js';
import type { Shape } from '../json-schema.js';
import { clip } from '../text.js';
import type { Issue } from '../verdict.js';
import { type Draft, MAX_DEPTH, Numeral } from './draft.js';
import type { EscapeReader } from './escapes.js';
import { respell, unwrap } from './keys.js';
import { fitsDouble, isPlainNumber, type NumeralReader } from './numerals.js';
import { parseWhole } from './parser.js';

export interface DraftOptions {
  /** Whether to give values the types and keys that the schema wants, where nothing is lost by it. */
  convert: boolean;
  nullForAbsent: boolean;
  escapes: EscapeReader;
  numerals: NumeralReader;
}

export interface DraftResult {
  answer: Json;
  repairs: string[];
  /** Strings and numbers that `answer` may not hold as they were meant. */
  issues: Issue[];
}

/** Repairs are stored with each attempt, so a long list of numbers in quotes must not make as long a list of notes. */
const MAX_NOTED_REPAIRS = 20;

/** Turns a draft into JSON. */
export function fromDraft(root: Draft, rootShape: Shape, options: DraftOptions): DraftResult {
  const repairs: string[] = [];
  const issues: Issue[] = [];
  const note = (repair: string): void => void (repairs.length < MAX_NOTED_REPAIRS && repairs.push(repair));

  function visit(given: Draft, shape: Shape, path: Path): Json {
    const converted = options.convert && path.length < MAX_DEPTH ? convert(given, shape, options) : undefined;
    if (converted !== undefined) note(`converted ${nameOf(path)} from ${show(given)} to ${show(converted)}`);
    const draft = converted ?? given;

    if (Array.isArray(draft)) return draft.map((item, at) => visit(item, shape.at(at), [...path, at]));
    if (draft instanceof Map) return object(options.convert ? withOwnKeys(draft, shape, path) : draft, shape, path);
    if (draft instanceof Numeral) return number(draft, shape, path);
    return typeof draft === 'string' ? string(draft, path) : draft;
  }

  function withOwnKeys(given: Map<string, Draft>, shape: Shape, path: Path): Map<string, Draft> {
    // Further in, a wrapper such as "billing" may say which of several things it holds.
    const inner = path.length === 0 ? unwrap(given, shape) : undefined;
    if (inner) note(`took the answer out of ${show([...given.keys()].join())}`);
    const draft = inner ?? given;
    const respelt = respell(
      draft,
      shape.narrow((key) => draft.get(key)),
    );
    if (respelt) note(`spelt the keys of ${nameOf(path)} as the schema does`);
    return respelt ?? draft;
  }

  function object(draft: Map<string, Draft>, shape: Shape, path: Path): Json {
    const own = shape.narrow((key) => draft.get(key));
    const isAbsent = (key: string, value: Draft): boolean =>
      options.nullForAbsent && value === null && own.isOptional(key) && !own.at(key).admits('null');
    const present = [...draft].filter(([key, value]) => !isAbsent(key, value));
    // Unlike assignment, `fromEntries` makes `__proto__` a key like any other.
    return Object.fromEntries(
      present.map(([key, value]) => [string(key, path), visit(value, own.at(key), [...path, key])]),
    );
  }

  function string(draft: string, path: Path): string {
    const { text, unmeant } = options.escapes.read(draft);
    if (text !== draft) note(`read the backslashes in ${nameOf(path)} as the source has them`);
    if (unmeant)
      issues.push({
        rule: 'bad_escape',
        path,
        message: `JSON reads the escape in ${clip(unmeant, 40)} as a character that is not text, and not in the source.`,
        feedback: 'Write each backslash twice, and write other characters as they are, with no escape.',
      });
    return text;
  }

  function number(draft: Numeral, shape: Shape, path: Path): Json {
    if (!fitsDouble(draft.text)) {
      const feedback = 'Give at most 15 significant digits, or a string where the schema allows one.';
      issues.push({ rule: 'schema', path, message: 'This number cannot be held exactly.', feedback });
      return draft.text;
    }
    const wantsInteger = shape.branches.some(({ type }) => type === 'integer');
    const copied = options.numerals.copiedSeparator(draft, wantsInteger);
    if (copied)
      issues.push({
        rule: 'schema',
        path,
        message: `${copied} is written as in the source, where its separator may mean something else than in JSON.`,
        feedback: 'Write the number with no thousands separator, a point before any decimals, and no zeros after them.',
      });
    return Number(draft.text);
  }

  return { answer: visit(root, rootShape, []), repairs, issues };
}

function convert(draft: Draft, shape: Shape, { numerals }: DraftOptions): Draft | undefined {
  if (draft instanceof Numeral) {
    const wantsText = shape.admits('string') && !(shape.admits('number') && fitsDouble(draft.text));
    return wantsText && numerals.isIntact(draft) ? draft.text : undefined;
  }
  if (typeof draft !== 'string') return undefined;
  if (shape.admits('string')) return labelFor(draft, shape);
  if (shape.admits('number') && isPlainNumber(draft)) return new Numeral(draft);
  if (shape.admits('boolean') && /^(?:true|false)$/i.test(draft)) return draft.toLowerCase() === 'true';

  const encoded = parseWhole(draft);
  if (!encoded || encoded.conflict) return undefined;
  const wanted = Array.isArray(encoded.draft) ? 'array' : encoded.draft instanceof Map ? 'object' : undefined;
  return wanted && shape.admits(wanted) ? encoded.draft : undefined;
}

/** The one label that differs from `text` only in case or in the space around it. */
function labelFor(text: string, { labels }: Shape): string | undefined {
  if (labels.includes(text)) return undefined;
  const folded = text.trim().toLowerCase();
  const alike = new Set(labels.filter((label) => typeof label === 'string').filter((l) => l.toLowerCase() === folded));
  return alike.size === 1 ? [...alike][0] : undefined;
}

function nameOf(path: Path): string {
  return formatPath(path) || 'the answer';
}

function show(draft: Draft): string {
  if (draft instanceof Numeral) return clip(draft.text, 40);
  if (draft instanceof Map) return 'an object';
  return Array.isArray(draft) ? 'an array' : clip(JSON.stringify(draft), 40);
}
