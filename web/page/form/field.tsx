import { createContext, type JSX } from 'preact';
import { useContext, useLayoutEffect, useRef } from 'preact/hooks';
import { covers, stepsOf } from '../../../src/core/fields.js';
import {
  formatPath,
  isRecord,
  type Json,
  type JsonObject,
  type JsonSchema,
  type Path,
  valueAt,
} from '../../../src/core/json.js';
import type { Issue } from '../../../src/core/verdict.js';
import { Action } from '../ui/action.js';
import { Issues } from '../ui/tags.js';
import { Blanks, blanksOf, isBlank } from './blanks.js';
import { type ControlProps, textOf } from './control.js';
import { enterField, fieldId } from './focus.js';
import { DateInput, JsonInput, NumberInput, Select, TextInput } from './inputs.js';
import { Picker } from './picker.js';
import { blankOf, type Shape, schemaAt, shapeOf, TEXT } from './shape.js';
import { TypeChoice, useHeldShape } from './union.js';

interface Form {
  schema: JsonSchema | null;
  /** What stood in a field before any edit, unless that is withheld. */
  before(path: Path): unknown;
  /** The paths that a person was asked to look at, though no rule objects to them. */
  doubted: readonly string[];
  /** The path of the field that the model was least sure of. */
  weakest?: string;
  /** A field that the server fills in, such as `lines[].sure`. */
  withheld?: string;
  onFocus(path: Path): void;
}

export const FormContext = createContext<Form>({ schema: null, before() {}, doubted: [], onFocus() {} });

interface FieldProps extends Omit<ControlProps, 'attributes'> {
  path: Path;
  schema: unknown;
  /** Those at or under `path`. */
  issues: readonly Issue[];
  /** Whether it may be left out. */
  optional?: boolean;
  /** It is a list's entry, or a key that the schema does not name. */
  removable?: boolean;
  /** For a list's entry: adds another before it. */
  onInsert?(): void;
  /** For an entry of a list and its cells: the keys under which some entry has a sentence. */
  longKeys?: readonly (string | number)[];
  /** It is a cell of a table's row, which shows the issues for it. */
  inRow?: boolean;
  /** A question asks about it alone, and names it. A blind one has its own way to say that there is no value. */
  alone?: 'shown' | 'blind';
}

interface ShapedProps extends FieldProps {
  shape: Shape;
  /** The controls that choose its type or make it blank. */
  extras: JSX.Element;
}

const MAX_IN_SELECT = 12;
const MAX_IN_ROW = 5;
/** In characters. A table's column with a longer text is widened. */
const LONG_CELL = 60;

/** The controls for one part of the answer, with the issues about it. */
export function Field(props: FieldProps): JSX.Element {
  const { path, value, optional = false, removable, alone, onInsert } = props;
  const { shape, storedType, hold, switchTo } = useHeldShape(props.schema, value, useContext(FormContext).schema);
  const isLong = props.inRow && props.longKeys?.includes(path.at(-1) ?? '');
  const key = path.at(-1);
  const nests = shape.kind === 'object' || shape.kind === 'list';
  const Parts = nests ? Nested : Leaf;

  function onChange(next: Json | undefined): void {
    hold(next);
    props.onChange(next);
  }

  function onKeyDown(event: KeyboardEvent): void {
    if (!onInsert || event.key !== 'Enter' || !event.altKey || event.repeat) return;
    event.preventDefault();
    event.stopPropagation();
    onInsert();
  }

  const extras = (
    <>
      <TypeChoice path={path} types={shape.types} type={storedType} onChange={(to) => props.onChange(switchTo(to))} />
      {alone !== 'blind' && (
        <Blanks {...{ path, value, onChange }} blanks={blanksOf(shape, value, optional)} tabStop={nests} />
      )}
    </>
  );
  return (
    // biome-ignore lint/a11y/noStaticElementInteractions: it hears the keys of the controls within it
    <div class={`field ${shape.kind}-field`} data-long={isLong || undefined} onKeyDown={onKeyDown}>
      {typeof key === 'string' && !alone && (
        <label for={fieldId(path)} title={shape.description}>
          {key}
        </label>
      )}
      <Parts {...props} {...{ shape, extras, onChange }} />
      {onInsert && (
        <Action look="quiet" keepsFocus label={`Insert before ${formatPath(path)}`} onPress={onInsert}>
          +
        </Action>
      )}
      {removable && (
        <Action look="quiet" label={`Remove ${formatPath(path)}`} onPress={() => props.onChange(undefined)}>
          ×
        </Action>
      )}
    </div>
  );
}

