import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import type { ReviewGroup } from '../../../src/client/views.js';
import { count } from '../../../src/core/text.js';
import { api } from '../state/api.js';
import { tell } from '../state/notice.js';
import { Action } from '../ui/action.js';
import { Ask } from '../ui/ask.js';
import { groupName, number } from '../ui/format.js';

interface GroupActionsProps {
  job: string;
  group: ReviewGroup;
  onDone(): void;
}

export function GroupActions({ job, group, onDone }: GroupActionsProps): JSX.Element {
  const [asking, setAsking] = useState<'retry' | 'reject'>();
  const items = count(group.count, 'item');
  const close = (): void => setAsking(undefined);

  async function decide(decision: Parameters<typeof api.decideGroup>[2], verb: string): Promise<void> {
    const { applied, refused, claimed } = await api.decideGroup(job, group, decision);
    const held = claimed > 0 ? ` Left ${number(claimed)} that others have open.` : '';
    const gone = refused > 0 ? ` ${number(refused)} had been decided already.` : '';
    tell(`${verb} ${count(applied, 'item')}.${held}${gone}`);
    onDone();
  }

  return (
    <>
      <Action keys={['t']} onPress={() => setAsking('retry')}>
        Retry all
      </Action>
      <Action keys={['r']} onPress={() => setAsking('reject')}>
        Reject all
      </Action>
      {asking === 'retry' && (
        <Ask
          title={`Retry ${items}?`}
          label="Hint for the model"
          confirm={`Retry ${items}`}
          onConfirm={(hint) => decide({ action: 'retry', hint }, 'Retrying')}
          onClose={close}
        >
          <p>
            Each item under <b>{groupName(group)}</b> gets a new round of attempts, which costs model calls. Items that
            others have open are left alone.
          </p>
        </Ask>
      )}
      {asking === 'reject' && (
        <Ask
          title={`Reject ${items}?`}
          label="Reason for rejecting"
          confirm={`Reject ${items}`}
          required
          danger
          onConfirm={(reason) => decide({ action: 'reject', reason }, 'Rejected')}
          onClose={close}
        >
          <p>
            Each item under <b>{groupName(group)}</b> ends with no value, and can be taken back only one at a time.
            Items that others have open are left alone.
          </p>
        </Ask>
      )}
    </>
  );
}
