// What only V8's inspector can tell of a function: the variables around it, and the file that it was written in.
import { type Runtime, Session } from 'node:inspector';
import { isAbsolute } from 'node:path';
import { fileURLToPath } from 'node:url';
import { runInThisContext } from 'node:vm';
import { referencesOf } from './syntax.js';

type Scope = Record<string, unknown>;

/** The global through which the inspector is handed a function, and hands back its scopes. */
const EXCHANGE = '__amendsExchange';

const scriptUrls = new Map<string, string>();

/** The values of the variables that a function names, or of the properties that it reads from them. `isWhole` ends a path early. */
export function valuesNamedBy(code: CallableFunction, isWhole?: (value: object) => boolean): unknown[] {
  const scopes = scopesOf(code);
  return referencesOf(String(code)).map((path) => {
    let value: unknown = scopes.find((scope) => Object.hasOwn(scope, path[0] as string));
    for (const key of path) {
      if (!isCollection(value) || !Object.hasOwn(value, key) || isWhole?.(value)) break;
      value = (value as Scope)[key];
    }
    return value;
  });
}

/** Nothing for a function that is native, or was made from a string. */
export function sourceFileOf(code: CallableFunction): string | undefined {
  let url = '';
  inspect(code, '[[FunctionLocation]]', (session, { value: { scriptId } }) => {
    if (!scriptUrls.has(scriptId)) {
      session.on('Debugger.scriptParsed', ({ params }) => scriptUrls.set(params.scriptId, params.url));
      session.post('Debugger.enable');
    }
    url = scriptUrls.get(scriptId) ?? '';
  });
  return url.startsWith('file:') ? fileURLToPath(url) : isAbsolute(url) ? url : undefined;
}

/** The variables around a function, the innermost first, without the globals. */
function scopesOf(code: CallableFunction): Scope[] {
  const functionDeclaration = `function () { ${EXCHANGE}.answer = this; }`;
  const scopes = inspect(code, '[[Scopes]]', (session, { objectId }) =>
    session.post('Runtime.callFunctionOn', { objectId, functionDeclaration }),
  ) as ArrayLike<{ description: string; object: Scope }> | undefined;
  return Array.from(scopes ?? []).flatMap(({ description, object }) => (description === 'Global' ? [] : [object]));
}

/** Gives `read` an internal property of the function, if it has that. Returns what the inspector left as the `answer`. */
function inspect(
  code: CallableFunction,
  property: string,
  read: (session: Session, value: Runtime.RemoteObject) => void,
): unknown {
  const exchange = { code, answer: undefined };
  // The inspector sees the main context, which under Jest is not this module's.
  const globals: Scope = runInThisContext('globalThis');
  const session = new Session();
  session.connect();
  globals[EXCHANGE] = exchange;
  // A session on its own thread calls back at once.
  session.post('Runtime.evaluate', { expression: `${EXCHANGE}.code` }, (_, { result }) =>
    session.post('Runtime.getProperties', { objectId: result.objectId, ownProperties: true }, (_, properties) => {
      const { internalProperties = [] } = properties as Runtime.GetPropertiesReturnType;
      const value = internalProperties.find(({ name }) => name === property)?.value;
      if (value) read(session, value);
    }),
  );
  delete globals[EXCHANGE];
  session.disconnect();
  return exchange.answer;
}

/** An instance of any other class, such as an SDK's client, is not looked into. */
export function isCollection(value: unknown): value is object {
  if (typeof value !== 'object' || value === null) return false;
  return ['Object', 'Array', 'Map', undefined].includes(Object.getPrototypeOf(value)?.constructor?.name);
}
