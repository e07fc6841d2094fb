import type { JSX } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import type { GroupKey } from '../../../src/client/review-api.js';
import type { ItemDetail } from '../../../src/client/views.js';
import type { Path } from '../../../src/core/json.js';
import { api, type ItemKey } from '../state/api.js';
import { type Polled, usePoll } from '../state/poll.js';
import { takeHandedOver } from '../state/queue.js';
import { reviewer } from '../state/session.js';
import { Loading } from '../ui/empty.js';
import { ActionBar } from './action-bar.js';
import { Answer } from './answer.js';
import { Banners } from './banners.js';
import { useCheck } from './check.js';
import { useDraft } from './draft.js';
import { History } from './history.js';
import { Source } from './source.js';

export function ItemScreen({ job, id, group }: ItemKey & { group: GroupKey | undefined }): JSX.Element {
  const { data: item, error, refresh } = useClaim({ job, id });
  const seen = useRef<ItemDetail>();
  if (!item) return <Loading what="this item" error={error} />;

  // A waiting item is never swapped for a later revision under the reviewer's hands; they must ask to see it.
  if (seen.current?.status !== 'in_review') seen.current = item;
  const lookAgain = (): void => {
    seen.current = item;
    refresh();
  };
  return <Workbench key={seen.current.revision} {...{ item, group, refresh, lookAgain }} seen={seen.current} />;
}

/** Holds the item while it is on the screen. Each renewal also brings news of what others have done to it. */
function useClaim(key: ItemKey): Polled<ItemDetail> {
  const [initial] = useState(() => takeHandedOver(key));
  const polled = usePoll(() => api.claim(key), { everyMs: 5000, initial });
  const held = useRef(false);
  held.current = polled.data?.status === 'in_review' && polled.data.claim?.by === reviewer.value;

  useLayoutEffect(() => {
    const by = reviewer.value;
    // If it is lost, the claim expires.
    const release = (): unknown => held.current && api.release(key, by).catch(() => {});
    addEventListener('pagehide', release);
    return () => {
      removeEventListener('pagehide', release);
      release();
    };
  }, []);
  return polled;
}

interface WorkbenchProps {
  /** As it stands. */
  item: ItemDetail;
  /** As the reviewer first saw it. Decisions apply to this revision only. */
  seen: ItemDetail;
  group: GroupKey | undefined;
  refresh(): void;
  lookAgain(): void;
}

function Workbench({ item, seen, group, refresh, lookAgain }: WorkbenchProps): JSX.Element {
  const open = item.status === 'in_review' && item.revision === seen.revision;
  const draft = useDraft(seen);
  const check = useCheck(seen, draft, open);
  const [focus, setFocus] = useState<Path>();
  return (
    <main class="workbench">
      <Source item={seen} draft={draft} issues={check.issues} focus={focus} />
      <div class="pane work">
        <Banners {...{ item, seen, draft, group, lookAgain }} />
        <Answer item={seen} {...{ draft, check, open }} onFocus={setFocus} />
        <History item={item} />
      </div>
      <ActionBar item={seen} {...{ draft, check, open, group, refresh }} />
    </main>
  );
}
