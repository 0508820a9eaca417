import { FileError, type Position } from '../model/errors.js';
import { lineAndColumn } from '../model/position.js';
import type { Variables } from '../model/project.js';
import { compareText } from '../model/text.js';
import { locate } from './evaluate.js';
import { execute } from './execute.js';
import type { Context, TemplateHost } from './functions/define.js';
import { checkFunction } from './functions/index.js';
import { Budget, LIMITS, pastLimit } from './limits.js';
import { parseTemplate } from './parser.js';
import { TemplateError } from './syntax.js';
import { Whole, fromData, type GoValue } from './values.js';

export type { TemplateHost };

export interface TemplateInput {
  readonly source: string;
  /** The template's name in messages. */
  readonly file: string;
  readonly variables: Variables;
  readonly host: TemplateHost;
}

export interface RenderedTemplate {
  readonly text: string;
  /** The functions that ran and that give another result each time, such as `timeNow` and `uuidv4`. */
  readonly unrepeatable: string[];
  /** The top-level names that it read, set or not. A template that takes `.` as a whole reads them all. */
  readonly usedVariables: string[];
  /** True if it took `.` as a whole, so that one more variable would change it. */
  readonly usesAll: boolean;
  /** The place in the template that gave this place in `text`. */
  sourcePosition(line: number, column: number): Position;
}

/**
 * Renders a Levant template. A mistake in it, or a DroverError from the host, becomes a FileError with line and column.
 * An UnavailableError from the host passes through.
 */
export async function renderTemplate({ source, file, variables, host }: TemplateInput): Promise<RenderedTemplate> {
  const position = (offset: number): Position => ({ file, ...lineAndColumn(source, offset) });
  const context: Context = {
    host,
    budget: new Budget(),
    now: Date.now(),
    unrepeatable: new Set(),
    reads: new Map(),
    patterns: new Map(),
  };
  try {
    if (source.length > LIMITS.sourceLength) throw pastLimit('the length of the template', LIMITS.sourceLength);
    const root = new WatchedVariables(variables);
    const output = await execute(parseTemplate(source, checkFunction), root, context);
    return {
      text: output.toString(),
      unrepeatable: [...context.unrepeatable].sort(compareText),
      usedVariables: [...root.used].sort(compareText),
      usesAll: root.listed,
      sourcePosition: (line, column) => position(output.sourceOffset({ line, column })),
    };
  } catch (thrown) {
    const error = locate(thrown, 0);
    throw error instanceof TemplateError ? new FileError(position(error.at), error.message, error.hint) : error;
  }
}

/** A copy of the variables, since a template can change its maps, that notes which names are read. */
class WatchedVariables extends Map<string, GoValue> {
  readonly used = new Set<string>();
  listed = false;

  constructor(variables: Variables) {
    super();
    const number = (value: number): GoValue =>
      Number.isInteger(value) && Math.abs(value) < 2 ** 63 ? new Whole(BigInt(value)) : value;
    for (const [name, value] of Object.entries(variables)) this.set(name, fromData(value, number));
  }

  override get(name: string): GoValue {
    this.used.add(name);
    return super.get(name);
  }

  override has(name: string): boolean {
    this.used.add(name);
    return super.has(name);
  }

  override [Symbol.iterator](): MapIterator<[string, GoValue]> {
    this.listed = true;
    for (const name of this.keys()) this.used.add(name);
    return this.entries();
  }
}
