import { useRef } from 'preact/hooks';
import type { GroupKey } from '../../../src/client/review-api.js';
import type { ItemDetail } from '../../../src/client/views.js';
import type { Decision, Refusal } from '../../../src/core/decision.js';
import { api, newDecisionId, Unreachable } from '../state/api.js';
import { tell, warn } from '../state/notice.js';
import { openNext, recordDecided, undo } from '../state/queue.js';
import { visit } from '../state/route.js';
import { DEEDS } from '../ui/format.js';
import type { Draft } from './draft.js';

export type Choice = Omit<Decision, 'by' | 'revision' | 'decisionId'>;

export interface DecideOptions {
  /** At the revision that the reviewer saw. */
  item: ItemDetail;
  draft: Draft;
  group: GroupKey | undefined;
  /** Loads the item as it now stands. */
  refresh(): void;
}

const DONE = { approve: 'Approved', reject: 'Rejected', retry: 'Retrying' };

/** Gives a function that sends a decision, says how it went, and moves on if it applied. */
export function useDecide({ item, draft, group, refresh }: DecideOptions): (choice: Choice) => Promise<void> {
  const { job, id, revision } = item;
  // A decision whose answer was lost is sent again under the same id, so that it cannot lose a race with itself.
  const unanswered = useRef(new Map<string, string>()).current;

  return async (choice) => {
    const from = visit.value;
    const content = JSON.stringify(choice);
    const decisionId = unanswered.get(content) ?? newDecisionId();
    unanswered.set(content, decisionId);
    const outcome = await api.decide(item, { ...choice, revision, decisionId }).catch((error: unknown) => {
      throw error instanceof Unreachable
        ? new Error('The server did not confirm it. Try again once it is back.')
        : error;
    });
    unanswered.delete(content);

    if (outcome.refusal) {
      refresh();
      return warn(wordsFor(outcome.refusal));
    }
    if (!item.session) recordDecided(() => undo({ job, id, group, revision: outcome.revision }));
    if (choice.action === 'approve') draft.forget();
    tell(`${DONE[choice.action]} ${id}`, { undoable: !item.session });
    if (visit.value === from && !(await openNext(job, group, id).catch(() => false))) refresh();
  };
}

function wordsFor({ winner, message }: Refusal): string {
  return winner ? `Not applied: ${winner.by} ${DEEDS[winner.action]} first.` : message;
}
