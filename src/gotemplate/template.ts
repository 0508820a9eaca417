import { DroverError, FileError, type Position } from '../model/errors.js';
import { compareText, truncate } from '../model/text.js';
import { BUILTINS } from './builtins.js';
import { locate } from './evaluate.js';
import { execute } from './execute.js';
import type { Context, FunctionTable, TemplateFunction } from './functions.js';
import { tokenize } from './lexer.js';
import { Budget, checkNesting, COST, type Meter } from './limits.js';
import { parseTemplate } from './parser.js';
import { type ParsedFiles, Sources, type TemplateSource } from './sources.js';
import { TemplateError } from './syntax.js';
import type { GoValue } from './values.js';

/** `and` and `or` skip arguments, so the evaluator runs them itself. */
const SHORT_CIRCUITS = ['and', 'or'];

export interface GoTemplate extends TemplateSource {
  /** Further files whose definitions it may call. Of two with one name, the later counts, and its own come last. */
  readonly helpers?: readonly TemplateSource[];
  /**
   * Gives what `.` and `$` are at the start, given the functions that the files name. It may throw a `Mistake`, as
   * `fromData` does.
   */
  data(functions: ReadonlySet<string>): GoValue;
  /** Beyond Go's own. A later table replaces a name of an earlier one, or of Go's. */
  readonly functions: readonly FunctionTable[];
  /** What to tell someone who calls a function that is not among the `known` ones. */
  hintFor(name: string, known: readonly string[]): string;
  readonly meter?: Meter;
  readonly parsed?: ParsedFiles;
}

export interface TemplateOutput {
  readonly text: string;
  /** The functions that ran and that give another result each time, such as `now` and `uuidv4`. */
  readonly unrepeatable: string[];
  /** The place in the template that gave this place in `text`. */
  readonly sourcePosition: (line: number, column: number) => Position;
}

/** The names that a template with these functions can call. */
export function functionNames(tables: readonly FunctionTable[]): string[] {
  return [...SHORT_CIRCUITS, ...new Set([BUILTINS, ...tables].flatMap((table) => Object.keys(table)))];
}

/**
 * Runs a template of Go's text/template, with `[[ ]]` and `missingkey=zero`. A mistake in it, or a DroverError from one
 * of its functions, becomes a FileError with line and column. An UnavailableError passes through.
 */
export async function runTemplate(template: GoTemplate): Promise<TemplateOutput> {
  const called = new Set<string>();
  const checkFunction = (name: string, at: number): void => {
    called.add(name);
    if (context.functions.get(name) || SHORT_CIRCUITS.includes(name)) return;
    const hint = template.hintFor(name, functionNames(template.functions));
    throw new TemplateError(at, `the function "${truncate(name, 60)}" is not supported`, hint);
  };
  const budget = new Budget(template.meter);
  const sources = new Sources(checkFunction, budget, template.parsed);
  let depth = 0;
  const context: Context = {
    functions: byName(template.functions),
    budget,
    now: Date.now(),
    unrepeatable: new Set(),
    patterns: new Map(),
    async expand(text, dot) {
      checkNesting(++depth);
      budget.spend(text.length * COST.word + sources.definitions.size * COST.element);
      try {
        const { body, definitions } = parseTemplate(tokenize(text), checkFunction);
        const inner = { body, definitions: new Map([...sources.definitions, ...definitions]) };
        return (await execute(inner, dot, context)).toString();
      } catch (error) {
        // The text is in no file, so the mistake is placed at the call.
        throw error instanceof TemplateError ? new DroverError(error.message, error.hint) : error;
      } finally {
        depth--;
      }
    },
  };
  try {
    for (const helper of template.helpers ?? []) sources.add(helper);
    const output = await execute(sources.add(template), template.data(called), context);
    return {
      text: output.toString(),
      unrepeatable: [...context.unrepeatable].sort(compareText),
      sourcePosition: (line, column) => sources.position(output.sourceOffset({ line, column }) ?? sources.lastStart),
    };
  } catch (thrown) {
    const error = locate(thrown, sources.lastStart);
    throw error instanceof TemplateError ? new FileError(sources.position(error.at), error.message, error.hint) : error;
  }
}

/** To merge the tables would take longer than most templates take to run. */
function byName(tables: readonly FunctionTable[]): Context['functions'] {
  const found = new Map<string, TemplateFunction | undefined>();
  return {
    get(name) {
      if (!found.has(name)) found.set(name, [BUILTINS, ...tables].findLast((one) => Object.hasOwn(one, name))?.[name]);
      return found.get(name);
    },
  };
}
