import type { JSX } from 'preact';
import { formatPath } from '../../../src/core/json.js';
import type { GroupKey } from '../../../src/core/review-api.js';
import type { WaitingItem } from '../../../src/core/views.js';
import { linkTo } from '../state/route.js';
import { relativeTime } from '../ui/format.js';

interface WaitingListProps {
  job: string;
  group: GroupKey | undefined;
  items: readonly WaitingItem[];
  onOpen(id: string): void;
}

export function WaitingList({ job, group, items, onOpen }: WaitingListProps): JSX.Element {
  return (
    <ol class="rows waiting">
      {items.map(({ id, issues: [first, ...others], audit, claim, since }) => (
        <li key={id}>
          <a href={linkTo({ job, id, group })} data-id={id} onClick={() => onOpen(id)}>
            <b>{id}</b>
            <span class="clipped">
              {first && first.path.length > 0 && <code>{formatPath(first.path)}</code>}{' '}
              {audit ? 'Passed its checks, and was drawn for audit.' : first?.message}
              {others.length > 0 && <span class="muted"> and {others.length} more</span>}
            </span>
            {claim ? (
              <span class="tag accent">{claim.by} has it open</span>
            ) : (
              <time class="muted" dateTime={since}>
                {relativeTime(since)}
              </time>
            )}
          </a>
        </li>
      ))}
    </ol>
  );
}
