import { useState } from 'preact/hooks';
import type { ItemDetail } from '../../../src/client/views.js';
import { canonicalJson, type Json } from '../../../src/core/json.js';
import { messageOf } from '../../../src/core/text.js';
import { blankOf, shapeOf } from '../form/shape.js';
import { recall, remember } from '../state/storage.js';

interface Edits {
  /** The last value that could be read. */
  value: Json;
  /** What stands in the JSON editor, if that was used last. It may not parse. */
  text?: string;
}

export interface Draft extends Edits {
  original: Json;
  edited: boolean;
  /** Why `text` does not parse. */
  syntaxError: string | undefined;
  setValue(value: Json): void;
  setText(text: string): void;
  discard(): void;
  /** Brings back what was discarded, if anything was. */
  restore: (() => void) | undefined;
  /** Drops the saved copy but leaves the screen as it is, for when the edits have been approved. */
  forget(): void;
}

/** The reviewer's version of the answer. Each keystroke is saved in the browser. */
export function useDraft(item: ItemDetail): Draft {
  // The first attempt's time tells this item from one of a purged job with the same name.
  const key = `draft.${JSON.stringify([item.job, item.id, item.history[0]?.at])}`;
  const [original] = useState(() => item.value ?? (item.draft ? item.draft.value : blankAnswer(item)));
  const [discarded, setDiscarded] = useState<Edits>();
  const [edits, setEdits] = useState(() => recall<Edits>(key));
  const { value, text } = edits ?? { value: original };

  function save(next: Edits | undefined): void {
    setEdits(next);
    remember(key, differs(next, original) ? next : undefined);
  }

  return {
    value,
    text,
    original,
    edited: differs(edits, original),
    syntaxError: syntaxErrorOf(text),
    setValue: (next) => save({ value: next }),
    setText: (next) => save({ value: syntaxErrorOf(next) ? value : JSON.parse(next), text: next }),
    discard() {
      setDiscarded(edits);
      save(undefined);
    },
    restore: discarded && (() => save(discarded)),
    forget: () => remember(key, undefined),
  };
}

function blankAnswer({ schema }: ItemDetail): Json {
  return blankOf(shapeOf(schema, undefined, schema));
}

function differs(edits: Edits | undefined, original: Json): boolean {
  return !!edits && (!!syntaxErrorOf(edits.text) || canonicalJson(edits.value) !== canonicalJson(original));
}

function syntaxErrorOf(text: string | undefined): string | undefined {
  try {
    if (text !== undefined) JSON.parse(text);
    return undefined;
  } catch (error) {
    return messageOf(error);
  }
}
