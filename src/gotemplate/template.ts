import { FileError, type Position } from '../model/errors.js';
import { lineAndColumn } from '../model/position.js';
import { compareText, truncate } from '../model/text.js';
import { BUILTINS } from './builtins.js';
import { locate } from './evaluate.js';
import { execute } from './execute.js';
import type { Context, FunctionTable, TemplateFunction } from './functions.js';
import { Budget, LIMITS, pastLimit } from './limits.js';
import { parseTemplate } from './parser.js';
import { TemplateError } from './syntax.js';
import type { GoValue } from './values.js';

/** `and` and `or` skip arguments, so the evaluator runs them itself. */
const SHORT_CIRCUITS = ['and', 'or'];

export interface GoTemplate {
  readonly source: string;
  /** The template's name in messages. */
  readonly file: string;
  /** Gives what `.` and `$` are at the start. It may throw a `Mistake`, as `fromData` does. */
  data(): GoValue;
  /** Beyond Go's own. A later table replaces a name of an earlier one, or of Go's. */
  readonly functions: readonly FunctionTable[];
  /** What to tell someone who calls a function that is not among the `known` ones. */
  hintFor(name: string, known: readonly string[]): string;
  /** Is awaited now and then during a long render, with the work since the last time. It may throw to end the render. */
  readonly pause?: (work: number) => Promise<void>;
}

export interface TemplateOutput {
  readonly text: string;
  /** The functions that ran and that give another result each time, such as `now` and `uuidv4`. */
  readonly unrepeatable: string[];
  /** The place in the template that gave this place in `text`. */
  sourcePosition(line: number, column: number): Position;
}

/** The names that a template with these functions can call. */
export function functionNames(tables: readonly FunctionTable[]): string[] {
  return [...SHORT_CIRCUITS, ...byName(tables).keys()];
}

/**
 * Runs a template of Go's text/template, with `[[ ]]` and `missingkey=zero`. A mistake in it, or a DroverError from one
 * of its functions, becomes a FileError with line and column. An UnavailableError passes through.
 */
export async function runTemplate(template: GoTemplate): Promise<TemplateOutput> {
  const { source, file } = template;
  const position = (offset: number): Position => ({ file, ...lineAndColumn(source, offset) });
  const context: Context = {
    functions: byName(template.functions),
    budget: new Budget(template.pause),
    now: Date.now(),
    unrepeatable: new Set(),
    patterns: new Map(),
  };
  const checkFunction = (name: string, at: number): void => {
    if (context.functions.has(name) || SHORT_CIRCUITS.includes(name)) return;
    const hint = template.hintFor(name, functionNames(template.functions));
    throw new TemplateError(at, `the function "${truncate(name, 60)}" is not supported`, hint);
  };
  try {
    if (source.length > LIMITS.sourceLength) throw pastLimit('the length of the template', LIMITS.sourceLength);
    const output = await execute(parseTemplate(source, checkFunction), template.data(), context);
    return {
      text: output.toString(),
      unrepeatable: [...context.unrepeatable].sort(compareText),
      sourcePosition: (line, column) => position(output.sourceOffset({ line, column })),
    };
  } catch (thrown) {
    const error = locate(thrown, 0);
    throw error instanceof TemplateError ? new FileError(position(error.at), error.message, error.hint) : error;
  }
}

function byName(tables: readonly FunctionTable[]): Map<string, TemplateFunction> {
  return new Map([BUILTINS, ...tables].flatMap((table) => Object.entries(table)));
}
