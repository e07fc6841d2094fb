import { UsageError } from '../core/errors.js';

const DENIED = 'permission is denied, or another program has it open';
const CAUSES: Record<string, string> = {
  EACCES: DENIED,
  EBUSY: 'another program has it open; close it there',
  EEXIST: 'a part of the path is a file, not a folder',
  EISDIR: 'it is a folder; name a file',
  ELOOP: 'its links run in a circle',
  ENAMETOOLONG: 'the name is too long',
  ENOENT: 'there is no such file or folder; check the path',
  ENOSPC: 'the disk is full',
  ENOTDIR: 'a part of the path is a file, not a folder',
  EPERM: DENIED,
  EROFS: 'the disk is read-only',
};

/** Turns a file system's refusal that the user can mend into a `UsageError`. Any other error is returned as it is. */
export function explained(error: unknown, action: string): unknown {
  const cause = CAUSES[(error as NodeJS.ErrnoException | undefined)?.code ?? ''];
  return cause ? new UsageError(`Cannot ${action}: ${cause}.`, { cause: error }) : error;
}
