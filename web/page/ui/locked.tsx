import type { JSX } from 'preact';
import { usePoll } from '../state/poll.js';
import type { Access } from '../state/session.js';
import { signIn } from '../state/sign-in.js';
import { Empty, Loading } from './empty.js';

/** Stands until the server lets the tab in, which a new link opened in another tab may bring about. */
export function Locked({ access }: { access: Access }): JSX.Element {
  const { error } = usePoll(signIn);
  if (access.state !== 'refused') return <Loading what="the page" error={error} />;
  return (
    <main class="gate">
      <img src="icon.svg" alt="" />
      <Empty title={access.title}>{access.advice} Any edits of yours are kept.</Empty>
    </main>
  );
}
