import type { JSX } from 'preact';
import { canonicalJson, formatPath, type Json, type Path } from '../../../src/core/json.js';
import type { Shape } from './shape.js';

/** A way for a field to hold nothing. Each is stored differently, and an empty control looks the same for all. */
interface Blank {
  value: Json | undefined;
  /** The words on the button, and those for a field that is so. */
  action: string;
  state: string;
}

const NULL: Blank = { value: null, action: 'Set null', state: 'null' };
const LEFT_OUT: Blank = { value: undefined, action: 'Leave out', state: 'left out' };
const EMPTY_LIST: Blank = { value: [], action: 'No entries', state: 'no entries' };

/** The first is what clearing a control gives. */
export function blanksOf(shape: Shape, value: Json | undefined, optional: boolean): Blank[] {
  const lacksEntries = shape.kind === 'list' && !(Array.isArray(value) && value.length > 0);
  return [shape.nullable && NULL, optional && LEFT_OUT, lacksEntries && EMPTY_LIST].filter((blank) => blank !== false);
}

export function isBlank(blank: Blank, value: Json | undefined): boolean {
  return canonicalJson(blank.value) === canonicalJson(value);
}

interface BlanksProps {
  path: Path;
  blanks: Blank[];
  value: Json | undefined;
  /** Beside a control they are no stop for Tab, which goes from value to value. Delete reaches them there. */
  tabStop: boolean;
  onChange(value: Json | undefined): void;
}

export function Blanks({ path, blanks, value, tabStop, onChange }: BlanksProps): JSX.Element | null {
  if (blanks.length === 0) return null;
  return (
    <div class="blanks">
      {blanks.map((blank) => (
        <button
          key={blank.state}
          type="button"
          title={`${formatPath(path) || 'The answer'}: ${blank.state}`}
          tabIndex={tabStop ? 0 : -1}
          aria-pressed={isBlank(blank, value)}
          onClick={() => onChange(blank.value)}
        >
          {isBlank(blank, value) ? blank.state : blank.action}
        </button>
      ))}
    </div>
  );
}
