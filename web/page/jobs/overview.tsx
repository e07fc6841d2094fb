import type { JSX } from 'preact';
import { api } from '../state/api.js';
import { usePoll } from '../state/poll.js';
import { Empty, Loading, Stale } from '../ui/empty.js';
import { JobCard } from './job-card.js';

export function Overview(): JSX.Element {
  const { data, error } = usePoll(api.jobs);
  if (!data) return <Loading what="the jobs" error={error} />;
  if (data.length === 0)
    return (
      <Empty title="No jobs yet">
        Start one with <code>amends run &lt;task&gt; &lt;input&gt;</code>, and it will appear here.
      </Empty>
    );

  const jobs = data.toSorted((a, b) => b.createdAt.localeCompare(a.createdAt));
  const firstWithWork = jobs.find(({ counts }) => counts.in_review > 0);
  return (
    <main class="page">
      <Stale error={error} />
      {jobs.map((status) => (
        <JobCard key={status.job} status={status} hasKey={status === firstWithWork} />
      ))}
    </main>
  );
}
