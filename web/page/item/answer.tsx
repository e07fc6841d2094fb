import type { JSX } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import { changesBetween } from '../../../src/core/changes.js';
import { hasValue } from '../../../src/core/item.js';
import type { Path } from '../../../src/core/json.js';
import { count } from '../../../src/core/text.js';
import type { ItemDetail } from '../../../src/core/views.js';
import { Field, FormContext } from '../form/field.js';
import { focusFirstFault } from '../form/focus.js';
import { LabelKeys } from '../form/label-keys.js';
import { Unreachable } from '../state/api.js';
import { useKeys } from '../state/keys.js';
import { Action } from '../ui/action.js';
import { relativeTime } from '../ui/format.js';
import { Confidence, Issues } from '../ui/tags.js';
import { Changes } from './changes.js';
import type { Check } from './check.js';
import type { Draft } from './draft.js';

interface AnswerProps {
  item: ItemDetail;
  draft: Draft;
  check: Check;
  /** Whether it can be decided. */
  open: boolean;
  /** A decision is on its way, so the answer on the screen must stay the one that was sent. */
  saving: boolean;
  onFocus(path: Path): void;
}

export function Answer({ item, draft, check, open, saving, onFocus }: AnswerProps): JSX.Element {
  const [wantsJson, setWantsJson] = useState(draft.text !== undefined);
  const asJson = wantsJson || draft.syntaxError !== undefined;
  const locked = !open || saving;
  const stored = hasValue(item.status);
  useKeys(['e'], () => locked || focusFirstFault());
  useFocusThroughLock(saving);

  if (!stored && item.status !== 'in_review')
    return (
      <section class="answer" aria-label="Answer">
        <header>
          <h3>No value is stored</h3>
        </header>
        <Issues issues={item.issues} />
        <SetAside draft={draft} />
      </section>
    );

  return (
    <section class="answer" aria-label="Answer">
      <header>
        <h3>{stored ? 'Stored value' : draft.edited ? 'Your answer' : 'Answer'}</h3>
        {open && <Verdict {...{ draft, check, saving }} />}
        <Confidence of={item.confidence} />
        {open && item.deadline && (
          <span class="tag warn" title="If nobody has decided by then, the task's policy settles the item.">
            Deadline {relativeTime(item.deadline)}
          </span>
        )}
        <span class="spacer" />
        {open && (draft.edited || draft.setAside) && (
          <Action look="quiet" keys={['x']} disabled={saving} onPress={draft.edited ? draft.discard : draft.restore}>
            {draft.edited ? 'Discard edits' : 'Restore edits'}
          </Action>
        )}
        <Action look="quiet" keys={['j']} disabled={!!draft.syntaxError} onPress={() => setWantsJson(!asJson)}>
          {asJson ? 'Form' : 'JSON'}
        </Action>
      </header>
      {open && check.error && !(check.error instanceof Unreachable) && (
        <p class="banner warn">This answer could not be checked. {check.error.message}</p>
      )}
      {open && !!check.unchecked?.length && <p class="muted">Checked when you approve: {check.unchecked.join(', ')}</p>}
      <fieldset disabled={locked}>
        {asJson ? (
          <JsonEditor draft={draft} check={check} />
        ) : (
          <FormContext.Provider
            value={{ schema: item.schema, original: draft.original, weakest: weakestField(item), onFocus }}
          >
            <Field
              path={[]}
              schema={item.schema ?? undefined}
              value={draft.value}
              issues={check.issues}
              onChange={(value) => draft.setValue(value ?? null)}
            />
          </FormContext.Provider>
        )}
      </fieldset>
      {!locked && !asJson && <LabelKeys schema={item.schema} value={draft.value} onChange={draft.setValue} />}
      <SetAside draft={draft} />
    </section>
  );
}

/** The field that the model was least sure of, if it was surer of another. */
function weakestField({ fieldConfidence = {} }: ItemDetail): string | undefined {
  const [least, next] = Object.entries(fieldConfidence).sort(([, a], [, b]) => a - b);
  return least && next && least[1] < next[1] ? least[0] : undefined;
}

/** A disabled field loses the focus. If the decision fails, the reviewer carries on where they were. */
function useFocusThroughLock(locked: boolean): void {
  const focused = useRef<Element | null>(null);
  if (locked) focused.current ??= document.activeElement;
  useLayoutEffect(() => {
    if (locked) return;
    if (focused.current?.matches('fieldset *')) (focused.current as HTMLElement).focus();
    focused.current = null;
  }, [locked]);
}

function SetAside({ draft: { setAside, edited } }: { draft: Draft }): JSX.Element | null {
  if (!setAside?.outdated || edited) return null;
  return (
    <div class="banner warn set-aside">
      <b>Your earlier edits are kept, but they are not part of this.</b>
      <Changes changes={changesBetween(setAside.from, setAside.value)} />
    </div>
  );
}

function Verdict({ draft, check, saving }: Pick<AnswerProps, 'draft' | 'check' | 'saving'>): JSX.Element {
  const [words, tone] = saving ? ['Saving…', 'accent'] : verdictOf(draft, check);
  return (
    <span class={`tag ${tone}`} aria-live="polite">
      {words}
    </span>
  );
}

function verdictOf(draft: Draft, check: Check): [words: string, tone: string] {
  if (draft.syntaxError) return ['Not JSON that can be stored', 'bad'];
  if (!check.current) return [check.error ? 'Not checked' : 'Checking…', ''];
  if (!check.fitsSchema) return ['Does not fit the schema', 'bad'];
  if (check.issues.length > 0) return [count(check.issues.length, 'issue'), 'bad'];
  return [check.unchecked?.length ? 'Passes so far' : 'Passes every check', 'good'];
}

function JsonEditor({ draft, check }: Pick<AnswerProps, 'draft' | 'check'>): JSX.Element {
  const text = draft.text ?? JSON.stringify(draft.value, null, 2);
  const issues = draft.syntaxError ? [{ rule: 'json', path: [], message: draft.syntaxError }] : check.issues;
  return (
    <>
      <textarea
        class="code"
        aria-label="Answer as JSON"
        aria-invalid={issues.length > 0}
        rows={text.split('\n').length}
        spellcheck={false}
        value={text}
        onInput={(event) => draft.setText(event.currentTarget.value)}
      />
      <Issues issues={issues} />
    </>
  );
}
