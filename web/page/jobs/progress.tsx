import type { JSX } from 'preact';
import { STATUSES } from '../../../src/core/item.js';
import type { JobProgress } from '../../../src/core/views.js';
import { number, STATUS_WORDS } from '../ui/format.js';

export function Progress({ status: { counts } }: { status: JobProgress }): JSX.Element {
  const present = STATUSES.filter((status) => counts[status] > 0);
  return (
    <div>
      <div class="progress" aria-hidden>
        {present.map((status) => (
          <span key={status} data-status={status} style={{ flexGrow: counts[status] }} />
        ))}
      </div>
      <ul class="legend">
        {present.map((status) => (
          <li key={status} data-status={status}>
            <b>{number(counts[status])}</b> {STATUS_WORDS[status].toLowerCase()}
          </li>
        ))}
      </ul>
    </div>
  );
}
