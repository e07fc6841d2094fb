import { type DefaultTreeAdapterTypes as Dom, defaultTreeAdapter, parse } from 'parse5';
import { UsageError } from '../../../core/errors.js';
import { count } from '../../../core/text.js';
import * as mark from '../markup.js';
import { numeral } from '../numerals.js';
import { linkedAmong, mayHoldText, Place, type Shown } from '../pictures.js';
import type { Container, Enclosure } from '../reading.js';
import { inSymbolFont } from '../symbols.js';
import { chosenText, inputText } from './controls.js';
import { type Attributes, attributesOf, childrenOf, rawText, type Style } from './dom.js';
import { Scripts } from './scripts.js';
import { StyleSheet } from './styles.js';
import { hasGap, isRaised, isStruck } from './typography.js';
import { blendsIn, hidesElement, hidesText, inheritedBy, isClosed, mayPaintElsewhere } from './visibility.js';

const tags = (list: string): Set<string> => new Set(list.split(' '));
const UNSEEN = tags('head title script style datalist rt rp annotation annotation-xml desc defs metadata');
const PARAGRAPHS = tags('p pre blockquote dl hr');
const LINES = tags(
  'div article aside section header footer main nav form fieldset legend center caption dt dd figure figcaption address details summary dialog text mtr',
);
const SET_APART = tags('button label mtd tspan');
const MAX_ELEMENTS = 1_000_000;
/** Each of these goes over the text within it again. Nested deeply around much text, they would take minutes. */
const REWORKING = /^(table|li|h[1-6]|s|del|strike)$/;
const MAX_REWORKED = 100e6;

/** What a browser shows: headings marked with `#`, a table's row on a line, and no styles, scripts or URLs. */
export function readHtml(html: string): Container & { images: Map<string, Shown> } {
  const page = new Page();
  const text = mark.finished(page.read(html));
  const { enclosures, images } = page;
  return { text, enclosures, images, linked: linkedAmong(images, text) };
}

class Page {
  /** The pictures that stand in the page itself, and how those are shown that it refers to. */
  readonly enclosures: Enclosure[] = [];
  readonly images = new Map<string, Shown>();
  readonly #scripts = new Scripts();
  readonly #styles = new StyleSheet(this.#scripts);
  readonly #elements: Dom.Element[] = [];
  #isLayered: boolean | undefined;
  #reworked = 0;
  readonly #place = new Place();

  read(html: string): string {
    let [depth, elements] = [0, 0];
    const treeAdapter: typeof defaultTreeAdapter = {
      ...defaultTreeAdapter,
      createElement: (...parts) => {
        const element = defaultTreeAdapter.createElement(...parts);
        this.#elements.push(element);
        return element;
      },
      onItemPush() {
        if (++depth > mark.MAX_DEPTH)
          throw new UsageError(`Its HTML is nested deeper than the limit of ${count(mark.MAX_DEPTH, 'level')}.`);
        if (++elements > MAX_ELEMENTS)
          throw new UsageError(`Its HTML has more than the limit of ${count(MAX_ELEMENTS, 'element')}. Split it.`);
      },
      onItemPop: (element) => {
        depth--;
        if (element.tagName !== 'style') return;
        const isInDoubt = /^(noscript|#document-fragment)$/.test(element.parentNode?.nodeName ?? '');
        this.#styles.add(rawText(element), attributesOf(element).media, isInDoubt);
      },
    };
    // XHTML closes these in their own tag, where HTML would take the rest of the page for their content.
    const closed = html.replace(/<(title|script|style|textarea|iframe)\b([^<>]*)\/>/gi, '<$1$2></$1>');
    this.#scripts.add(closed);
    // A script may bring rules too, and Outlook draws the shapes that stand in comments.
    this.#styles.isIncomplete ||= /<link\b[^<>]*stylesheet|<script\b[^<>]*\ssrc=|<v:(rect|roundrect|background)/i.test(
      html,
    );
    return this.#content(parse(closed, { treeAdapter, scriptingEnabled: false }), { backdrop: 'white' });
  }

