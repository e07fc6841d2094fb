import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import type { GroupKey } from '../../../src/core/review-api.js';
import { count } from '../../../src/core/text.js';
import type { ReviewGroup } from '../../../src/core/views.js';
import { api } from '../state/api.js';
import { useKeys } from '../state/keys.js';
import { keepPlace, keptState, useKeptPlace } from '../state/place.js';
import { usePoll } from '../state/poll.js';
import { startReviewing } from '../state/queue.js';
import { go, linkTo } from '../state/route.js';
import { Action } from '../ui/action.js';
import { Empty, Loading, Stale } from '../ui/empty.js';
import { number } from '../ui/format.js';
import { GroupName } from '../ui/tags.js';
import { GroupActions } from './group-actions.js';
import { WaitingList } from './waiting-list.js';

const PAGE_SIZE = 50;

const isSame = (a: GroupKey, b: GroupKey): boolean => a.rule === b.rule && a.field === b.field;

/** How many items wait in `group`, or in all of them. */
export function waitingIn(groups: readonly ReviewGroup[], group?: GroupKey): number {
  return groups.filter((each) => !group || isSame(each, group)).reduce((sum, each) => sum + each.count, 0);
}

export function QueueScreen({ job, group }: { job: string; group: GroupKey | undefined }): JSX.Element {
  // The last id of each page before this one.
  const [cursors, setCursors] = useState(() => keptState<string[]>({ job, group }) ?? []);
  const { data, error, refresh } = usePoll(() =>
    Promise.all([api.groups(job), api.waiting(job, { ...group, after: cursors.at(-1), limit: PAGE_SIZE + 1 })]),
  );
  const [groups = [], items = []] = data ?? [];
  const place = groups.findIndex((each) => group && isSame(each, group));
  useKeys(data ? ['g'] : [], () => go({ job, group: groups[place + 1] }));
  useKeptPlace({ job, group }, data !== undefined);
  if (!data) return <Loading what="the queue" error={error} />;

  if (groups.length === 0)
    return (
      <Empty title="Nothing waits for review">
        Items that need a person will appear here. <a href={linkTo({ job, browse: {} })}>Browse all items</a>, or save
        the results with <code>amends export {job} --out results.csv</code>
      </Empty>
    );

  const waiting = waitingIn(groups, group);
  const chosen = groups[place];
  const page = items.slice(0, PAGE_SIZE);
  const [first] = page;
  const turnTo = (next: string[]): void => {
    setCursors(next);
    refresh();
  };
  return (
    <main class="page queue">
      <Stale error={error} />
      <nav aria-label="Groups">
        {[undefined, ...groups].map((each) => {
          const href = linkTo({ job, group: each });
          return (
            <a key={href} href={href} aria-current={href === linkTo({ job, group })}>
              {each ? <GroupName group={each} /> : 'All waiting'} <b>{number(waitingIn(groups, each))}</b>
            </a>
          );
        })}
        <a href={linkTo({ job, browse: {} })}>
          Browse all items <kbd aria-hidden>F</kbd>
        </a>
      </nav>
      {waiting === 0 ? (
        <Empty title="This group is done">
          Choose another, or press <kbd>G</kbd> for the largest.
        </Empty>
      ) : (
        <section class="card list">
          <header>
            <h2>{count(waiting, 'item waits', 'items wait')}</h2>
            {chosen && first && !first.audit && (
              <GroupActions job={job} group={chosen} session={first.session} onDone={() => turnTo([])} />
            )}
            <Action look="primary" keys={['n']} onPress={() => startReviewing(job, group)}>
              Start reviewing
            </Action>
          </header>
          <WaitingList job={job} group={group} items={page} onOpen={(id) => keepPlace({ job, group }, id, cursors)} />
          {(cursors.length > 0 || items.length > page.length) && (
            <footer>
              <Action repeats disabled={cursors.length === 0} onPress={() => turnTo(cursors.slice(0, -1))}>
                Earlier
              </Action>
              <Action
                repeats
                disabled={items.length === page.length}
                onPress={() => turnTo([...cursors, page.at(-1)?.id ?? ''])}
              >
                Later
              </Action>
            </footer>
          )}
        </section>
      )}
    </main>
  );
}
