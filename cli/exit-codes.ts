export const EXIT = {
  /** Each item is settled or waits for review. */
  done: 0,
  /** An item failed, or a decision was refused. */
  failed: 1,
  /** Bad usage, task or input. */
  usage: 2,
  /** A key, credit, the budget or a person paused the job. */
  paused: 3,
  /** As a shell reports Ctrl-C. */
  interrupted: 130,
} as const;
