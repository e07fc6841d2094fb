// `String(fn)` gives a function as the transpiler left it, and each transpiler has its own layout, quotes and way to
// spell an import. Its syntax tree, with those spellings undone, is the same from all of them.
import { type AnyNode, type Options, parseExpressionAt } from 'acorn';

/** A function's text comes without the module and the class around it. */
const OUT_OF_CONTEXT: Options = {
  ecmaVersion: 'latest',
  allowAwaitOutsideFunction: true,
  allowImportExportEverywhere: true,
  allowSuperOutsideMethod: true,
  checkPrivateFields: false,
};

/** The object that stands for the module `dayjs`: `_dayjs` in Babel, `dayjs_1` in tsc, `import_dayjs` in esbuild. */
const MODULE_OBJECT = /^(?:_([a-z]\w*?)\d*|(\w+)_1|import_(\w+?)\d*|__vi\w*_import_\d+__|exports)$/i;
/** The commonest. Any other is looked for among the project's declarations, in vain. */
const GLOBALS = new Set(
  'undefined Array Boolean console Date Error JSON Map Math Number Object process Promise RegExp Set String'.split(' '),
);
const LAYOUT = new Set(['start', 'end', 'shorthand', 'directive']);

/** What a function says, as plain data. Comments, types, layout and the format of modules are no part of it. */
export function syntaxOf(text: string): unknown {
  // A method is an expression only within an object.
  const tree = parse(text) ?? parse(`{${text}}`);
  if (!tree) return text;
  const variables = new Set<string>();
  findVariables(tree, variables);
  return plain(tree, variables);
}

/** The names that a function uses, each with the properties that it reads from it: `['steps', 'read']` for `steps.read`. */
export function referencesOf(text: string): string[][] {
  return referencesIn(parse(text) ?? parse(`{${text}}`));
}

/** Those of them that it does not declare itself and that are no globals, as the author wrote them. */
export function outerNamesIn(text: string): string[][] {
  const tree = parse(text) ?? parse(`{${text}}`);
  const variables = new Set<string>();
  findVariables(tree, variables);
  const own = new Set(declaredIn(tree));
  return referencesIn(tree).flatMap(([first = '', ...rest]) => {
    const module = rest.length > 0 && !variables.has(first) && MODULE_OBJECT.exec(first);
    if (!module) return own.has(first) || GLOBALS.has(first) ? [] : [[first, ...rest]];
    return [rest[0] === 'default' ? rest.with(0, defaultNameOf(module)) : rest];
  });
}

/** The text of a part of a script, with `null` for each task in it. A task has a version of its own, without its settings. */
export function withoutTasks(script: string, node: AnyNode): string {
  const hasKey = (...keys: string[]): boolean =>
    node.type === 'ObjectExpression' &&
    node.properties.some((each) => each.type === 'Property' && keys.includes(pathOf(each.key)?.[0] ?? ''));
  const callee = node.type === 'CallExpression' ? script.slice(node.callee.start, node.callee.end) : '';
  if (/\bdefine(Task|Session)\)?$/.test(callee) || (hasKey('name') && hasKey('model', 'invoke'))) return 'null';
  let [text, at] = ['', node.start];
  for (const child of childrenOf(node).sort((a, b) => a.start - b.start)) {
    // A shorthand's key and value are one piece of text.
    if (child.start < at) continue;
    text += script.slice(at, child.start) + withoutTasks(script, child);
    at = child.end;
  }
  return text + script.slice(at, node.end);
}

function childrenOf(node: AnyNode): AnyNode[] {
  return Object.values(node)
    .flat()
    .filter((child) => typeof child?.type === 'string');
}

function referencesIn(node: AnyNode | undefined): string[][] {
  if (!node) return [];
  const path = pathOf(node);
  if (path) return [path];
  const name = 'computed' in node && !node.computed && ('key' in node ? node.key : node.property);
  return childrenOf(node).flatMap((child) => (child === name ? [] : referencesIn(child)));
}

