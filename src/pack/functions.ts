/** What Nomad Pack adds to Go's functions and Sprig. Messages never quote a value: it may be secret. */
import { fn, type FunctionTable, slow, type TemplateFunction, typed } from '../gotemplate/functions.js';
import { COST, joinWithin, Mistake, pastLimit } from '../gotemplate/limits.js';
import { sprintf } from '../gotemplate/printf.js';
import { environmentFunctions } from '../gotemplate/sprig/environment.js';
import { compareStrings, type Dict, type GoValue, itemTypeOf } from '../gotemplate/values.js';
import { DroverError } from '../model/errors.js';
import { truncate } from '../model/text.js';
import { PackContext } from './context.js';

/** Different files, in one render. */
const MOST_READS = 1000;

/** All that a pack's template can see of the world. Either may throw to refuse. */
export interface PackHost {
  env(name: string): string | undefined;
  readFile(path: string): Promise<string>;
}

/** A template that names one of these is written for the present kind of context. */
export const CONTEXT_FUNCTIONS: FunctionTable = {
  var: lookUp(variableAt, { required: false }),
  must_var: lookUp(variableAt, { required: true }),
  meta: lookUp(metadataAt, { required: false }),
  must_meta: lookUp(metadataAt, { required: true }),
  vars: fn(['ref'], (context) => packIn(context).variables),
  metas: fn(['ref'], (context) => packIn(context).metadata),
  deps: fn(['ref'], (context, { budget }) => {
    budget.spend(packIn(context).dependencies.size * COST.element);
    return new Map(packIn(context).dependencies);
  }),
  deps_tree: typed(
    'string',
    fn(['ref'], (context) => pathsBelow(packIn(context))),
  ),
};

export const PACK: FunctionTable = {
  toStringList: slow(
    fn(['any'], (value, { budget }) => {
      // Nomad Pack takes only a []interface{} apart. It prints a []string as one item, and packs rely on that.
      const items = Array.isArray(value) && !itemTypeOf(value) ? value : [value];
      return `[${joinWithin(items, (item) => sprintf('%q', [item], budget), ', ')}]`;
    }),
  ),
  tpl: fn(['string', 'ref'], async (text, dot, context) => withoutBlanks(await context.expand(text, dot))),
  ...refused(
    'nomadNamespaces nomadNamespace nomadRegions',
    'reads the cluster, so Git would no longer say what runs',
    'Give the pack a variable in its place.',
  ),
  ...refused(
    'nomadVariables nomadVariable',
    "would copy from Nomad's Variables into the job",
    'Read them in a template block of the task, with nomadVar.',
  ),
  ...refused(
    `customSpew withIndent withMaxDepth withDisableMethods withDisablePointerMethods withDisablePointerAddresses
     withDisableCapacities withContinueOnMethod withSortKeys withSpewKeys`,
    "sets up Go's debugging output, and is not supported",
    'Use spewDump or toPrettyJson.',
  ),
};

/** The functions that read from `host`, for one render. `topPath` is that of the pack that is deployed. */
export function readingFunctions(host: PackHost, topPath: string): FunctionTable {
  const files = new Map<string, string>();
  const read = async (path: string): Promise<string> => {
    if (!files.has(path) && files.size >= MOST_READS) throw pastLimit('the number of files read', MOST_READS);
    const text = files.get(path) ?? (await host.readFile(path));
    files.set(path, text);
    return text;
  };
  return {
    packPath: fn([], () => topPath),
    fileContents: fn(['string'], read),
    fileRelative: fn(['string', 'ref'], (path, context) => read(`${packIn(context).pack.path}/${path}`)),
    ...environmentFunctions((name) => host.env(name)),
  };
}

/** Nomad Pack deletes what Go prints for a missing value. */
export function withoutBlanks(text: string): string {
  return text.replaceAll('<no value>', '');
}

function packIn(context: GoValue): PackContext {
  if (context instanceof PackContext) return context;
  throw new Mistake("its last argument must be a pack's context: `.`, or `$` inside range and with, or a dependency");
}

/** A name that is missing gives an empty string, unless it is required. */
function lookUp(
  find: (pack: PackContext, path: string) => GoValue,
  { required }: { required: boolean },
): TemplateFunction {
  return fn(['string', 'ref'], (path, context) => {
    const value = find(packIn(context), path);
    if (value === undefined && required) throw new Mistake(`the pack has no "${truncate(path, 60)}"`);
    return value === undefined ? '' : value;
  });
}

function valueAt(top: Dict, path: string): GoValue {
  return path.split('.').reduce<GoValue>((value, key) => (value instanceof Map ? value.get(key) : undefined), top);
}

function variableAt({ variables, missedPaths }: PackContext, path: string): GoValue {
  const value = valueAt(variables, path);
  if (value === undefined && variables.has(path.split('.', 1)[0] ?? '')) missedPaths.add(path);
  return value;
}

function metadataAt({ metadata }: PackContext, path: string): string | undefined {
  const value = valueAt(metadata, path);
  return typeof value === 'string' ? value : undefined;
}

function pathsBelow({ dependencies }: PackContext): string[] {
  return [...dependencies]
    .sort(([a], [b]) => compareStrings(a, b))
    .flatMap(([alias, inner]) => ['', ...pathsBelow(inner)].map((rest) => `.${alias}${rest}`));
}

/** They fail only when they run, since a helper may have them for `outputs.tpl` alone. */
function refused(names: string, why: string, hint: string): FunctionTable {
  const refuse = (name: string): TemplateFunction =>
    fn(['...ref'], () => {
      throw new DroverError(`${name} ${why}`, hint);
    });
  return Object.fromEntries(names.split(/\s+/).map((name) => [name, refuse(name)]));
}
