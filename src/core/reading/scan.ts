import { matchAt, type Parsed, Unreadable } from './draft.js';
import { Parser } from './parser.js';

/** A complete value in a reply. */
export interface Candidate extends Parsed {
  start: number;
  /** Whether it stands within a line of prose. */
  inline: boolean;
}

/** JSON that could not be read. */
export interface Wreck {
  start: number;
  /** Its outermost keys as far as it was read, or undefined for an array. */
  keys: string[] | undefined;
  problem: string;
  at: number;
  endsEarly: boolean;
}

export interface Scan {
  candidates: Candidate[];
  wrecks: Wreck[];
  /** The reply without its thinking. */
  spoken: string;
  endsInThought: boolean;
}

const LANDMARK = /[{[]|<(\/?)(think|thinking|thought|reasoning|scratchpad)>/gi;
const OPENS_LIKE_JSON = /[{[]\s*["{[]/y;
const CLOSED_TOO_SOON = /\s*,\s*"[^"\n]{1,80}"\s*:/y;
const LINE_START = /(?:^|\n|```\w*|>)[ \t]*$/;

/** How many times over false starts may make the scan read a reply. It keeps the time linear. */
const MAX_REREADS = 16;

/** Finds the outermost objects and arrays in text. A part of a broken value is never offered as a value. */
export function scan(text: string): Scan {
  const found: Scan = { candidates: [], wrecks: [], spoken: '', endsInThought: false };
  let allowance = MAX_REREADS * text.length;
  let spokenFrom = 0;
  let at = 0;

  for (let mark = search(LANDMARK, text, at); mark; mark = search(LANDMARK, text, at)) {
    const { 1: slash, 2: tag, index: start } = mark;
    if (tag && slash) {
      // Some chat templates open the thinking block in the prompt, so that all before its end was thought.
      Object.assign(found, { candidates: [], wrecks: [], spoken: '' });
      at = spokenFrom = start + mark[0].length;
    } else if (tag) {
      const close = search(new RegExp(`</${tag}>`, 'gi'), text, start);
      found.spoken += text.slice(spokenFrom, start);
      found.endsInThought = !close;
      at = spokenFrom = close ? close.index + close[0].length : text.length;
    } else {
      const parser = new Parser(text, start);
      const result = refuseIfClosedTooSoon(parser.parse(), text);
      const inline = !LINE_START.test(text.slice(Math.max(0, start - 40), start));
      if (!(result instanceof Unreadable)) {
        found.candidates.push({ ...result, start, inline });
        at = result.end;
        continue;
      }
      allowance -= result.at - start;
      const isJson = parser.sawJson || (!inline && matchAt(OPENS_LIKE_JSON, text, start) !== undefined);
      at = isJson ? endOfWreck(text, start, inline) : start + 1;
      if (allowance < 0) at = Math.max(at, result.at);
      const keys = text[start] === '{' ? parser.keys : undefined;
      const endsEarly = result.at === text.length && at === text.length;
      if (isJson || endsEarly) found.wrecks.push({ start, keys, problem: result.problem, at: result.at, endsEarly });
    }
  }
  found.spoken += text.slice(spokenFrom);
  return found;
}

function refuseIfClosedTooSoon(result: Parsed | Unreadable, text: string): Parsed | Unreadable {
  if (result instanceof Unreadable) return result;
  const quoteWasText = /^["'][}\]]["']/.test(text.slice(result.end - 2, result.end + 1));
  const goesOn = quoteWasText || matchAt(CLOSED_TOO_SOON, text, result.end) !== undefined;
  return goesOn ? new Unreadable('it goes on after its closing bracket', result.end) : result;
}

const STRUCTURE = /"(?:[^"\\\n]|\\.){0,2000}"|[{}[\]]|\n[ \t]*```|\n[ \t\r]*(?=\n)|<\/think>/g;

/** Where broken JSON ends: at the bracket that balances its first, or at a fence, or with its paragraph of prose. */
function endOfWreck(text: string, start: number, inline: boolean): number {
  let depth = 0;
  for (let mark = search(STRUCTURE, text, start); mark; mark = search(STRUCTURE, text, STRUCTURE.lastIndex)) {
    const [token] = mark;
    if (token === '{' || token === '[') depth++;
    else if (token === '}' || token === ']') {
      if (--depth === 0 && matchAt(CLOSED_TOO_SOON, text, mark.index + 1) === undefined) return mark.index + 1;
      depth ||= 1;
    } else if (!token.startsWith('"') && (inline || token.trim())) return mark.index;
  }
  return text.length;
}

function search(pattern: RegExp, text: string, from: number): RegExpExecArray | null {
  pattern.lastIndex = from;
  return pattern.exec(text);
}
