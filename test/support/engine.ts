import { onTestFinished, vi } from 'vitest';

/** For a test of the embedded engine itself: its data directories start their own, in place of the shared server. */
export function ownEngine() {
  vi.stubEnv('TEMPORAL_ADDRESS', '');
  onTestFinished(() => void vi.unstubAllEnvs());
}
