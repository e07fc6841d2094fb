// The helpers and constants that a task's functions use. They are taken as they are written, and not as their values
// stand, so that a key, the clock or a counter changes no version.
import { existsSync, readFileSync, statSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, extname, join, resolve, sep } from 'node:path';
import { pathToFileURL } from 'node:url';
import { type AnyNode, type Program, parse } from 'acorn';
import type { Jiti } from 'jiti';
import { NeedsReview, RetryableFailure, TerminalFailure } from '../core/failures.js';
import { packageRoot } from '../engine/package-root.js';
import { sourceFileOf, valuesNamedBy } from './closures.js';
import { localImportsIn } from './sources.js';
import { outerNamesIn, syntaxOf, withoutTasks } from './syntax.js';

/** A file of the user's project. */
interface Module {
  /** The code of what it declares at its top level, by name. */
  declared: Map<string, string>;
  imports: string[];
}

const FAILURES = [NeedsReview, RetryableFailure, TerminalFailure].map(({ name }) => name);
const ENDINGS = ['.ts', '.mts', '.cts', '.js', '.mjs', '.cjs'];
/** Each transpiler has its own way to write these: an import, the module's own address, and an enum. */
const TRANSPILED =
  /\b(require|import|jitiImport)\(|\bimport\.meta\b|\b__(dir|file)name\b|^(\/\*.*?\*\/\s*)?function \(\w+\) \{\s*\w+\[/;

const found = new WeakMap<CallableFunction, unknown[]>();

/** The syntax of the declarations that a function names, at any depth, in its own file and the project's files that it imports. */
export function helpersOf(code: CallableFunction): unknown[] {
  const helpers = found.get(code) ?? search(code);
  found.set(code, helpers);
  return helpers;
}

function search(code: CallableFunction): unknown[] {
  const names = outerNamesIn(String(code)).filter(([name]) => !FAILURES.includes(name as string));
  // Finding a function's file takes a tenth of a second, which most tasks can do without.
  if (names.length === 0) return [];
  const file = projectFileOf(code);
  if (file) return declarationsOf(names, file);
  // A library's function stands for those of the project that it wraps, as in zod's `superRefine`.
  const wrapped = valuesNamedBy(code).filter((value) => typeof value === 'function' && projectFileOf(value));
  return wrapped.map((each) => [syntaxOf(String(each)), helpersOf(each as CallableFunction)]);
}

function declarationsOf(names: string[][], file: string): unknown[] {
  const modules = new Map<string, Module>();
  const moduleAt = (path: string): Module => {
    if (!modules.has(path)) modules.set(path, readModule(path));
    return modules.get(path) as Module;
  };
  const helpers = new Map<string, unknown>();

  /** `rules.check` is the variable `rules`, or else the export `check` of a module by that name. */
  const find = ([variable = '', property = '']: string[], from: string): [name: string, path: string] | undefined => {
    const files = new Set([from]);
    for (const path of files) {
      const { declared, imports } = moduleAt(path);
      const name = (path === from ? [variable] : [variable, property]).find((each) => declared.has(each));
      if (name !== undefined) return [name, path];
      for (const imported of imports) files.add(imported);
    }
  };
  const follow = (used: string[][], from: string): void => {
    for (const [name, path] of used.map((each) => find(each, from)).filter((each) => each !== undefined)) {
      if (helpers.has(`${path} ${name}`)) continue;
      const text = moduleAt(path).declared.get(name) as string;
      helpers.set(`${path} ${name}`, [name, syntaxOf(text)]);
      follow(outerNamesIn(text), path);
    }
  };
  follow(names, file);
  return [...helpers.values()];
}

function readModule(path: string): Module {
  const source = readFileSync(path, 'utf8');
  const script = /ts$/.test(path) ? withoutTypes(source, path) : source;
  const addresses = [path, dirname(path), pathToFileURL(path).href].map((address) => JSON.stringify(address));
  const isSteady = (text: string): boolean => !TRANSPILED.test(text) && !addresses.some((each) => text.includes(each));
  const declared = statementsOf(script)
    .flatMap(declaredBy)
    .map(([name, node]): [string, string] => [name, withoutTasks(script, node)])
    .filter(([, text]) => isSteady(text));
  const imports = localImportsIn(script.replaceAll('jitiImport(', 'import(')).flatMap(
    (specifier) => projectFileAt(resolve(dirname(path), specifier)) ?? [],
  );
  return { declared: new Map(declared), imports };
}

function statementsOf(script: string): Program['body'] {
  try {
    return parse(script, { ecmaVersion: 'latest', sourceType: 'module', allowReturnOutsideFunction: true }).body;
  } catch {
    // It is not JavaScript that a module may hold, as with JSX.
    return [];
  }
}

function declaredBy(node: AnyNode): [name: string, code: AnyNode][] {
  switch (node.type) {
    case 'ExportNamedDeclaration':
    case 'ExportDefaultDeclaration':
      return node.declaration ? declaredBy(node.declaration as AnyNode) : [];
    case 'FunctionDeclaration':
      return node.id ? [[node.id.name, node]] : [];
    case 'VariableDeclaration':
      return node.declarations.flatMap(({ id, init }) =>
        id.type === 'Identifier' && init ? [[id.name, exportedBy(init)?.[1] ?? init]] : [],
      );
    case 'ExpressionStatement': {
      // CommonJS also has `exports.a = void 0` before a declaration, and `exports.a = a` after it.
      const exported = exportedBy(node.expression);
      const type = exported?.[1].type;
      const isBlank = exported?.[1].type === 'UnaryExpression' && exported[1].operator === 'void';
      return exported && !isBlank && type !== 'Identifier' && type !== 'AssignmentExpression' ? [exported] : [];
    }
    default:
      return [];
  }
}

/** The two sides of `exports.name = code`. */
function exportedBy(node: AnyNode): [name: string, code: AnyNode] | undefined {
  if (node.type !== 'AssignmentExpression' || node.left.type !== 'MemberExpression') return undefined;
  const { object, property } = node.left;
  const isExport = object.type === 'Identifier' && object.name === 'exports' && property.type === 'Identifier';
  return isExport ? [property.name, node.right] : undefined;
}

let jiti: Jiti | undefined;

function withoutTypes(source: string, filename: string): string {
  jiti ??= createRequire(import.meta.url)('jiti').createJiti(filename) as Jiti;
  return jiti.transform({ source, filename, ts: true, async: true });
}

function projectFileOf(code: unknown): string | undefined {
  const path = sourceFileOf(code as CallableFunction);
  return path && projectFileAt(path);
}

/** An import may leave out a file's ending or `index`, or say `.js` for `.ts`. */
function projectFileAt(path: string): string | undefined {
  const ours = ['src', 'dist'].map((folder) => join(packageRoot(), folder) + sep);
  if (path.split(sep).includes('node_modules') || ours.some((folder) => path.startsWith(folder))) return undefined;
  const completed = [path, join(path, 'index')].flatMap((start) => ENDINGS.map((ending) => start + ending));
  return [path, path.replace(/js$/, 'ts'), ...completed].find(
    (each) => ENDINGS.includes(extname(each)) && existsSync(each) && statSync(each).isFile(),
  );
}