  /** `inherited` holds the properties that pass from an element to what is inside it. */
  #content({ childNodes }: Dom.ParentNode, inherited: Style, between = ''): string {
    let text = '';
    for (const node of childNodes) {
      if ('tagName' in node) text += this.#element(node, inherited) + between;
      else if ('value' in node) {
        const shown = this.#shownText(node.value, inherited);
        this.#place.pass(shown);
        text += shown + between;
      }
    }
    return text;
  }

  #element(element: Dom.Element, outer: Style): string {
    const seen = this.#seen(element, outer);
    if (!seen) return '';
    const { tagName: tag } = element;
    const { attributes, style, inherited } = seen;
    const display = style.display ?? '';
    let text =
      this.#special(element, attributes, style, inherited) ??
      this.#content(element, inherited, /flex|grid/.test(display) ? ' ' : '');
    text = this.#generated(element, 'before', inherited) + text + this.#generated(element, 'after', inherited);
    if (REWORKING.test(tag)) this.#reworked += text.length;
    if (this.#reworked > MAX_REWORKED) throw new UsageError('Its HTML is nested too deeply for its length. Split it.');

    if (isStruck(tag, style)) text = mark.struck(text);
    if (/^(checkbox|radio|switch)$/.test(attributes.role ?? '') && attributes['aria-checked'] && !/[☐☒]/.test(text))
      text = ` ${mark.tick(attributes['aria-checked'] === 'true')} ${text}`;
    if (tag === 'sup' || isRaised(tag, style, text)) return mark.raised(text);
    if (tag === 'sub' || style['vertical-align'] === 'sub') return mark.lowered(text);
    if (/^h[1-6]$/.test(tag)) return mark.heading(Number(tag[1]), text);
    if (/^(inline-|table-cell)/.test(display) || SET_APART.has(tag) || /left|right/.test(style.float ?? ''))
      return ` ${text} `;
    if (hasGap(style, 'left')) text = mark.GAP + text;
    if (hasGap(style, 'right')) text += mark.GAP;
    if (display === 'inline') return text;
    if (PARAGRAPHS.has(tag)) return mark.paragraph(text);
    const isBlock = LINES.has(tag) || tag === 'li' || /block|flex|grid|table|list/.test(display);
    return isBlock || style.position === 'absolute' ? mark.line(text) : text;
  }

  /** Nothing for an element that is not shown. */
  #seen(element: Dom.Element, outer: Style): { attributes: Attributes; style: Style; inherited: Style } | undefined {
    const { tagName: tag } = element;
    const attributes = attributesOf(element);
    const written = this.#styles.styleOf(element);
    const isHidden = (style: Style): boolean =>
      hidesElement(tag, style) || (!style.display && isClosed(tag, attributes));
    const style = isHidden(written) || hidesText(written) ? this.#scripts.shown(attributes, written) : written;
    const inherited = inheritedBy(tag, attributes, style, outer);
    if (this.#styles.isIncomplete) inherited.backdrop = undefined;
    // A page that hides all of itself is shown by a script.
    if (tag === 'html' || tag === 'body')
      return { attributes, style: {}, inherited: { color: inherited.color, backdrop: inherited.backdrop } };
    // A page that draws its own check boxes hides the real ones, which still hold the state.
    const isRedrawn = tag === 'input' && /^(checkbox|radio)$/i.test(attributes.type ?? '');
    if (!isRedrawn && (UNSEEN.has(tag) || isHidden(style))) return undefined;
    return { attributes, style, inherited };
  }

  #shownText(text: string, style: Style): string {
    if (hidesText(style) || (blendsIn(style) && !this.#hasLayers())) return ' ';
    const spaced = style['white-space']?.startsWith('pre')
      ? text.replaceAll(' ', mark.SPACE).replaceAll('\f', '\n')
      : text.replace(/[ \t\r\n\f]+/g, ' ');
    return inSymbolFont(style['font-family']?.replace(/["']/g, '') ?? '', spaced.replace(/[\u00ad\u200b]/g, ''));
  }

  /** Whether anything but an element's ancestors may be behind it. */
  #hasLayers(): boolean {
    this.#isLayered ??= this.#elements.some((element) =>
      ([undefined, 'before', 'after'] as const).some((part) =>
        mayPaintElsewhere(element.tagName, attributesOf(element), this.#styles.styleOf(element, part)),
      ),
    );
    return this.#isLayered;
  }

  /** The text that a rule puts before or after an element, such as a minus sign. Icons are not text. */
  #generated(element: Dom.Element, part: 'before' | 'after', inherited: Style): string {
    const style = this.#styles.styleOf(element, part);
    const [, , words] = /^(["'])([^"']+)\1$/.exec(style.content ?? '') ?? [];
    if (!words || hidesElement('', style)) return '';
    const unescaped = words.replace(/\\([\da-f]{1,5}) ?/gi, (_, code) => String.fromCodePoint(Number(`0x${code}`)));
    return this.#shownText(unescaped.replace(/\p{Co}/gu, ''), inheritedBy('', {}, style, inherited));
  }

  /** The text of an element that shows more, or less, than what is inside it. */
  #special(element: Dom.Element, attributes: Attributes, style: Style, inherited: Style): string | undefined {
    const parts = (): string[] => childrenOf(element).map((child) => mark.oneLine(this.#element(child, inherited)));
    switch (element.tagName) {
      case 'br':
        return mark.BREAK;
      case 'iframe':
        return attributes.srcdoc ? mark.paragraph(this.read(attributes.srcdoc)) : this.#image(element, style);
      case 'template':
        return attributes.shadowrootmode ? this.#content((element as Dom.Template).content, inherited) : '';
      case 'img':
      case 'embed':
        return this.#image(element, style);
      case 'input':
        return ` ${inputText(attributes)} `;
      case 'select':
        return ` ${chosenText(element)} `;
      case 'textarea':
        return ` ${this.#content(element, inherited)} `;
      case 'progress':
      case 'meter':
        return ` ${rawText(element).trim() || (attributes.value ?? '')} `;
      case 'ol':
      case 'ul':
        return this.#list(element, attributes, style, inherited);
      case 'table':
        return this.#table(element, inherited);
      default:
        return FORMULAS.get(element.tagName)?.(parts());
    }
  }

  #image(element: Dom.Element, style: Style): string {
    const { src = '', alt = '', ...attributes } = attributesOf(element);
    const pixels = (side: string): number =>
      Number(style[side]?.replace(/px$/, '')) || Number(attributes[side]?.replace(/px$/, ''));
    const [, type, data] = /^data:image\/(png|jpe?g|gif|webp|tiff);base64,(.*)/is.exec(src) ?? [];
    const label = `${alt} ${attributes.class ?? ''} ${attributes.id ?? ''}`;
    const shown = { label, width: pixels('width'), height: pixels('height'), ...this.#place.now };
    const bytes = data && Buffer.from(data, 'base64');
    if (!bytes) this.images.set(src, shown);
    else if (mayHoldText(bytes, shown))
      this.enclosures.push({ kind: 'picture', name: `image${this.enclosures.length + 1}.${type}`, bytes });
    return alt && ` ${alt} `;
  }

  #list(list: Dom.Element, { start, type = '1', reversed }: Attributes, style: Style, inherited: Style): string {
    const step = reversed === undefined ? 1 : -1;
    const first = step > 0 ? 1 : childrenOf(list).filter(({ tagName }) => tagName === 'li').length;
    const named = style['list-style-type'] ?? style['list-style'] ?? '';
    const format = LIST_STYLES.find(([name, letter]) => (named ? name.test(named) : letter === type))?.[2] ?? 'decimal';
    let number = Number.parseInt(start ?? '', 10);
    number = (Number.isNaN(number) ? first : number) - step;
    const entries = list.childNodes.map((node) => {
      if (!('tagName' in node)) return 'value' in node ? this.#shownText(node.value, inherited) : '';
      const text = this.#element(node, inherited);
      if (node.tagName !== 'li' || !text || format === 'none') return text;
      number = Number(attributesOf(node).value) || number + step;
      return mark.entry(list.tagName === 'ol' ? `${numeral(number, format)}.` : '*', text);
    });
    return (list.parentNode?.nodeName === 'li' ? mark.line : mark.paragraph)(entries.join(''));
  }

  #table(table: Dom.Element, inherited: Style): string {
    const within = (parent: Dom.Element, outer: Style, names: RegExp) =>
      childrenOf(parent).flatMap((element) => {
        const seen = names.test(element.tagName) && this.#seen(element, outer);
        return seen ? { element, outer, ...seen } : [];
      });
    const groups = [/^thead$/, /^tbody$/, /^tfoot$/].flatMap((name) => within(table, inherited, name));
    const rows = groups.flatMap((group) =>
      within(group.element, group.inherited, /^tr$/).map((row, y, { length }) =>
        within(row.element, row.inherited, /^t[dh]$/).map(({ element, outer, attributes: { colspan, rowspan } }) => {
          const text = this.#element(element, outer);
          return {
            text: isStruck('tr', row.style) || isStruck('tbody', group.style) ? mark.struck(text) : text,
            columns: Math.max(1, Number.parseInt(colspan ?? '', 10) || 1),
            // A merged cell ends with its group of rows, and 0 means all of them.
            rows: Math.min(length - y, rowspan === '0' ? length : Math.max(1, Number.parseInt(rowspan ?? '', 10) || 1)),
          };
        }),
      ),
    );
    const captions = within(table, inherited, /^caption$/).map(({ element }) => this.#element(element, inherited));
    return captions.join('') + mark.table(rows);
  }
}

const LIST_STYLES: [css: RegExp, type: string, format: string][] = [
  [/lower-(alpha|latin)/, 'a', 'lowerLetter'],
  [/upper-(alpha|latin)/, 'A', 'upperLetter'],
  [/lower-roman/, 'i', 'lowerRoman'],
  [/upper-roman/, 'I', 'upperRoman'],
  [/none/, 'none', 'none'],
];

/** MathML's elements, from the texts of their parts. */
const FORMULAS = new Map<string, (parts: string[]) => string>([
  ['mfrac', ([above = '', below = '']) => mark.fraction(above, below)],
  ['msup', ([base = '', power = '']) => mark.scripted(base, '', power)],
  ['msub', ([base = '', index = '']) => mark.scripted(base, index, '')],
  ['msubsup', ([base = '', index = '', power = '']) => mark.scripted(base, index, power)],
  ['munderover', ([base = '', from = '', to = '']) => mark.scripted(base, from, to)],
  ['msqrt', (parts) => mark.root(parts.join(''), '')],
  ['mroot', ([base = '', degree = '']) => mark.root(base, degree)],
  ['mfenced', (parts) => `(${parts.join(', ')})`],
]);
