import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';

/** The folder that holds this package's `package.json`, whether the code runs from source or from `dist`. */
export function packageRoot(): string {
  // `dist` is CommonJS, and the loaders that run the source (vitest, jiti) define `__dirname` too.
  const top = dirname(dirname(__dirname));
  return existsSync(join(__dirname, 'package-root.ts')) ? top : dirname(top);
}

/** The path of something that the build made, such as `workflow-bundle.js` or `page`. */
export function distPath(...parts: string[]): string {
  return join(packageRoot(), 'dist', ...parts);
}
