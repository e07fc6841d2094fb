import { posix } from 'node:path';
import { MAX_ROW_SIZE } from '../../../files/read/record.js';
import { child, children, descendants, isOn, parseXml, settingOf, type Xml } from '../../../files/read/xml.js';
import { refuseAsRow, unzip } from '../../../files/read/zip.js';
import * as mark from '../markup.js';
import { linkedAmong, mayHoldText, Place, type Shown } from '../pictures.js';
import type { Container, Enclosure } from '../reading.js';
import { plainText, Story, type Surroundings } from './story.js';
import { Numbering, Styles } from './styles.js';

const EMUS_A_PIXEL = 9525;

/** Page headers, the body, footnotes and endnotes, and page footers. */
export async function readDocx(bytes: Buffer): Promise<Container> {
  return new WordDocument(await unzip(bytes, /./, MAX_ROW_SIZE).catch(refuseAsRow)).read();
}

class WordDocument {
  readonly #styles: Styles;
  readonly #numbering: Numbering;
  readonly #prompts: Surroundings['prompts'];
  readonly #notes: Xml[] = [];
  readonly #enclosures = new Map<string, Enclosure>();
  readonly #linked = new Map<string, Shown>();
  readonly #place = new Place();

  constructor(private readonly parts: Map<string, Buffer>) {
    this.#styles = new Styles(this.#xml('word/styles.xml'));
    this.#numbering = new Numbering(this.#xml('word/numbering.xml'), this.#styles);
    const glossary = children(child(this.#xml('word/glossary/document.xml'), 'docParts'), 'docPart');
    this.#prompts = new Map(glossary.map((part) => [settingOf(part, 'docPartPr', 'name'), plainText(part)]));
  }

  read(): Container {
    const main = this.#named(/^word\/document\d*\.xml$/i)[0] as string;
    const behindText = ['behindDoc="1"', 'behindDoc="true"', 'z-index:-', '<w:framePr', '<w:background'];
    const hasBackdrop = this.#named(/^word\/(document|header|footer)\d*\.xml$/i).some((part) =>
      behindText.some((sign) => this.parts.get(part)?.includes(sign)),
    );
    const story = new Story(this.#surroundingsOf(main), !hasBackdrop);
    const [blocks, sections]: [string[], Xml[]] = [[], []];
    parseXml(this.parts.get(main), (block) => {
      blocks.push(story.text(block));
      this.#place.pass(blocks.at(-1) as string);
      const section = block.name === 'sectPr' ? block : child(block, 'pPr', 'sectPr');
      if (section) sections.push(section);
    });
    const unused = this.#unusedMargins(sections).map(this.#targetsOf(main));
    const margins = (names: RegExp): string => {
      const parts = this.#named(names).filter((part) => !unused.includes(part));
      return [...new Set(parts.map((part) => this.#storyOf(part).content(this.#xml(part))))].join('');
    };
    const body = blocks.join('') + this.#noteTexts();
    const text = mark.finished(margins(/^word\/header\d*\.xml$/) + body + margins(/^word\/footer\d*\.xml$/));
    // Where pictures are all there is, none is too small to count.
    if (!text) for (const part of this.#named(/^word\/media\/./)) this.#enclose('picture', part);
    return { text, enclosures: [...this.#enclosures.values()], linked: linkedAmong(this.#linked, text) };
  }

  /** Word keeps the headers of first and of even pages when they are switched off. */
  #unusedMargins(sections: Xml[]): (string | undefined)[] {
    const isShown: Record<string, boolean> = {
      first: sections.some((section) => isOn(child(section, 'titlePg'))),
      even: isOn(child(this.#xml('word/settings.xml'), 'evenAndOddHeaders')),
    };
    const references = sections.flatMap((section) => section.children.map(({ attributes }) => attributes));
    return references.filter(({ type = '' }) => isShown[type] === false).map(({ id }) => id);
  }

  #noteTexts(): string {
    const kinds = ['footnote', 'endnote'].map((kind) => {
      const part = `word/${kind}s.xml`;
      const notes = new Map(this.#xml(part).children.map((note) => [note.attributes.id, note]));
      return { kind, notes, story: this.#storyOf(part) };
    });
    const texts = [...this.#notes].map(({ name, attributes }, at) => {
      const { notes, story } = kinds.find(({ kind }) => name.startsWith(kind)) as (typeof kinds)[number];
      return mark.entry(`[${at + 1}]`, story.content(notes.get(attributes.id)));
    });
    return mark.paragraph(texts.join(''));
  }

  #storyOf(part: string): Story {
    return new Story(this.#surroundingsOf(part));
  }

  #surroundingsOf(part: string): Surroundings {
    const targetOf = this.#targetsOf(part);
    return {
      styles: this.#styles,
      numbering: this.#numbering,
      prompts: this.#prompts,
      note: (reference) => `[${this.#notes.push(reference)}]`,
      embedded: ({ name, attributes: { embed, dm, id, link } }, frame) => {
        const target = targetOf(embed ?? dm ?? id ?? link);
        const bytes = this.parts.get(target);
        const isInMargin = /header|footer/.test(part);
        if (!bytes && /blip|imagedata/.test(name) && !isInMargin) this.#linked.set(target, shownIn(frame));
        if (!bytes) return '';
        if (name === 'chart') return chartText(parseXml(bytes));
        if (name === 'relIds') return drawnText(parseXml(bytes));
        if (name === 'altChunk' || name === 'OLEObject') this.#enclose('attachment', target);
        // A large picture in a page's margin is its letterhead or its watermark.
        else if (!isInMargin && mayHoldText(bytes, { ...shownIn(frame), ...this.#place.now }))
          this.#enclose('picture', target);
        return '';
      },
    };
  }

  #enclose(kind: Enclosure['kind'], part: string): void {
    this.#enclosures.set(part, { kind, name: posix.basename(part), bytes: this.parts.get(part) as Buffer });
  }

  /** Gives the part that an id in this one stands for. */
  #targetsOf(part: string): (id: string | undefined) => string {
    const { children: relations } = this.#xml(`word/_rels/${posix.basename(part)}.rels`);
    const targets = new Map(relations.map(({ attributes: { Id, Target } }) => [Id, Target]));
    return (id) => posix.resolve('/word', targets.get(id) ?? '').slice(1);
  }

  #named(pattern: RegExp): string[] {
    return [...this.parts.keys()].filter((name) => pattern.test(name));
  }

  #xml(part: string): Xml {
    return parseXml(this.parts.get(part));
  }
}

function shownIn(frame: Xml | undefined): Shown {
  const [{ cx, cy }, { name, descr }] = [
    child(frame, 'extent')?.attributes ?? {},
    child(frame, 'docPr')?.attributes ?? {},
  ];
  // Pictures of old versions have their size in CSS, in points.
  const styled = (side: string): number =>
    Number(new RegExp(`(?:^|;)${side}:([\\d.]+)pt`).exec(frame?.attributes.style ?? '')?.[1]) / 0.75;
  return {
    label: `${name} ${descr}`,
    width: Number(cx) / EMUS_A_PIXEL || styled('width'),
    height: Number(cy) / EMUS_A_PIXEL || styled('height'),
  };
}

/** The words in a diagram. */
function drawnText(drawing: Xml | undefined): string {
  return descendants(drawing, 'p').map(plainText).map(mark.line).join('');
}

/** A chart's title, and its figures as a table. */
function chartText(chart: Xml): string {
  const values = (parent: Xml | undefined): string[] => {
    const points: string[] = [];
    for (const point of descendants(parent, 'pt'))
      points[Math.min(Number(point.attributes.idx), 999)] ??= child(point, 'v')?.text ?? '';
    return points;
  };
  const series = descendants(chart, 'ser');
  const rows = [
    ['', ...values(child(series[0], 'cat') ?? child(series[0], 'xVal'))],
    ...series.map((each) => [
      descendants(child(each, 'tx'), 'v')[0]?.text ?? '',
      ...values(child(each, 'val') ?? child(each, 'yVal')),
    ]),
  ];
  return (
    drawnText(child(chart, 'chart', 'title')) +
    mark.table(rows.map((row) => row.map((text = '') => ({ text, columns: 1, rows: 1 }))))
  );
}
