import { expect, test } from 'vitest';
import { branchesOf, Shape } from '../../src/core/json-schema.js';

const expand = (schema) => branchesOf(schema, schema);

test('unions, lists of types and mixed labels give a branch for each type', () => {
  const schema = { anyOf: [{ type: ['integer', 'null'] }, { enum: ['a', true, 'b'] }] };
  expect(expand(schema)).toEqual([
    { type: 'integer' },
    { type: 'null' },
    { type: 'string', enum: ['a', 'b'] },
    { type: 'boolean', enum: [true] },
  ]);
});

test('an intersection has the fields of all its parts, and the types that they share', () => {
  const shape = new Shape({
    $defs: { 'a/b c': { properties: { n: { type: ['number', 'string'] } }, required: ['n'] } },
    allOf: [{ $ref: '#/$defs/a~1b%20c' }, { properties: { n: { type: 'integer' }, note: {} } }],
  });
  expect([shape.keys, shape.keys.map((key) => shape.isOptional(key))]).toEqual([
    ['n', 'note'],
    [false, true],
  ]);
  expect(shape.at('n').branches).toEqual([{ type: 'integer' }]);
});

test('a place is found through tuples, patterns and maps', () => {
  const row = { patternProperties: { '^n_': { type: 'number' } }, additionalProperties: { type: 'boolean' } };
  const shape = new Shape({ prefixItems: [{ type: 'string' }], items: row });
  const types = [shape.at(0), shape.at(5).at('n_1'), shape.at(5).at('x')].map(({ branches }) => branches[0].type);
  expect(types).toEqual(['string', 'number', 'boolean']);
});

test('a reference to itself, and unions that multiply, say nothing', () => {
  expect(expand({ $ref: '#' })).toEqual([{}]);
  expect(expand({ allOf: Array(40).fill({ anyOf: [{ minimum: 1 }, { maximum: 0 }] }) })).toEqual([{}]);
});