function Leaf(props: ShapedProps): JSX.Element {
  const { path, value, shape, issues, optional = false, inRow, alone, extras, onChange } = props;
  const form = useContext(FormContext);
  const id = fieldId(path);
  const before = JSON.stringify(form.before(path));
  const blanks = alone === 'blind' ? [] : blanksOf(shape, value, optional);
  const blank = blanks.findIndex((each) => isBlank(each, value));
  const [cleared] = blanks.length > 0 ? blanks : [{ value: shape.kind === 'text' ? '' : null }];
  const control: ControlProps = {
    value,
    onChange: (next) => onChange(next === undefined ? cleared?.value : next),
    attributes: {
      id,
      'aria-label': formatPath(path) || 'Answer',
      'aria-invalid': issues.length > 0,
      'aria-describedby': issues.length > 0 ? `${inRow ? fieldId(path.slice(0, -1)) : id}-issues` : undefined,
      'data-doubted': form.doubted.includes(formatPath(path)) || undefined,
      placeholder: blanks[blank]?.state,
      onFocus: () => form.onFocus(path),
    },
  };

  function onKeyDown({ key, repeat }: KeyboardEvent): void {
    if (key === 'Delete' && !repeat && textOf(value) === '' && blanks.length > 0)
      onChange(blanks[(blank + 1) % blanks.length]?.value);
  }

  return (
    <div class="control">
      {/* biome-ignore lint/a11y/noStaticElementInteractions: it hears the keys of the control within it */}
      <div class="value" onKeyDown={onKeyDown}>
        <Input {...control} shape={shape} searches={alone !== undefined} />
        {extras}
      </div>
      {!inRow && <Issues id={`${id}-issues`} issues={withAdvice(issues, value, shape)} depth={path.length} />}
      {before !== undefined && before !== JSON.stringify(value) && <p class="was clipped">was {before}</p>}
      {form.weakest === formatPath(path) && <p class="description">The model was least sure of this.</p>}
      {shape.description && !alone && <p class="description">{shape.description}</p>}
    </div>
  );
}

function Input({ shape, searches, ...control }: ControlProps & { shape: Shape; searches: boolean }): JSX.Element {
  if (shape.kind === 'choice') {
    const Choice = searches || shape.options.length > MAX_IN_SELECT ? Picker : Select;
    return <Choice {...control} options={shape.options} />;
  }
  if (shape.kind === 'number') return <NumberInput {...control} orText={shape.types.includes(TEXT)} />;
  const Text = shape.kind === 'text' ? TextInput : shape.kind === 'date' ? DateInput : JsonInput;
  return <Text {...control} />;
}

/** The schema says of an empty field that it "must be a string", which invites an invented value. */
function withAdvice(issues: readonly Issue[], value: Json | undefined, { nullable }: Shape): readonly Issue[] {
  if ((value ?? null) !== null) return issues;
  const message = `Copy it from the source. If it is not there, ${nullable ? 'set null' : 'reject the item'}.`;
  return issues.map((issue) => (issue.rule === 'schema' ? { ...issue, message } : issue));
}

