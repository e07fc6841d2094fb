// A self-hosted server turns the schema into a grammar, and does not show it to the model. The grammar puts the keys
// and the types in place. What the fields mean, and what there is to choose from, must still be said.
import { isRecord, type JsonSchema } from '../../core/json.js';
import { branchesOf, labelsOf, propertiesOf, requiredOf } from '../../core/json-schema.js';

const STRUCTURE = ['$schema', '$defs', 'definitions', 'type', 'properties', 'required', 'items', 'enum', 'const'];
const WORDING = ['title', 'description'];
const LIMITS = /^(format|default|examples|multipleOf|(min|max)(imum|Length|Items)|exclusive(Min|Max)imum)$/;
/** Deeper than this, a schema is taken to be recursive. */
const MAX_DEPTH = 4;
const MAX_FIELDS = 200;

interface Field {
  /** Such as `lines[].price`. */
  path: string;
  /** The last part of the path. */
  name: string;
  notes: string[];
}

/**
 * What a model that is held to the schema still needs to know of it. Empty if the instructions have said it all, and
 * undefined where only the schema itself can say it, as for a union, a map or a pattern.
 */
export function outlineOf(schema: JsonSchema, instructions: string): string | undefined {
  const fields: Field[] = [];
  let isNested = false;

  /** Collects the fields, and gives the part's skeleton, such as `{"lines":[{"price":...},...]}`. */
  function visit(part: unknown, path: string, name: string, depth: number, isOptional = false): string | undefined {
    const branches = branchesOf(part, schema);
    const [node, ...others] = branches.filter(({ type }) => type !== 'null');
    if (!node || others.length > 0 || !isPlain(node) || depth > MAX_DEPTH || fields.length > MAX_FIELDS) return;
    const notes = notesOn(node);
    if (branches.length > 1) notes.push(notes.length > 0 ? 'or null' : 'may be null');
    if (isOptional) notes.push('may be left out');
    if (path || notes.length > 0) fields.push({ path: path || name, name, notes });
    isNested ||= depth > 1;

    if (node.type === 'array') {
      const entry = visit(node.items, `${path}[]`, `${name}[]`, depth + 1);
      return entry && (entry === '...' ? '[...]' : `[${entry},...]`);
    }
    if (node.type !== 'object') return '...';
    const members: string[] = [];
    for (const [key, field] of Object.entries(propertiesOf(node))) {
      const value = visit(field, path ? `${path}.${key}` : key, key, depth + 1, !requiredOf(node).includes(key));
      if (!value) return;
      members.push(`${JSON.stringify(key)}:${value}`);
    }
    return `{${members.join(',')}}`;
  }

  const skeleton = schema.type === 'object' && visit(schema, '', 'the answer', 0);
  if (!skeleton) return undefined;
  const lineOf = ({ path, name, notes }: Field): string => {
    const label = fields.filter((other) => other.name === name).length > 1 ? path : name;
    return notes.length > 0 ? `${label}: ${joinNotes(notes)}` : label;
  };
  const described = fields.filter(({ notes }) => notes.length > 0);
  // A model that is shown one line answers on one line. Indentation would be a third of the tokens of a list.
  if (isNested) return [skeleton, ...described.map(lineOf)].join('\n');

  const words = new Set(instructions.toLowerCase().split(/[^\p{L}\p{N}_]+/u));
  const isIntroduced = ({ name, notes }: Field): boolean => notes.length > 0 || words.has(name.toLowerCase());
  if (words.has('json') && fields.every(isIntroduced)) return described.map(lineOf).join('\n');
  return ['JSON fields:', ...fields.map(lineOf)].join('\n');
}

/** A comma after a whole sentence would make the next note a part of it. */
function joinNotes(notes: readonly string[]): string {
  return notes.reduce((text, note) => (/[.!?]$/.test(text) ? `${text} (${note})` : `${text}, ${note}`));
}

function isPlain(node: JsonSchema): boolean {
  const isKnown = ([keyword, value]: [string, unknown]): boolean =>
    [...STRUCTURE, ...WORDING].includes(keyword) ||
    LIMITS.test(keyword) ||
    (keyword === 'additionalProperties' && value === false) ||
    // zod spells out each format as a pattern too.
    (keyword === 'pattern' && /^(date|date-time|time|email|uuid)$/.test(String(node.format)));
  const hasParts = node.type === 'object' ? isRecord(node.properties) : node.type !== 'array' || isRecord(node.items);
  return node.type !== undefined && hasParts && Object.entries(node).every(isKnown);
}

function notesOn(node: JsonSchema): string[] {
  const labels = labelsOf(node).map((label) => (/^[\w-]+$/.test(String(label)) ? label : JSON.stringify(label)));
  // Neither "not empty" nor zod's bounds for any integer tells a model anything.
  const limits = Object.entries(node).filter(
    ([keyword, value]) =>
      LIMITS.test(keyword) &&
      !(keyword === 'minLength' && value === 1) &&
      !(typeof value === 'number' && Math.abs(value) === Number.MAX_SAFE_INTEGER),
  );
  const wording = WORDING.flatMap((keyword) => String(node[keyword] ?? '').trim() || []);
  return [
    ...wording,
    ...(labels.length > 0 ? [`${wording.length > 0 ? 'one of ' : ''}${labels.join(', ')}`] : []),
    ...limits.map(([keyword, value]) => `${keyword} ${JSON.stringify(value)}`),
  ];
}
