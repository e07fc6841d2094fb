import type { JSX } from 'preact';
import { api } from '../state/api.js';
import { usePoll } from '../state/poll.js';
import { Empty } from './empty.js';

export function Locked(): JSX.Element {
  // The first request that is let in unlocks the page.
  usePoll(api.jobs);
  return (
    <main class="gate">
      <img src="icon.svg" alt="" />
      <Empty title="This page needs its link">
        Open the whole link that <code>amends review</code> printed, with the token at its end. Any edits of yours are
        kept.
      </Empty>
    </main>
  );
}
