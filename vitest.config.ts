import { availableParallelism } from 'node:os';
import { fileURLToPath } from 'node:url';
import { defineConfig } from 'vitest/config';
import { BaseSequencer, type TestSpecification } from 'vitest/node';

const source = (file: string): string => fileURLToPath(new URL(`src/${file}`, import.meta.url));

/** Tests that need no Temporal server, no PostgreSQL and no browser. All the others are system tests. */
const UNIT = [
  'test/{activities,calls,chaos,cli,core,documents,files,inline,jobs,models,resilience,review,task}/**/*.test.ts',
  'test/{web/form,worker/spans}.test.ts',
];

/** Vitest starts with the largest files. The browser's is small and takes longest, so it would end alone. */
class BrowserFirst extends BaseSequencer {
  override async sort(files: TestSpecification[]): Promise<TestSpecification[]> {
    const rank = ({ moduleId }: TestSpecification): number => (moduleId.endsWith('web/page.test.ts') ? 0 : 1);
    return (await super.sort(files)).sort((a, b) => rank(a) - rank(b));
  }
}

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
    // The default leaves a core free, but system tests spend some of their time waiting.
    maxWorkers: Math.max(4, availableParallelism() - 1),
    // Loading the source anew for each file would take a tenth of the time. So tests put back what they change.
    isolate: false,
    // A task file is given the built package, which Node can load as it is.
    server: { deps: { external: [/\/dist\//] } },
    sequence: { sequencer: BrowserFirst },
    // Only a hang reaches these limits, since tests wait on events.
    testTimeout: 180_000,
    hookTimeout: 180_000,
    tags: [
      { name: 'long', description: 'Many restarts, large sizes or several workers. `npm run test:long` runs these.' },
    ],
    projects: [
      { extends: true, test: { name: 'unit', include: UNIT } },
      {
        extends: true,
        test: {
          name: 'system',
          include: ['test/**/*.test.ts'],
          exclude: UNIT,
          globalSetup: 'test/support/global-setup.ts',
          setupFiles: 'test/support/system-setup.ts',
        },
      },
    ],
  },
});
