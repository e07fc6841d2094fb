import type { ComponentChildren, JSX } from 'preact';
import { Unreachable } from '../state/api.js';

export function Empty({ title, children }: { title: string; children?: ComponentChildren }): JSX.Element {
  return (
    <div class="empty">
      <h2>{title}</h2>
      <p>{children}</p>
    </div>
  );
}

/** Says why the data on the screen is no longer kept fresh. An outage has a banner of its own. */
export function Stale({ error }: { error: Error | undefined }): JSX.Element | null {
  if (!error || error instanceof Unreachable) return null;
  return (
    <p class="banner bad stale" role="alert">
      <b>This screen is out of date.</b> {error.message}
    </p>
  );
}

/** Stands in for data that has not come yet, or that could not be had. */
export function Loading({ what, error }: { what: string; error: Error | undefined }): JSX.Element {
  if (!error || error instanceof Unreachable) return <p class="empty loading">Loading {what}…</p>;
  return <Empty title={`Could not load ${what}`}>{error.message}</Empty>;
}
