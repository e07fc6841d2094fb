import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    include: ['test/**/*.test.ts'],
    globalSetup: 'test/support/global-setup.ts',
    // Only a hang reaches these limits: tests wait on events, and many start a real Temporal server.
    testTimeout: 180_000,
    hookTimeout: 180_000,
  },
});
