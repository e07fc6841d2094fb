/** What a row is compared by. */
export interface RowContent {
  /** The cells that the prompt shows. */
  text: string;
  /** The same for a row and its duplicates. */
  fingerprint: string;
}

/** A labelled row, ready for a prompt. */
export interface Example extends RowContent {
  hash: string;
  /** The row and its answer, as the model sees them. */
  block: string;
  /** The item whose approval it is, with its job's key. */
  approvedIn?: { job: string; id: string };
}
