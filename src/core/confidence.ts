import { formatPath, type Json, type Path } from './json.js';

/** How sure an answer is. */
export interface Rating {
  /** From 0 to 1. It ranks a job's answers, and need not be a probability. Null when the signal gave none. */
  confidence: number | null;
  /** By path, such as `lines[0].price`, where the signal tells fields apart. */
  fieldConfidence?: Record<string, number>;
}

/** The answer came from the model in `escalate.to`, because the first was doubtful. */
export interface Escalation {
  model: string;
  /** The answer that it replaced. */
  from: { answer: Json; confidence: number | null };
}

/** An answer is as sure as its weakest field. The empty path stands for the answer as a whole. */
export function weakestOf(fields: readonly (readonly [Path, number])[]): Rating {
  if (fields.length === 0) return { confidence: null };
  const named = fields.flatMap(([path, confidence]) => (path.length > 0 ? [[formatPath(path), confidence]] : []));
  return {
    confidence: fields.reduce((least, [, confidence]) => Math.min(least, confidence), 1),
    ...(named.length > 0 && { fieldConfidence: Object.fromEntries(named) }),
  };
}
