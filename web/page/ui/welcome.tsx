import type { JSX } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';
import { stopEditing } from '../state/keys.js';
import { nameReviewer } from '../state/session.js';

export function Welcome(): JSX.Element {
  const input = useRef<HTMLInputElement>(null);
  useLayoutEffect(() => input.current?.focus(), []);

  function submit(event: Event): void {
    event.preventDefault();
    stopEditing();
    nameReviewer(input.current?.value.trim() ?? '');
  }

  return (
    <main class="gate">
      <img src="icon.svg" alt="" />
      <h1>Who is reviewing?</h1>
      <p class="muted">Your name goes on your decisions, and shows colleagues which item you have open.</p>
      <form onSubmit={submit}>
        <input
          ref={input}
          aria-label="Your name"
          placeholder="Your name"
          autocomplete="name"
          maxLength={200}
          required
        />
        <button type="submit" class="primary">
          Continue
        </button>
      </form>
    </main>
  );
}
