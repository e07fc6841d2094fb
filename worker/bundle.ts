import { readFile } from 'node:fs/promises';
import type { WorkflowBundle } from '@temporalio/worker';
import { distPath } from '../src/engine/package-root.js';

/**
 * Temporal's sandbox takes a stack trace at every promise, for its `__stack_trace` query, and that is two thirds of
 * the time that a lane takes. So the sandbox of Amends' own workers takes none, unless AMENDS_DEBUG is set.
 */
const NO_STACKS = 'Error.stackTraceLimit = undefined;';
const EMPTY_MAP = JSON.stringify({ version: 3, file: 'workflow-bundle.js', sources: [], names: [], mappings: '' });

export async function workflowBundle(): Promise<Pick<WorkflowBundle, 'code'>> {
  const code = await readFile(distPath('workflow-bundle.js'), 'utf8');
  if (process.env.AMENDS_DEBUG) return { code };
  const mapComment = '//# sourceMappingURL=data:application/json;base64,';
  const bare = code.slice(0, code.lastIndexOf('//# sourceMappingURL='));
  return { code: `${bare}\n${NO_STACKS}\n${mapComment}${btoa(EMPTY_MAP)}` };
}
