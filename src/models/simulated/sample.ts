import RandExp from 'randexp';
import { isRecord, type Json, type JsonSchema } from '../../core/json.js';
import { branchesOf, propertiesOf, requiredOf } from '../../core/json-schema.js';

/** From this depth on only what is required is filled in, which ends a recursive schema. */
const SPARSE_DEPTH = 4;
const MAX_DEPTH = 40;

const FORMATS: Record<string, (n: number) => string> = {
  date: (n) => `${2024 + n}-01-15`,
  'date-time': (n) => `${2024 + n}-01-15T09:30:00Z`,
  time: (n) => `09:${10 + (n % 50)}:00Z`,
  duration: (n) => `P${n + 1}D`,
  email: (n) => `simulated${n || ''}@example.com`,
  hostname: (n) => `simulated${n || ''}.example.com`,
  uri: (n) => `https://example.com/${n || ''}`,
  url: (n) => `https://example.com/${n || ''}`,
  ipv4: (n) => `192.0.2.${n + 1}`,
  ipv6: (n) => `2001:db8::${n + 1}`,
  uuid: (n) => `00000000-0000-4000-8000-${String(n).padStart(12, '0')}`,
  'json-pointer': (n) => `/${n}`,
};

/** A value that fits `root`, the same each time. */
export function sampleOf(root: JsonSchema): Json {
  /** `nth` tells an array's items apart, for `uniqueItems`. */
  function sample(node: unknown, depth: number, nth: number): Json {
    if (depth > MAX_DEPTH) return null;
    const schema = chooseBranch(branchesOf(node, root), depth >= SPARSE_DEPTH);
    if ('const' in schema) return schema.const as Json;
    if (Array.isArray(schema.enum)) return schema.enum[nth % schema.enum.length];
    const { type } = schema;
    if (type === 'object') return sampleObject(schema, depth, nth);
    if (type === 'array') return sampleArray(schema, depth);
    if (type === 'number' || type === 'integer') return sampleNumber(schema, type === 'integer', nth);
    if (type === 'boolean') return nth % 2 === 0;
    return type === 'null' ? null : sampleString(schema, nth);
  }

  function sampleObject(schema: JsonSchema, depth: number, nth: number): Json {
    const declared = new Map(Object.entries(propertiesOf(schema)));
    const names = new Set(requiredOf(schema));
    const least = Number(schema.minProperties ?? 0);
    const most = depth < SPARSE_DEPTH ? Number(schema.maxProperties ?? Number.POSITIVE_INFINITY) : least;
    for (const [name, field] of declared)
      if (names.size < most && field !== false && !(isRecord(field) && field.not)) names.add(name);
    const keys = schema.propertyNames ?? {};
    for (let n = 0; names.size < least && n < least; n++) names.add(String(sample(keys, depth + 1, n)));
    const order = [...new Set([...declared.keys(), ...names])].filter((name) => names.has(name));
    return Object.fromEntries(
      order.map((name) => [name, sample(declared.get(name) ?? schema.additionalProperties, depth + 1, nth)]),
    );
  }

  function sampleArray(schema: JsonSchema, depth: number): Json {
    const tuple = [schema.prefixItems, schema.items].find(Array.isArray) ?? [];
    const wanted = Math.max(Number(schema.minItems ?? 0), tuple.length, depth < SPARSE_DEPTH ? 1 : 0);
    const length = Math.min(wanted, Number(schema.maxItems ?? wanted));
    return Array.from({ length }, (_, at) =>
      at < tuple.length
        ? sample(tuple[at], depth + 1, 0)
        : sample((at === 0 && schema.contains) || schema.items, depth + 1, at),
    );
  }

  return sample(root, 0, 0);
}

/** A branch that is not null or, if `sparse`, the one that ends soonest. */
function chooseBranch(branches: JsonSchema[], sparse: boolean): JsonSchema {
  const rank = (branch: JsonSchema): number =>
    sparse ? JSON.stringify(branch).split('"$ref"').length : Number(branch.type === 'null');
  const isNull = (branch: JsonSchema): boolean => sparse && branch.type === 'null';
  return branches.find(isNull) ?? branches.toSorted((a, b) => rank(a) - rank(b))[0] ?? {};
}

function sampleNumber(schema: JsonSchema, whole: boolean, nth: number): number {
  const {
    minimum = -Infinity,
    maximum = Infinity,
    exclusiveMinimum = -Infinity,
    exclusiveMaximum = Infinity,
    multipleOf,
  } = schema as Record<string, number | undefined>;
  const low = Math.max(minimum, exclusiveMinimum);
  const high = Math.min(maximum, exclusiveMaximum);
  const step = multipleOf ?? 1;
  const start = Math.ceil(Math.min(Math.max(1, low), high) / step);
  const candidates = Array.from({ length: 100 + nth }, (_, n) => [start + n, start - n - 1]).flat();
  const fitting = candidates
    .map((multiple) => Number((multiple * step).toPrecision(15)))
    .filter((value) => value >= low && value <= high && value > exclusiveMinimum && value < exclusiveMaximum)
    .filter((value) => Number.isInteger(value / step) && (!whole || Number.isInteger(value)));
  return fitting[nth] ?? (whole || multipleOf ? (fitting[0] ?? low) : low + (high - low) / (nth + 2));
}

function sampleString(schema: JsonSchema, nth: number): string {
  const least = Number(schema.minLength ?? 0);
  const most = Number(schema.maxLength ?? Number.POSITIVE_INFINITY);
  const plain = `${nth || ''}simulated`.padEnd(least, 'x').slice(0, most);
  const formatted = FORMATS[String(schema.format)]?.(nth) ?? plain;
  if (typeof schema.pattern !== 'string') return formatted;

  const pattern = new RegExp(schema.pattern, /\\p\{/i.test(schema.pattern) ? 'u' : '');
  const fits = (text: string): boolean => pattern.test(text) && text.length >= least && text.length <= most;
  if (fits(formatted)) return formatted;
  const generator = new RandExp(pattern.source);
  generator.max = Math.max(4, least);
  let seed = nth + 1;
  generator.randInt = (from, to) => {
    seed = (seed * 48_271) % 2_147_483_647;
    return from + (seed % (to - from + 1));
  };
  for (let tries = 0; tries < 200; tries++) {
    const text = generator.gen();
    if (fits(text)) return text;
  }
  return formatted;
}
