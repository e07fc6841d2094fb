import { Ajv2020 } from 'ajv/dist/2020.js';
import addFormats from 'ajv-formats';
import { z } from 'zod';

export const fits = (schema, value) =>
  addFormats(new Ajv2020({ strict: false, logger: false })).validate(schema, value);

const tree = z.object({
  name: z.string(),
  get children() {
    return z.array(tree);
  },
});
const chain = z.object({ next: z.lazy(() => chain).nullable() });
const many = (count, field) =>
  z.object(Object.fromEntries(Array.from({ length: count }, (_, at) => [`f${at}`, field])));

const ZOD = {
  receipt: z.object({
    company: z.string().min(12).max(40).describe('The shop.'),
    kind: z.enum(['food', 'fuel']),
    total: z.number().gt(0).lt(1),
    tip: z.number().optional(),
    note: z.string().nullable(),
    lines: z.array(z.object({ count: z.int().min(5).multipleOf(3), sku: z.string().regex(/^[A-Z]{3}-\d{4}$/) })).min(2),
  }),
  formats: z.object({
    a: z.email(),
    b: z.uuid(),
    c: z.iso.date(),
    d: z.iso.datetime(),
    e: z.url(),
    f: z.ipv4(),
    g: z.iso.duration(),
  }),
  label: z.enum(['yes', 'no']),
  list: z.array(z.int().max(-3)).min(3),
  union: z.discriminatedUnion('kind', [
    z.object({ kind: z.literal('a'), n: z.number() }),
    z.object({ kind: z.literal('b') }),
  ]),
  tree,
  chain,
  map: z.record(z.string(), z.number()),
  tuple: z.tuple([z.string(), z.boolean()]),
  loose: z.looseObject({ a: z.string() }),
  anything: z.object({ a: z.any(), b: z.boolean() }),
  optionals: many(11, z.string().optional()),
  nullables: many(17, z.string().nullable()),
};

export const SCHEMAS = {
  ...Object.fromEntries(Object.entries(ZOD).map(([name, schema]) => [name, z.toJSONSchema(schema)])),
  references: {
    $ref: '#/definitions/a~1b',
    definitions: {
      'a/b': {
        properties: { x: { allOf: [{ $ref: '#/definitions/n' }] }, y: { type: ['string', 'null'], enum: ['k', null] } },
        required: ['x'],
      },
      n: { type: 'integer', enum: [3, 4] },
    },
  },
  intersection: {
    allOf: [
      { properties: { a: { type: 'string' } }, required: ['a'] },
      { properties: { b: { type: 'number' } }, required: ['b'] },
    ],
  },
  unique: { type: 'array', items: { type: 'string' }, minItems: 3, uniqueItems: true },
  keywordNames: {
    type: 'object',
    properties: { not: { type: 'string' }, $ref: { type: 'string' }, enum: { type: 'number' } },
  },
};
