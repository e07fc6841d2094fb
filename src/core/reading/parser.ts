import type { Path } from '../json.js';
import { type Draft, MAX_DEPTH, matchAt, Numeral, type Parsed, sameDraft, Unreadable } from './draft.js';
import { CLOSING_QUOTES, readString } from './strings.js';

const SPACE = /\s*/y;
const COMMENT = /(?:\/\/|#(?=[ \t]))[^\n]*|\/\*[\s\S]*?(?:\*\/|$)/y;
/** A comment that stands for what the model did not write out, such as `// … and 40 more`. */
const ELISION =
  /^[\s/*#(]{0,20}(?:\.\.\.|…)|\b(?:etc|and so on|omitted|truncated|for brevity|\d+ more)\b|^\W{0,20}(?:(?:add|and|the) )?(?:more|rest|remaining|other|additional|further|continued?s?|repeat)\b/i;
const NUMBER = /-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?(?![\w.])/y;
const MORE_DIGITS = /(?:,\d{2,3}(?!\d)){0,5}(?:\.\d+)?/y;
const WORD = /[\p{L}_$][\p{L}\p{N}_$]*/uy;
const LAST_TOKEN = /[\w.+-]*\s*$/y;
const JSON_WORDS = new Map<string, Draft>(Object.entries({ true: true, false: false, null: null }));
const PYTHON_WORDS = new Map<string, Draft>(Object.entries({ True: true, False: false, None: null }));

/** Reads one value, forgiving the slips of syntax that have a single meaning. It never supplies missing content. */
export class Parser {
  /** The keys of the outermost object, as far as it was read. */
  readonly keys: string[] = [];
  /** Whether enough was read to tell JSON, though perhaps broken, from a bracket in prose. */
  sawJson = false;

  private readonly repairs = new Set<string>();
  private readonly path: (string | number)[] = [];
  private conflict: Path | undefined;

  constructor(
    private readonly text: string,
    private at = 0,
    /** Hears where each field and entry stands. */
    private readonly onValue?: (path: Path, value: Draft, start: number, end: number) => void,
  ) {}

  parse(): Parsed | Unreadable {
    try {
      const draft = this.value();
      return { draft, end: this.at, repairs: [...this.repairs], conflict: this.conflict };
    } catch (thrown) {
      if (thrown instanceof Unreadable) return thrown;
      throw thrown;
    }
  }

  private value(): Draft {
    const next = this.peek();
    if (next === '{') return this.object();
    if (next === '[') return this.array();
    if (next in CLOSING_QUOTES) return this.string('value');
    const number = this.take(NUMBER);
    if (number) return new Numeral(number, number + matchAt(MORE_DIGITS, this.text, this.at));

    const word = matchAt(WORD, this.text, this.at) ?? '';
    const literal = JSON_WORDS.has(word) ? JSON_WORDS.get(word) : PYTHON_WORDS.get(word);
    if (literal === undefined) return this.fail('a value was expected');
    if (PYTHON_WORDS.has(word)) this.repairs.add('read Python literals as JSON');
    this.at += word.length;
    return literal;
  }

  private object(): Draft {
    const entries = new Map<string, Draft>();
    this.members('}', () => {
      const key = this.key();
      if (this.path.length === 0) this.keys.push(key);
      const value = this.child(key);
      if (entries.has(key)) {
        if (sameDraft(entries.get(key), value)) this.repairs.add('dropped a repeated key');
        else this.conflict ??= [...this.path, key];
      }
      entries.set(key, value);
    });
    return entries;
  }

  private array(): Draft {
    const items: Draft[] = [];
    this.members(']', () => {
      const item = this.child(items.length);
      // Numbers alone prove nothing: [0, 1) is an interval.
      if (Array.isArray(item) || (items.length > 0 && typeof item === 'string')) this.sawJson = true;
      items.push(item);
    });
    return items;
  }

  private members(closer: string, readMember: () => void): void {
    if (this.path.length >= MAX_DEPTH) {
      this.sawJson = true;
      throw new Unreadable(`it is nested more than ${MAX_DEPTH} levels deep`, this.at);
    }
    this.at++;
    while (this.peek() !== closer) {
      readMember();
      const end = this.at;
      const next = this.peek();
      if (next === closer) break;
      if (next === ',') {
        this.at++;
        if (this.peek() === closer) this.repairs.add('removed a trailing comma');
      } else if (this.text.slice(end, this.at).includes('\n') ? /["'{[\w-]/.test(next) : closer === '}' && next === '"')
        this.repairs.add('added a missing comma');
      else this.fail(`a comma or ${closer} was expected`);
    }
    this.at++;
  }

  private key(): string {
    const quoted = this.peek() in CLOSING_QUOTES;
    const key = quoted ? this.string('key') : this.take(WORD);
    if (key === undefined) return this.fail('a key in double quotes was expected');
    if (this.peek() !== ':') return this.fail('a colon was expected');
    this.at++;
    if (quoted || this.peek() in CLOSING_QUOTES) this.sawJson = true;
    if (!quoted) this.repairs.add('quoted bare keys');
    return key;
  }

  private child(key: string | number): Draft {
    this.path.push(key);
    this.peek();
    const start = this.at;
    const value = this.value();
    this.onValue?.(this.path, value, start, this.at);
    this.path.pop();
    return value;
  }

  private string(role: 'key' | 'value'): string {
    const { value, end } = readString(this.text, this.at, role, this.repairs);
    this.at = end;
    return value;
  }

  /** Moves past white space and comments, and gives the next character: empty at the end. */
  private peek(): string {
    for (;;) {
      this.take(SPACE);
      const comment = this.take(COMMENT);
      if (!comment) return this.text.charAt(this.at);
      if (ELISION.test(comment))
        throw new Unreadable('a comment stands in for part of the answer', this.at - comment.length);
      this.repairs.add('removed comments');
    }
  }

  private take(pattern: RegExp): string | undefined {
    const match = matchAt(pattern, this.text, this.at);
    this.at += match?.length ?? 0;
    return match;
  }

  /** Half a word or number at the very end is an early end, and no slip of syntax. */
  private fail(problem: string): never {
    this.take(LAST_TOKEN);
    throw new Unreadable(problem, this.at);
  }
}

/** The value that `text` holds from end to end, if it is one. */
export function parseWhole(text: string): Parsed | undefined {
  const parsed = new Parser(text).parse();
  return parsed instanceof Unreadable || text.slice(parsed.end).trim() ? undefined : parsed;
}
