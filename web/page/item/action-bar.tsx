import type { JSX } from 'preact';
import { useRef, useState } from 'preact/hooks';
import type { GroupKey } from '../../../src/core/review-api.js';
import { count } from '../../../src/core/text.js';
import type { ItemDetail } from '../../../src/core/views.js';
import { focusFirstFault } from '../form/focus.js';
import { waitingIn } from '../jobs/queue-screen.js';
import { api } from '../state/api.js';
import { useKeys } from '../state/keys.js';
import { notice, tell, warn } from '../state/notice.js';
import { usePoll } from '../state/poll.js';
import { openNext } from '../state/queue.js';
import { whileDeciding } from '../state/undo.js';
import { Action } from '../ui/action.js';
import { Ask } from '../ui/ask.js';
import { TURN_GOES_ON } from '../ui/format.js';
import { Issues } from '../ui/tags.js';
import type { Check } from './check.js';
import type { Deciding } from './decide.js';
import type { Draft } from './draft.js';

interface ActionBarProps extends Deciding {
  item: ItemDetail;
  draft: Draft;
  check: Check;
  open: boolean;
  group: GroupKey | undefined;
}

export function ActionBar({ item, draft, check, open, group, saving, decide }: ActionBarProps): JSX.Element {
  const [asking, setAsking] = useState<'override' | 'reject' | 'retry'>();
  const [busy, setBusy] = useState(false);
  const { data: groups } = usePoll(() => api.groups(item.job), { everyMs: 5000 });
  const latest = useRef(draft);
  latest.current = draft;
  const subject = item.key;
  const close = (): void => setAsking(undefined);
  useKeys(['p'], () => history.back());

  const alone = (work: () => Promise<void>) => async (): Promise<void> => {
    setBusy(true);
    await work().finally(() => setBusy(false));
  };

  async function approve(): Promise<void> {
    const verdict = draft.syntaxError ? undefined : await whileDeciding(check.settle());
    if (latest.current.value !== draft.value || latest.current.text !== draft.text)
      warn('Not approved: you changed the answer while it was being checked. Approve again when it is right.');
    else if (!verdict?.fitsSchema) {
      warn('The answer must fit the schema before it can be approved.');
      focusFirstFault();
    } else if (verdict.issues.length > 0) {
      notice.set(null);
      setAsking('override');
    } else await decide({ action: 'approve', value: draft.value });
  }

  async function skip(): Promise<void> {
    if (!(await openNext(item.job, group, item.id)) && open) tell('No other item is free.');
  }

  const disabled = busy || saving || !open;
  return (
    <footer class="action-bar">
      <p class="muted">
        {busy && !saving && <span class="working">Working…</span>}{' '}
        {groups && count(waitingIn(groups, group), 'item waits', 'items wait')}
      </p>
      <Action keys={open ? ['s', 'n'] : ['n', 's']} look="quiet" disabled={busy || saving} onPress={alone(skip)}>
        {open ? 'Skip' : 'Next'}
      </Action>
      <Action keys={['t']} disabled={disabled} onPress={() => setAsking('retry')}>
        Retry
      </Action>
      <Action keys={['r']} disabled={disabled} onPress={() => setAsking('reject')}>
        Reject
      </Action>
      <Action keys={['a', 'mod+enter']} look="primary" decides disabled={disabled} onPress={alone(approve)}>
        Approve
      </Action>

      {asking === 'override' && (
        <Ask
          title="Approve against the rules?"
          subject={subject}
          label="Reason for overriding"
          confirm="Override and approve"
          required
          onConfirm={(reason) => decide({ action: 'approve', value: draft.value, reason })}
          onClose={close}
        >
          <Issues issues={check.issues} />
          <p>The override is recorded with your name and your reason.</p>
        </Ask>
      )}
      {asking === 'reject' && (
        <Ask
          title="Reject this item?"
          subject={subject}
          label="Reason for rejecting"
          confirm="Reject"
          danger
          onConfirm={(reason) => decide({ action: 'reject', reason })}
          onClose={close}
        >
          <p>{item.session ? TURN_GOES_ON : 'It ends with no value. You can take that back.'}</p>
        </Ask>
      )}
      {asking === 'retry' && (
        <Ask
          title="Ask the model again?"
          subject={subject}
          label="Hint for the model"
          confirm="Retry"
          onConfirm={(hint) => decide({ action: 'retry', hint })}
          onClose={close}
        >
          <p>
            {item.session ? TURN_GOES_ON : 'The item gets a new round of attempts, and comes back here if none passes.'}
          </p>
        </Ask>
      )}
    </footer>
  );
}
