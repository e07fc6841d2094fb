import { availableParallelism } from 'node:os';
import { fileURLToPath } from 'node:url';
import { defineConfig } from 'vitest/config';

const source = (file: string): string => fileURLToPath(new URL(`src/${file}`, import.meta.url));

export default defineConfig({
  // The examples import the package by its name.
  resolve: {
    alias: [
      { find: /^amends$/, replacement: source('index.ts') },
      { find: /^amends\/testing$/, replacement: source('testing.ts') },
      { find: /^amends\/client$/, replacement: source('client/index.ts') },
      { find: /^amends\/worker$/, replacement: source('../worker/index.ts') },
    ],
  },
  test: {
    include: ['test/**/*.test.ts'],
    globalSetup: 'test/support/global-setup.ts',
    // The default leaves a core free, which on two cores is half the machine.
    maxWorkers: Math.max(2, availableParallelism() - 1),
    // Only a hang reaches these limits: tests wait on events, and many start a real Temporal server.
    testTimeout: 180_000,
    hookTimeout: 180_000,
  },
});
