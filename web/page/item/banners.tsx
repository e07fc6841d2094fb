import type { JSX } from 'preact';
import type { GroupKey } from '../../../src/client/review-api.js';
import type { ItemDetail } from '../../../src/client/views.js';
import { undo } from '../state/queue.js';
import { reviewer } from '../state/session.js';
import { Action } from '../ui/action.js';
import { DEEDS, relativeTime, STATUS_WORDS } from '../ui/format.js';
import { Issues } from '../ui/tags.js';
import { Changes } from './changes.js';
import type { Draft } from './draft.js';

interface BannersProps {
  item: ItemDetail;
  seen: ItemDetail;
  draft: Draft;
  group: GroupKey | undefined;
  lookAgain(): void;
}

/** What a reviewer should know about an item before spending time on it. */
export function Banners(props: BannersProps): JSX.Element {
  const { item, seen } = props;
  if (item.status !== 'in_review' || item.revision !== seen.revision) return <MovedOn {...props} />;
  const unanswered = item.draft ? [] : item.issues;
  return (
    <>
      {item.claim && item.claim.by !== reviewer.value && (
        <p class="banner warn">
          <b>{item.claim.by} has this item open.</b> You can still decide it; the first decision wins.
        </p>
      )}
      {item.audit === 'waiting' && (
        <p class="banner">
          <b>Audit.</b> This answer passed its checks and was drawn at random. Approve it if it is right; an edit or a
          rejection counts as an error.
        </p>
      )}
      {/* A request for a person is no fault of the answer, so the form does not show it. */}
      {item.draft && item.history.at(-1)?.verdict === 'review' && (
        <div class="banner">
          <b>The task asks for a person.</b>
          <Issues issues={item.issues} />
        </div>
      )}
      {unanswered.length > 0 && (
        <div class="banner warn">
          <b>No attempt gave an answer to start from.</b>
          <Issues issues={unanswered} />
        </div>
      )}
      <Flags item={item} />
    </>
  );
}

function MovedOn({ item, seen, draft, group, lookAgain }: BannersProps): JSX.Element {
  const last = item.decisions.findLast(({ applied }) => applied);
  const undoable = last?.revision === item.revision - 1 && last.action !== 'undo';
  const news = last && (undoable || last.revision >= seen.revision) ? last : undefined;
  return (
    <>
      <div class={draft.edited || seen.status === 'in_review' ? 'banner warn moved' : 'banner moved'} role="alert">
        <div>
          <b>
            {news
              ? `${news.by} ${DEEDS[news.action]} ${relativeTime(news.at)}.`
              : `This item is ${STATUS_WORDS[item.status].toLowerCase()}.`}
          </b>
          {news?.reason && <q>{news.reason}</q>}
          {draft.edited && <span> Your edits are kept below.</span>}
          {item.status === 'approved' && <Changes from={draft.value} to={item.value} />}
        </div>
        {undoable && !item.session && <Action onPress={() => undo({ ...item, group })}>Take it back</Action>}
        {item.status === 'in_review' && <Action onPress={lookAgain}>Show the latest</Action>}
      </div>
      <Flags item={item} />
    </>
  );
}

function Flags({ item: { flags } }: { item: ItemDetail }): JSX.Element | null {
  if (flags.length === 0) return null;
  return (
    <div class="banner warn">
      <b>Perhaps bent to pass a rule.</b>
      <Issues issues={flags} />
    </div>
  );
}
