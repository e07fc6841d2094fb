import { expect, test } from 'vitest';
import {
  ANTHROPIC_SCHEMAS,
  GOOGLE_SCHEMAS,
  nativeSchemaOf,
  OPENAI_SCHEMAS,
} from '../../src/models/request/native-schema.js';
import { sampleOf } from '../../src/models/simulated/sample.js';
import { fits, SCHEMAS } from './schemas.js';
import { sent } from './stub-provider.js';

const NOWHERE = ['map', 'tuple', 'loose', 'anything'];
const PROVIDERS = [
  ['openai/gpt-5-mini', OPENAI_SCHEMAS, NOWHERE],
  ['anthropic/claude-sonnet-4-5', ANTHROPIC_SCHEMAS, [...NOWHERE, 'tree', 'chain', 'optionals', 'nullables']],
  ['google/gemini-2.5-flash', GOOGLE_SCHEMAS, [...NOWHERE, 'tree', 'chain']],
];

function* nodesOf(node) {
  yield node;
  const { properties = {}, $defs = {}, anyOf = [], items = [] } = node;
  for (const child of [...Object.values(properties), ...Object.values($defs), ...anyOf].concat(items))
    yield* nodesOf(child);
}

test.for(PROVIDERS)(
  '%s takes natively all that it can express, and refuses no valid answer',
  async ([id, rules, prompted]) => {
    for (const [name, schema] of Object.entries(SCHEMAS)) {
      const native = nativeSchemaOf(schema, rules);
      expect(native === undefined, name).toBe(prompted.includes(name));
      const { body } = await sent(id, { schema });
      expect(JSON.stringify(body).includes('fits this JSON Schema'), name).toBe(!native);
      expect(body.tools, name).toBeUndefined();
      if (!native) continue;
      const value = sampleOf(schema);
      expect(fits(native.schema, native.adapted?.wrappedIn ? { value } : value), name).toBe(true);
    }
  },
);

test('a schema that nothing enforces is followed by an outline of the answer, unless a field is optional', async () => {
  const schema = (required) => ({ type: 'object', properties: { shop: {}, total: {} }, required });
  const system = async (required) =>
    (await sent('openai/gpt-5-mini', { schema: schema(required) })).body.input[0].content;

  expect(await system(['shop', 'total'])).toMatch(/\n\{"shop": \.\.\., "total": \.\.\.\}$/);
  expect(await system(['shop'])).toMatch(/"required":\["shop"\]\}$/);
});

test("what goes to OpenAI obeys strict mode's rules", () => {
  for (const { schema } of Object.values(SCHEMAS).flatMap((each) => nativeSchemaOf(each, OPENAI_SCHEMAS) ?? [])) {
    expect(schema.type).toBe('object');
    for (const node of nodesOf(schema)) {
      expect(node.type ?? node.anyOf ?? node.$ref).toBeDefined();
      expect(Object.keys(node).join()).not.toMatch(/oneOf|allOf|Length|default|uniqueItems|\$schema/);
      if (node.type === 'object')
        expect(node).toMatchObject({ required: Object.keys(node.properties), additionalProperties: false });
    }
  }
});

test('an optional field becomes nullable, and a constraint that cannot be enforced is described', () => {
  const { properties } = nativeSchemaOf(SCHEMAS.receipt, OPENAI_SCHEMAS).schema;
  expect(properties.tip).toEqual({ anyOf: [{ type: 'number' }, { type: 'null' }] });
  expect(properties.company).toEqual({ type: 'string', description: 'The shop. (minLength: 12, maxLength: 40)' });
});

test('references that multiply end in the prompt, not in a huge schema', () => {
  const level = (at) => ({
    properties: { a: { $ref: `#/$defs/${at + 1}` }, b: { $ref: `#/$defs/${at + 1}` } },
    required: ['a', 'b'],
  });
  const $defs = { ...Array.from({ length: 40 }, (_, at) => level(at)), 40: { type: 'string' } };
  expect(nativeSchemaOf({ $ref: '#/$defs/0', $defs }, ANTHROPIC_SCHEMAS)).toBeUndefined();
});
