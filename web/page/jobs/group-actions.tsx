import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import type { GroupDecision } from '../../../src/core/review-api.js';
import { count } from '../../../src/core/text.js';
import type { ReviewGroup } from '../../../src/core/views.js';
import { api, newDecisionId } from '../state/api.js';
import { tell } from '../state/notice.js';
import { describeOutcome, forgetSent, rememberSent, undo, whileDeciding } from '../state/undo.js';
import { Action } from '../ui/action.js';
import { Ask } from '../ui/ask.js';
import { groupName, TURN_GOES_ON } from '../ui/format.js';

interface GroupActionsProps {
  job: string;
  group: ReviewGroup;
  session: boolean;
  onDone(): void;
}

/** A decision that waits to be confirmed. It is about the group as it was when the reviewer was asked. */
interface Question {
  action: GroupDecision['action'];
  seen: ReviewGroup;
  decisionId: string;
}

export function GroupActions({ job, group, session, onDone }: GroupActionsProps): JSX.Element {
  const [asking, setAsking] = useState<Question>();
  const subject = JSON.stringify([job, group.rule, group.field]);
  const items = count((asking?.seen ?? group).count, 'item');
  const ask = (action: Question['action']): void => setAsking({ action, seen: group, decisionId: newDecisionId() });
  const close = (): void => setAsking(undefined);

  async function decide({ seen, ...decision }: Question, words: Pick<GroupDecision, 'hint' | 'reason'>): Promise<void> {
    const sent = { decisionId: decision.decisionId, route: { job, group } };
    if (!session) rememberSent(sent);
    const outcome = await whileDeciding(api.decideGroup(job, seen, { ...decision, ...words }));
    const undoable = outcome.applied > 0 && !session;
    if (!undoable) forgetSent(sent);
    const verb = decision.action === 'retry' ? 'Sent back' : 'Rejected';
    tell(describeOutcome(verb, outcome), undoable ? () => undo(sent) : undefined);
    onDone();
  }

  const explain = (fate: string): JSX.Element => (
    <p>
      Each item under <b>{groupName(group)}</b> {session ? `is a tool call. ${TURN_GOES_ON}` : fate} Items that others
      have open are left alone.
    </p>
  );

  return (
    <>
      <Action keys={['t']} onPress={() => ask('retry')}>
        Retry all
      </Action>
      <Action keys={['r']} onPress={() => ask('reject')}>
        Reject all
      </Action>
      {asking?.action === 'retry' && (
        <Ask
          title={`Retry ${items}?`}
          subject={subject}
          label="Hint for the model"
          confirm={`Retry ${items}`}
          onConfirm={(hint) => decide(asking, { hint })}
          onClose={close}
        >
          {explain('gets a new round of attempts, which costs model calls.')}
        </Ask>
      )}
      {asking?.action === 'reject' && (
        <Ask
          title={`Reject ${items}?`}
          subject={subject}
          label="Reason for rejecting"
          confirm={`Reject ${items}`}
          required
          danger
          onConfirm={(reason) => decide(asking, { reason })}
          onClose={close}
        >
          {explain('ends with no value. You can take that back.')}
        </Ask>
      )}
    </>
  );
}