function Nested(props: ShapedProps): JSX.Element {
  const { path, value, shape, issues, extras, onChange } = props;
  const form = useContext(FormContext);
  // An absent object opens on request only, since a schema may refer to itself.
  const closed = shape.kind === 'object' && (value ?? null) === null && path.length > 0;
  const concerns = (issue: Issue, part: Part): boolean => issue.path[path.length] === part.key;
  const isWithheld = (part: Part): boolean =>
    form.withheld !== undefined &&
    covers(stepsOf(form.withheld), [...path, part.key]) &&
    part.value === undefined &&
    !issues.some((issue) => concerns(issue, part));
  const parts = closed ? [] : partsOf(props).filter((part) => !isWithheld(part));
  const ownIssues = issues.filter((issue) => !parts.some((part) => concerns(issue, part)));
  const isFaulty = ownIssues.length > 0 || form.doubted.includes(formatPath(path));
  const isCell = ({ schema }: Part): boolean => {
    const { kind, types } = shapeOf(schema, undefined, form.schema);
    return ['text', 'number', 'choice', 'date'].includes(kind) && types.length === 1;
  };
  const isRow =
    typeof path.at(-1) === 'number' && shape.kind === 'object' && parts.length <= MAX_IN_ROW && parts.every(isCell);
  const longKeys = isRow ? props.longKeys : longKeysIn(value);

  const added = useRef<Path>();
  useLayoutEffect(() => {
    if (added.current) enterField(added.current);
    added.current = undefined;
  });

  function add(at = parts.length): void {
    added.current = closed ? path : [...path, at];
    const entry = blankOf(shapeOf(schemaAt(shape, at), undefined, form.schema));
    onChange(closed ? {} : ((value ?? []) as Json[]).toSpliced(at, 0, entry));
  }

  return (
    <div class="control" id={fieldId(path)} tabIndex={-1} data-faulty={isFaulty || undefined}>
      {!isRow && <Issues issues={ownIssues} depth={path.length} />}
      <div class={isRow ? 'row' : 'parts'}>
        {parts.map((part) => (
          <Field
            {...part}
            inRow={isRow}
            longKeys={longKeys}
            onInsert={shape.kind === 'list' ? () => add(Number(part.key)) : undefined}
            key={part.key}
            path={[...path, part.key]}
            issues={issues.filter((issue) => concerns(issue, part))}
          />
        ))}
      </div>
      {isRow && <Issues id={`${fieldId(path)}-issues`} issues={issues} depth={path.length} />}
      <div class="more">
        {(closed || shape.kind === 'list') && (
          <Action label={`Add to ${formatPath(path) || 'the answer'}`} onPress={() => add()}>
            + Add
          </Action>
        )}
        {extras}
      </div>
    </div>
  );
}

function longKeysIn(list: Json | undefined): string[] {
  const cells = Array.isArray(list) ? list.flatMap((entry) => Object.entries(isRecord(entry) ? entry : {})) : [];
  return [...new Set(cells.flatMap(([key, cell]) => (typeof cell === 'string' && cell.length > LONG_CELL ? key : [])))];
}

type Part = Omit<FieldProps, 'path' | 'issues'> & { key: string | number };

/** A list's entries; or an object's keys in the schema, then any others that the value has. */
function partsOf({ shape, value, onChange }: ShapedProps): Part[] {
  if (shape.kind !== 'object') {
    const list = (value ?? []) as Json[];
    return list.map((entry, key) => ({
      key,
      schema: schemaAt(shape, key),
      value: entry,
      removable: true,
      onChange: (next) => onChange(next === undefined ? list.toSpliced(key, 1) : list.with(key, next)),
    }));
  }
  const object = (value ?? {}) as JsonObject;
  return [...new Set([...Object.keys(shape.properties), ...Object.keys(object)])].map((key) => {
    const known = Object.hasOwn(shape.properties, key);
    return {
      key,
      schema: schemaAt(shape, key),
      value: valueAt(object, [key]) as Json | undefined,
      optional: known && !shape.required.includes(key),
      removable: !known,
      onChange(next) {
        const { [key]: _, ...rest } = object;
        onChange(next === undefined ? rest : { ...object, [key]: next });
      },
    };
  });
}
