import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import { formatPath } from '../../../src/core/json.js';
import type { GroupKey } from '../../../src/core/review-api.js';
import { clip } from '../../../src/core/text.js';
import type { Issue } from '../../../src/core/verdict.js';

export function Simulated(): JSX.Element {
  return (
    <span class="tag warn" title="The replies came from Amends' simulated model, not from a real one.">
      Simulated replies
    </span>
  );
}

export function Confidence({ of }: { of: number | null }): JSX.Element | null {
  if (of === null) return null;
  // Rounded down, so that only a sure answer shows as 1.
  const shown = (Math.floor(of * 1000 + 1e-9) / 1000).toFixed(3);
  return (
    <span
      class="tag"
      title="The model's answer, ranked among the job's from doubtful (0) to sure (1). It need not be a probability."
    >
      Confidence {shown}
    </span>
  );
}

export function GroupName({ group }: { group: GroupKey }): JSX.Element {
  return (
    <span class="group-name">
      {group.rule} {group.field && <code>{group.field}</code>}
    </span>
  );
}

/** `depth` is how much of each path goes without saying, because the issues stand beside that field. */
export function Issues(props: { issues: readonly Issue[]; depth?: number; id?: string }): JSX.Element | null {
  const { issues, depth = 0, id } = props;
  if (issues.length === 0) return null;
  return (
    <ul class="issues" id={id}>
      {issues.map(({ rule, path, message }, at) => (
        <li key={at}>
          {path.length > depth && <code>{formatPath(path.slice(depth))}</code>} <Message text={message} />{' '}
          <small>{rule}</small>
        </li>
      ))}
    </ul>
  );
}

/** A message that lists every label of a long enum would push the form off the screen. */
function Message({ text }: { text: string }): JSX.Element {
  const [whole, setWhole] = useState(false);
  if (whole || text.length <= 240) return <>{text}</>;
  return (
    <>
      {clip(text, 120)}{' '}
      <button type="button" tabIndex={-1} onClick={() => setWhole(true)}>
        more
      </button>
    </>
  );
}
