import { DroverError, FileError, UnavailableError } from '../model/errors.js';
import { invoke, type Context, type TemplateFunction } from './functions.js';
import { COST, Mistake } from './limits.js';
import { TemplateError, type Command, type Operand, type Pipeline } from './syntax.js';
import { methodOf } from './time-methods.js';
import { GoTime } from './time.js';
import { isTrue, typeName, type GoValue } from './values.js';

/** The variables of one block, and of those around it. */
export class Scope {
  private readonly variables = new Map<string, GoValue>();

  constructor(private readonly outer?: Scope) {}

  get(name: string): GoValue {
    return this.holder(name).get(name);
  }

  set(name: string, value: GoValue, { declares }: Pick<Pipeline, 'declares'>): void {
    (declares ? this.variables : this.holder(name)).set(name, value);
  }

  private holder(name: string): Map<string, GoValue> {
    if (this.variables.has(name)) return this.variables;
    if (this.outer) return this.outer.holder(name);
    throw new Mistake(`the variable "${name}" is not declared here`);
  }
}

export interface Frame {
  readonly dot: GoValue;
  readonly scope: Scope;
  readonly context: Context;
}

export async function evaluatePipeline(pipeline: Pipeline, frame: Frame): Promise<GoValue> {
  let piped: GoValue[] = [];
  for (const command of pipeline.commands) {
    const { head } = command;
    if (head.kind === 'literal' && head.value === null) throw new TemplateError(head.at, 'nil can only be an argument');
    piped = [(await evaluateCommand(command, piped, frame)) ?? undefined];
  }
  for (const name of pipeline.targets) frame.scope.set(name, piped[0], pipeline);
  return piped[0];
}

/** `piped` holds the result of the command before, if there is one. It becomes the last argument. */
async function evaluateCommand(command: Command, piped: readonly GoValue[], frame: Frame): Promise<GoValue> {
  const { head, args } = command;
  try {
    frame.context.budget.spend(COST.step);
    if (head.kind === 'function') {
      if (head.name === 'and' || head.name === 'or') return await shortCircuit(head.name, args, piped, frame);
      const values = await evaluateAll(args, piped, frame);
      const callee = frame.context.functions.get(head.name);
      if (!callee) throw new Mistake(`the function "${head.name}" is not supported`);
      return await call(head.name, callee, values, frame.context);
    }
    if (head.kind === 'fields') {
      frame.context.budget.spend(COST.step * head.names.length);
      const values = await evaluateAll(args, piped, frame);
      let value = await evaluateOperand(head.of, frame);
      for (const [index, name] of head.names.entries()) {
        const given = index === head.names.length - 1 ? values : [];
        value =
          value instanceof GoTime
            ? await call(name, methodOf(name), [value, ...given], frame.context)
            : field(value, name, given);
      }
      return value;
    }
    if (args.length + piped.length > 0) throw new Mistake('this is not a function, so it takes no arguments');
    if (head.kind === 'group') return await evaluatePipeline(head.pipeline, frame);
    return head.kind === 'literal' ? head.value : head.kind === 'dot' ? frame.dot : frame.scope.get(head.name);
  } catch (error) {
    throw locate(error, head.at);
  }
}

function evaluateOperand(head: Operand, frame: Frame): Promise<GoValue> {
  return evaluateCommand({ head, args: [] }, [], frame);
}

async function evaluateAll(args: readonly Operand[], piped: readonly GoValue[], frame: Frame): Promise<GoValue[]> {
  const values: GoValue[] = [];
  for (const arg of args) values.push(await evaluateOperand(arg, frame));
  return [...values, ...piped];
}

async function shortCircuit(
  name: 'and' | 'or',
  args: readonly Operand[],
  piped: readonly GoValue[],
  frame: Frame,
): Promise<GoValue> {
  if (args.length + piped.length === 0) throw new Mistake(`${name}: takes at least 1 argument, but got 0`);
  let value: GoValue;
  for (const arg of args) {
    value = await evaluateOperand(arg, frame);
    if (isTrue(value) === (name === 'or')) return value;
  }
  return piped.length > 0 ? piped[0] : value;
}

function field(holder: GoValue, name: string, args: readonly GoValue[]): GoValue {
  if (holder === undefined) return undefined;
  if (holder === null) throw new Mistake(`cannot read .${name}: what comes before it is not set`);
  if (!(holder instanceof Map)) throw new Mistake(`cannot read .${name} of a value of type ${typeName(holder)}`);
  if (args.length > 0) throw new Mistake(`.${name} is not a function, so it takes no arguments`);
  return holder.get(name) ?? null;
}

async function call(name: string, callee: TemplateFunction, values: GoValue[], context: Context): Promise<GoValue> {
  try {
    if (callee.unrepeatable) context.unrepeatable.add(name);
    const result = await invoke(callee, values, context);
    if (context.budget.needsPause) await context.budget.pause();
    return result;
  } catch (error) {
    throw error instanceof Mistake ? new Mistake(`${name}: ${error.message}`) : error;
  }
}

/** Gives a mistake, or a read that the host refused, its place. An outage is not the template's fault and stays as it is. */
export function locate(error: unknown, at: number): unknown {
  if (error instanceof Mistake) return new TemplateError(at, error.message);
  if (error instanceof UnavailableError || !(error instanceof DroverError)) return error;
  return new TemplateError(at, error instanceof FileError ? error.problem : error.message, error.hint);
}
