import type { JSX } from 'preact';
import type { ReviewGroup } from '../../../src/core/views.js';
import { linkTo } from '../state/route.js';
import { number } from '../ui/format.js';
import { GroupName } from '../ui/tags.js';
import { Bar } from './bar.js';

/** `groups` come largest first. */
export function GroupList({ job, groups }: { job: string; groups: readonly ReviewGroup[] }): JSX.Element {
  return (
    <ol class="bars groups">
      {groups.map((group) => (
        <li key={linkTo({ group })}>
          <a href={linkTo({ job, group })}>
            <GroupName group={group} />
          </a>
          <Bar amount={group.count} largest={groups[0]?.count ?? 1} />
          <b>{number(group.count)}</b>
        </li>
      ))}
    </ol>
  );
}