/** The parameters and variables of a function, and of those within it. */
function declaredIn(node: AnyNode | undefined): string[] {
  if (!node) return [];
  const namesIn = (pattern: AnyNode): string[] => {
    if (pattern.type === 'Identifier') return [pattern.name];
    if (pattern.type === 'AssignmentPattern') return namesIn(pattern.left);
    return pattern.type === 'Property' ? namesIn(pattern.value) : childrenOf(pattern).flatMap(namesIn);
  };
  const { id, param, params = [] } = node as { id?: AnyNode; param?: AnyNode; params?: AnyNode[] };
  const patterns = [id, param, ...params].flatMap((pattern) => pattern ?? []);
  return [...patterns.flatMap(namesIn), ...childrenOf(node).flatMap(declaredIn)];
}

/** The author's name for a default import is lost, and is most often the module's. */
function defaultNameOf(module: RegExpExecArray): string {
  return module.slice(1).find(Boolean) ?? 'default';
}

function pathOf(node: AnyNode): string[] | undefined {
  if (node.type === 'Identifier') return [node.name];
  if (node.type !== 'MemberExpression' || node.computed || node.property.type !== 'Identifier') return undefined;
  return pathOf(node.object)?.concat(node.property.name);
}

/** Undefined for a bound or native function, whose text is no JavaScript. */
function parse(text: string): AnyNode | undefined {
  try {
    return parseExpressionAt(`(${text})`, 0, OUT_OF_CONTEXT);
  } catch {
    return undefined;
  }
}

/** A name that is declared, used by itself or has a method called is the author's own, though it looks like a module's. */
function findVariables(part: unknown, names: Set<string>): void {
  if (typeof part !== 'object' || part === null) return;
  const node = part as AnyNode;
  if (
    node.type === 'CallExpression' &&
    node.callee.type === 'MemberExpression' &&
    node.callee.object.type === 'Identifier'
  )
    names.add(node.callee.object.name);
  if (node.type === 'Identifier') names.add(node.name);
  else if (node.type === 'MemberExpression' && node.object.type === 'Identifier') findVariables(node.property, names);
  else for (const child of Object.values(node)) findVariables(child, names);
}

function plain(part: unknown, variables: ReadonlySet<string>): unknown {
  if (typeof part !== 'object' || part === null) return part;
  if (Array.isArray(part)) return part.map((each) => plain(each, variables));
  const node = part as AnyNode;
  if (node.type === 'Literal') return { [typeof node.value]: String(node.value) };
  const name = nameOf(node, variables);
  if (name) return name;
  // What is absent is left out, so that a parser which knows newer syntax gives the same data.
  const fields = Object.entries(node).filter(([key, value]) => value && !LAYOUT.has(key));
  return Object.fromEntries(fields.map(([key, value]) => [key, plain(value, variables)]));
}

/** The name that the author wrote, if the node stands for one: `check` for `(0, _rules.check)`. */
function nameOf(node: AnyNode, variables: ReadonlySet<string>): string | undefined {
  switch (node.type) {
    case 'Identifier':
      return node.name;
    case 'UnaryExpression':
      return node.operator === 'void' && node.argument.type === 'Literal' ? 'undefined' : undefined;
    case 'SequenceExpression': {
      const [first, second, ...rest] = node.expressions;
      return first?.type === 'Literal' && second && rest.length === 0 ? nameOf(second, variables) : undefined;
    }
    case 'MemberExpression': {
      const { object, property, computed } = node;
      if (computed || object.type !== 'Identifier' || property.type !== 'Identifier') return undefined;
      const module = variables.has(object.name) ? null : MODULE_OBJECT.exec(object.name);
      if (!module) return undefined;
      return property.name === 'default' ? defaultNameOf(module) : property.name;
    }
    default:
      return undefined;
  }
}
