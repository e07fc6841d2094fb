// A model that copies `\frac` or `C:\temp` without doubling the backslash writes valid JSON, which holds a form feed or
// a tab. Some providers parse the JSON before Amends sees it, so the decoded string is what must be looked at.

const ESCAPES = new Map(Object.entries({ '\b': '\\b', '\f': '\\f', '\n': '\\n', '\r': '\\r', '\t': '\\t' }));

/** A control character, half a surrogate pair, U+FFFD or a run of backslashes; the word after it; and the next character. */
const MARK = /([\p{Cc}\p{Cs}\ufffd]|\\+)([\p{L}\p{N}]*)(?=([\s\S]?))/gu;
const UNICODE_ESCAPE = /(?:\\u[\da-f]{4}|\\x[\da-f]{2})+/gi;

/** Tabs and line breaks are ordinary text, except where they spell a LaTeX command or begin a Windows path. */
const LATEX =
  /^\\(?:times|text(?:bf|it|rm|tt)?|theta|tau|tanh?|tfrac|tilde|triangle|therefore|neq|nabla|notin|newline)$/;
const DRIVE = /(?<![\p{L}\p{N}])[C-H]:$/u;

/** Reads the strings of a reply beside the text that they may have been copied from. */
export class EscapeReader {
  #marks?: Set<string>;
  readonly #hasBackslash: boolean;

  constructor(private readonly source: string) {
    this.#hasBackslash = source.includes('\\');
  }

  /** `text` as the source has it, and the first escape that is neither the source's nor likely to be meant. */
  read(text: string): { text: string; unmeant?: string } {
    let unmeant: string | undefined;
    const decoded = this.#decodeAgain(text);
    const restored = decoded.replace(MARK, (whole, mark: string, word: string, next: string, at) => {
      const ordinary = isOrdinary(mark, word, decoded.slice(Math.max(0, at - 3), at));
      if (ordinary && !this.#hasBackslash) return whole;
      // A short word proves little by itself.
      const after = word.length < 2 ? next : '';
      if (this.#has(whole + after) || (mark === '\ufffd' && this.source.includes(mark))) return whole;
      const literal = (mark.startsWith('\\') ? mark + mark : ESCAPES.get(mark))?.concat(word);
      if (literal && this.#has(literal + (ESCAPES.has(after) ? '\\' : after))) return literal;
      if (!ordinary) unmeant ??= literal ?? codeOf(mark);
      return whole;
    });
    return { text: restored, unmeant };
  }

  /** Undoes escaping that was done twice, as in `caf\\u00e9`. */
  #decodeAgain(text: string): string {
    if (!text.includes('\\')) return text;
    const orSource = (written: string, meant: string): string =>
      !this.source.includes(written) && this.source.includes(meant) ? meant : written;
    const decoded = text.replace(UNICODE_ESCAPE, (escapes) => orSource(escapes, parseEscapes(escapes)));
    return orSource(decoded, decoded.replace(/\\[nrt"\\]/g, parseEscapes));
  }

  #has(marked: string): boolean {
    this.#marks ??= new Set([...this.source.matchAll(MARK)].flatMap(({ 0: whole, 3: next }) => [whole, whole + next]));
    return this.#marks.has(marked);
  }
}

function isOrdinary(mark: string, word: string, before: string): boolean {
  if (mark.startsWith('\\')) return true;
  if (mark === '\r') return word === '';
  if (mark !== '\n' && mark !== '\t') return false;
  return !LATEX.test(ESCAPES.get(mark) + word) && !(mark === '\t' && word !== '' && DRIVE.test(before));
}

function parseEscapes(escapes: string): string {
  return JSON.parse(`"${escapes.replaceAll('\\U', '\\u').replace(/\\x/gi, '\\u00')}"`) as string;
}

function codeOf(character: string): string {
  return `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;
}
