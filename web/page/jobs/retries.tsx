import type { JSX } from 'preact';
import { count } from '../../../src/core/text.js';
import type { JobStatus } from '../../../src/core/views.js';

/** Whether the model is being asked about the items that reviewers have sent back, and if not, why. */
export function Retries({ status }: { status: JobStatus | undefined }): JSX.Element | null {
  if (!status?.reviewRetries) return null;
  const { pending, state, reason } = status.reviewRetries;
  if (state === 'running') return <p class="banner">Retrying {count(pending, 'item')}…</p>;
  return (
    <p class="banner warn">
      <b>{count(pending, 'retry waits', 'retries wait')}, and no call is being made.</b> {reason}
    </p>
  );
}
