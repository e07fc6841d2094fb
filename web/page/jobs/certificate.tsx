import type { JSX } from 'preact';
import type { Certificate } from '../../../src/core/certify/certificate.js';
import { number } from '../ui/format.js';

const TONES = { open: '', certified: 'good', void: 'bad' };

export function CertificateBanner({ certificate }: { certificate: Certificate | null }): JSX.Element | null {
  if (!certificate) return null;
  const { state, statement, reviewed, reviewsLeft } = certificate;
  return (
    <section class={`banner certificate ${TONES[state]}`} aria-label="Certificate">
      <p>{statement}</p>
      {state === 'open' && (
        <progress
          value={reviewed}
          max={reviewed + reviewsLeft}
          aria-label={`${number(reviewed)} of about ${number(reviewed + reviewsLeft)} reviews`}
        />
      )}
    </section>
  );
}
