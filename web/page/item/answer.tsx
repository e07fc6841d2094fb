import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import type { ItemDetail } from '../../../src/client/views.js';
import type { Path } from '../../../src/core/json.js';
import { count } from '../../../src/core/text.js';
import { Field, FormContext } from '../form/field.js';
import { Unreachable } from '../state/api.js';
import { useKeys } from '../state/keys.js';
import { Action } from '../ui/action.js';
import { relativeTime } from '../ui/format.js';
import { Issues } from '../ui/tags.js';
import type { Check } from './check.js';
import type { Draft } from './draft.js';

interface AnswerProps {
  item: ItemDetail;
  draft: Draft;
  check: Check;
  /** Whether it can still be decided. */
  open: boolean;
  onFocus(path: Path): void;
}

export function focusFirstFault(): void {
  const control =
    document.querySelector<HTMLElement>('.answer [aria-invalid="true"]') ??
    document.querySelector<HTMLElement>('.answer :is(input, textarea, select)');
  control?.focus();
  if (control?.matches('input, textarea:not(.code)')) (control as HTMLInputElement).select();
}

export function Answer({ item, draft, check, open, onFocus }: AnswerProps): JSX.Element {
  const [wantsJson, setWantsJson] = useState(draft.text !== undefined);
  const asJson = wantsJson || draft.syntaxError !== undefined;
  useKeys(['e'], focusFirstFault);
  useKeys(['escape'], () => (document.activeElement as HTMLElement | null)?.blur());

  return (
    <section class="answer" aria-label="Answer">
      <header>
        <h3>{draft.edited ? 'Your answer' : 'Answer'}</h3>
        {open && <Verdict draft={draft} check={check} />}
        {open && item.deadline && (
          <span class="tag warn" title="If nobody has decided by then, the task's policy settles the item.">
            Deadline {relativeTime(item.deadline)}
          </span>
        )}
        <span class="spacer" />
        {draft.edited && (
          <Action look="quiet" keys={['x']} onPress={draft.discard}>
            Discard edits
          </Action>
        )}
        {!draft.edited && draft.restore && (
          <Action look="quiet" keys={['x']} onPress={draft.restore}>
            Restore edits
          </Action>
        )}
        <Action look="quiet" keys={['j']} disabled={!!draft.syntaxError} onPress={() => setWantsJson(!asJson)}>
          {asJson ? 'Form' : 'JSON'}
        </Action>
      </header>
      {open && check.error && !(check.error instanceof Unreachable) && (
        <p class="banner warn">This answer could not be checked. {check.error.message}</p>
      )}
      <fieldset disabled={!open && !draft.edited}>
        {asJson ? (
          <JsonEditor draft={draft} check={check} />
        ) : (
          <FormContext.Provider value={{ schema: item.schema, original: draft.original, onFocus }}>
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
    </section>
  );
}

function Verdict({ draft, check }: Pick<AnswerProps, 'draft' | 'check'>): JSX.Element {
  const [words, tone] = verdictOf(draft, check);
  return (
    <span class={`tag ${tone}`} aria-live="polite">
      {words}
    </span>
  );
}

function verdictOf(draft: Draft, check: Check): [words: string, tone: string] {
  if (draft.syntaxError) return ['Not JSON', 'bad'];
  if (!check.current) return [check.error ? 'Not checked' : 'Checking…', ''];
  if (!check.fitsSchema) return ['Does not fit the schema', 'bad'];
  return check.issues.length > 0 ? [count(check.issues.length, 'issue'), 'bad'] : ['Passes every check', 'good'];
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
