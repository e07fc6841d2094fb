import { fieldOf, sameAnswer } from '../../core/agreement.js';
import { isRecord, type Json, type Path } from '../../core/json.js';

/**
 * For each field, the share of all the answers, this one included, that say what this one says. A list is one field.
 * `others` holds undefined for a model that gave no answer which passed, and that agrees with nothing.
 */
export function agreementOf(answer: Json, others: readonly (Json | undefined)[]): [Path, number][] {
  const given = others.filter((other) => other !== undefined);
  const compare = (own: Json, theirs: Json[], path: Path): [Path, number][] => {
    const keys = isRecord(own) ? [own, ...theirs].flatMap((each) => (isRecord(each) ? Object.keys(each) : [])) : [];
    if (keys.length === 0)
      return [[path, (1 + theirs.filter((each) => sameAnswer(own, each)).length) / (1 + others.length)]];
    return [...new Set(keys)].flatMap((key) => {
      const parts = theirs.map((each) => fieldOf(each, key));
      return compare(fieldOf(own, key), parts, [...path, key]);
    });
  };
  return compare(answer, given, []);
}
