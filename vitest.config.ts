import { availableParallelism } from 'node:os';
import { fileURLToPath } from 'node:url';
import { defineConfig } from 'vitest/config';

const source = (file: string): string => fileURLToPath(new URL(`src/${file}`, import.meta.url));

/** Tests that need no Temporal server, no PostgreSQL and no browser. All the others are system tests. */
const UNIT = ['test/{core,files,inline,models,reading,resilience,task,unit}/**/*.test.ts'];

export default defineConfig({
  // The examples import the package by its name.
  resolve: {
    alias: [
      { find: /^amends$/, replacement: source('index.ts') },
      { find: /^amends\/testing$/, replacement: source('testing.ts') },
      { find: /^amends\/client$/, replacement: source('client/index.ts') },
      { find: /^amends\/web$/, replacement: source('../web/index.ts') },
      { find: /^amends\/worker$/, replacement: source('../worker/index.ts') },
    ],
  },
  test: {
    // The default leaves a core free, which on two cores is half the machine.
    maxWorkers: Math.max(2, availableParallelism() - 1),
    // Loading the source anew for each file would take a tenth of the time. So tests put back what they change.
    isolate: false,
    // Only a hang reaches these limits, since tests wait on events.
    testTimeout: 180_000,
    hookTimeout: 180_000,
    projects: [
      { extends: true, test: { name: 'unit', include: UNIT } },
      {
        extends: true,
        test: {
          name: 'system',
          include: ['test/**/*.test.ts'],
          exclude: UNIT,
          globalSetup: 'test/support/global-setup.ts',
        },
      },
    ],
  },
});
