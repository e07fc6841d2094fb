import { existsSync, readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';

export const sharedFile = (name) => fileURLToPath(new URL(`../../../shared/data/${name}`, import.meta.url));

/** The path of a file of public test data. Where it is absent, skips the calling test and says why. */
export function needShared(context, name) {
  const path = sharedFile(name);
  if (!existsSync(path)) context.skip(`../shared/data/${name} is not here; it is public data kept outside the project`);
  return path;
}

export const readJsonLines = (path) =>
  readFileSync(path, 'utf8')
    .split('\n')
    .filter(Boolean)
    .map((line) => JSON.parse(line));
