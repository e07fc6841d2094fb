import { createContext, type JSX } from 'preact';
import { useContext } from 'preact/hooks';
import { formatPath, type Json, type JsonObject, type JsonSchema, type Path, valueAt } from '../../../src/core/json.js';
import type { Issue } from '../../../src/core/verdict.js';
import { Action } from '../ui/action.js';
import { Issues } from '../ui/tags.js';
import type { ControlProps } from './control.js';
import { DateInput, JsonInput, NumberInput, Select, TextInput } from './inputs.js';
import { Picker } from './picker.js';
import { blankOf, type Shape, shapeOf } from './shape.js';

interface Form {
  schema: JsonSchema | null;
  /** The value before any edit. */
  original: Json;
  onFocus(path: Path): void;
}

export const FormContext = createContext<Form>({ schema: null, original: null, onFocus() {} });

interface FieldProps extends Omit<ControlProps, 'attributes'> {
  path: Path;
  schema: unknown;
  /** Those at or under `path`. */
  issues: readonly Issue[];
  /** Whether it may be left out. */
  optional?: boolean;
  removable?: boolean;
  /** It is a cell of a table's row, which shows the issues for it. */
  inRow?: boolean;
}

const MAX_IN_SELECT = 12;
const MAX_IN_ROW = 5;
const INPUTS = { text: TextInput, number: NumberInput, date: DateInput, json: JsonInput };

export function fieldId(path: Path): string {
  return `field-${encodeURIComponent(JSON.stringify(path))}`;
}

/** The controls for one part of the answer, with the issues about it. */
export function Field(props: FieldProps): JSX.Element {
  const { path, value, onChange, optional, removable } = props;
  const form = useContext(FormContext);
  // Where the schema is silent, the first value's type holds, so that clearing a field does not swap its control.
  const guide = props.schema === undefined ? (valueAt(form.original, path) as Json | undefined) : undefined;
  const shape = shapeOf(props.schema, typeof guide === 'object' ? value : (guide ?? value), form.schema);
  const key = path.at(-1);
  const nests = shape.kind === 'object' || shape.kind === 'list';
  const present = value !== undefined && value !== null;

  return (
    <div class={`field ${shape.kind}-field`}>
      {typeof key === 'string' && (
        <label for={fieldId(path)} title={shape.description}>
          {key}
        </label>
      )}
      <div class="control">
        {nests ? <Nested {...props} shape={shape} /> : <Leaf {...props} shape={shape} />}
        {shape.description && !nests && <p class="description">{shape.description}</p>}
      </div>
      {(removable || (nests && present && key !== undefined && (optional || shape.nullable))) && (
        <Action
          look="quiet"
          label={`Remove ${formatPath(path)}`}
          onPress={() => onChange(removable || optional ? undefined : null)}
        >
          ×
        </Action>
      )}
    </div>
  );
}

function Leaf(props: FieldProps & { shape: Exclude<Shape, { kind: 'object' | 'list' }> }): JSX.Element {
  const { path, value, shape, issues, optional, removable, inRow } = props;
  const form = useContext(FormContext);
  const id = fieldId(path);
  const before = JSON.stringify(valueAt(form.original, path));
  const mayBeLeftOut = optional && !removable;
  const cleared = shape.nullable ? null : mayBeLeftOut ? undefined : shape.kind === 'text' ? '' : null;
  const control: ControlProps = {
    value,
    onChange: (next) => props.onChange(next === undefined ? cleared : next),
    attributes: {
      id,
      'aria-label': formatPath(path) || 'Answer',
      'aria-invalid': issues.length > 0,
      'aria-describedby': issues.length > 0 ? `${inRow ? fieldId(path.slice(0, -1)) : id}-issues` : undefined,
      placeholder: shape.nullable || mayBeLeftOut ? 'None' : undefined,
      onFocus: () => form.onFocus(path),
    },
  };
  const Choice = shape.kind === 'choice' && shape.options.length > MAX_IN_SELECT ? Picker : Select;
  const Input = shape.kind === 'choice' ? undefined : INPUTS[shape.kind];
  return (
    <>
      {shape.kind === 'choice' && <Choice {...control} options={shape.options} />}
      {Input && <Input {...control} />}
      {!inRow && <Issues id={`${id}-issues`} issues={issues} depth={path.length} />}
      {before !== undefined && before !== JSON.stringify(value) && <p class="was clipped">was {before}</p>}
    </>
  );
}

function Nested(props: FieldProps & { shape: Extract<Shape, { kind: 'object' | 'list' }> }): JSX.Element {
  const { path, value, shape, issues, onChange } = props;
  const form = useContext(FormContext);
  // An absent object opens on request only, since a schema may refer to itself.
  const closed = shape.kind === 'object' && (value ?? null) === null && path.length > 0;
  const parts = closed ? [] : shape.kind === 'object' ? properties(shape, props) : entries(shape, props);
  const concerns = (issue: Issue, part: Part): boolean => issue.path[path.length] === part.key;
  const isCell = ({ schema }: Part): boolean =>
    ['text', 'number', 'choice', 'date'].includes(shapeOf(schema, undefined, form.schema).kind);
  const isRow =
    typeof path.at(-1) === 'number' && shape.kind === 'object' && parts.length <= MAX_IN_ROW && parts.every(isCell);

  function addEntry(): void {
    if (shape.kind !== 'list') return;
    const list = (value ?? []) as Json[];
    onChange([...list, blankOf(shapeOf(shape.prefix[list.length] ?? shape.items, undefined, form.schema))]);
  }

  return (
    <>
      {!isRow && (
        <Issues issues={issues.filter((issue) => !parts.some((part) => concerns(issue, part)))} depth={path.length} />
      )}
      <div class={isRow ? 'row' : 'parts'}>
        {parts.map((part) => (
          <Field
            {...part}
            inRow={isRow}
            key={part.key}
            path={[...path, part.key]}
            issues={issues.filter((i) => concerns(i, part))}
          />
        ))}
      </div>
      {isRow && <Issues id={`${fieldId(path)}-issues`} issues={issues} depth={path.length} />}
      {(closed || shape.kind === 'list') && (
        <Action label={`Add to ${formatPath(path) || 'the answer'}`} onPress={closed ? () => onChange({}) : addEntry}>
          + Add
        </Action>
      )}
    </>
  );
}

type Part = Omit<FieldProps, 'path' | 'issues'> & { key: string | number };

/** The schema's keys, then any others that the value has. */
function properties(shape: Extract<Shape, { kind: 'object' }>, { value, onChange }: FieldProps): Part[] {
  const object = (value ?? {}) as JsonObject;
  return [...new Set([...Object.keys(shape.properties), ...Object.keys(object)])].map((key) => {
    const known = Object.hasOwn(shape.properties, key);
    return {
      key,
      schema: known ? shape.properties[key] : shape.others || undefined,
      value: valueAt(object, [key]) as Json | undefined,
      optional: !shape.required.includes(key),
      removable: !known,
      onChange(next) {
        const { [key]: _, ...rest } = object;
        onChange(next === undefined ? rest : { ...object, [key]: next });
      },
    };
  });
}

function entries(shape: Extract<Shape, { kind: 'list' }>, { value, onChange }: FieldProps): Part[] {
  const list = (value ?? []) as Json[];
  return list.map((entry, key) => ({
    key,
    schema: shape.prefix[key] ?? shape.items,
    value: entry,
    removable: true,
    onChange: (next) => onChange(next === undefined ? list.toSpliced(key, 1) : list.with(key, next)),
  }));
}
