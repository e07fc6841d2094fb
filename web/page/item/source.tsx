import type { JSX } from 'preact';
import { useLayoutEffect, useMemo, useRef } from 'preact/hooks';
import type { ItemDetail } from '../../../src/client/views.js';
import { fileOf, type Span } from '../../../src/core/item.js';
import { formatPath, type Json, type Path } from '../../../src/core/json.js';
import type { Issue } from '../../../src/core/verdict.js';
import { fieldId } from '../form/field.js';
import { useKeys } from '../state/keys.js';
import type { Draft } from './draft.js';
import { FileView } from './file-view.js';
import { segmentsOf, spansOf } from './highlights.js';

interface SourceProps {
  item: ItemDetail;
  draft: Draft;
  issues: readonly Issue[];
  /** The field that the reviewer is at. */
  focus: Path | undefined;
}

const SCROLL_PX = 80;

/** The input row, with the answer's values marked in it. */
export function Source({ item, draft, issues, focus }: SourceProps): JSX.Element {
  const pane = useRef<HTMLElement>(null);
  const file = fileOf(item.input);
  const spans = useMemo(() => spansOf(item.input, item.spans, draft.original, draft.value), [item, draft.value]);
  const faulty = new Set(issues.map(({ path }) => formatPath(path)));
  const active = focus && formatPath(focus);
  const cells = Object.entries(item.input).filter(([column, cell]) => !goesWithoutSaying(item, column, cell));
  useKeys(['arrowdown', 'arrowup'], (key) => pane.current?.scrollBy(0, key === 'arrowup' ? -SCROLL_PX : SCROLL_PX), {
    repeats: true,
  });

  // Only this pane scrolls: on a narrow screen, scrolling the page would hide the field being typed in.
  useLayoutEffect(() => {
    const box = pane.current;
    const mark = box?.querySelector<HTMLElement>(focus ? 'mark.active' : 'mark.faulty');
    if (!box || !mark) return;
    const top = mark.getBoundingClientRect().top - box.getBoundingClientRect().top;
    if (top < 0 || top > box.clientHeight - 60) box.scrollTop += top - box.clientHeight / 2;
  }, [active, spans]);

  function marked(text: string, within: Span[]): (JSX.Element | string)[] {
    return segmentsOf(text, within).map(({ start, text, spans }) => {
      const [first] = spans;
      if (!first) return text;
      const fields = spans.map(({ path }) => formatPath(path));
      const classes = [
        fields.some((field) => faulty.has(field)) && 'faulty',
        fields.some((field) => field === active) && 'active',
      ];
      return (
        // biome-ignore lint/a11y: a short cut for the mouse; the keyboard reaches the same field by Tab
        <mark
          key={start}
          class={classes.filter(Boolean).join(' ')}
          title={fields.join(', ')}
          onClick={() => getSelection()?.isCollapsed && document.getElementById(fieldId(first.path))?.focus()}
        >
          {text}
        </mark>
      );
    });
  }

  return (
    <section ref={pane} class="pane source" aria-label="Source">
      {file && <FileView item={item} file={file} />}
      {cells.map(([column, cell]) => (
        <div key={column} class={isShort(cell) && cells.length > 1 ? 'cell short' : 'cell'}>
          <h3>{column}</h3>
          <pre dir="auto" class={isProse(cell) ? 'prose' : undefined}>
            {typeof cell === 'string'
              ? marked(
                  cell,
                  spans.filter((span) => span.column === column),
                )
              : JSON.stringify(cell, null, 2)}
          </pre>
        </div>
      ))}
    </section>
  );
}

function isShort(cell: Json): boolean {
  return typeof cell === 'string' ? /^.{0,60}$/.test(cell) : typeof cell !== 'object' || cell === null;
}

/** Text that is not laid out in columns reads better in a proportional face. */
function isProse(cell: Json): boolean {
  return typeof cell === 'string' ? !/ {3}|\t/.test(cell) : isShort(cell);
}

/** The id is in the top bar, and a file's view stands for the columns that describe it. */
function goesWithoutSaying({ id, input }: ItemDetail, column: string, cell: Json): boolean {
  const file = fileOf(input);
  if (column === 'id') return String(cell) === id;
  return file !== undefined && (column === 'file' || cell === file.name || cell === '');
}
