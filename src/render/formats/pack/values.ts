/** Gives each variable that a pack declares its value, and refuses what is missing, undeclared or mistyped. */
import { FileError, type Position, positionText } from '../../../model/errors.js';
import type { Value, Variables } from '../../../model/project.js';
import { nearest, truncate } from '../../../model/text.js';
import type { Given } from '../../hcl/assign.js';
import { literalOf } from '../../hcl/literal.js';
import { scan } from '../../hcl/scan.js';
import type { Trace } from '../../inputs.js';
import { isObject } from '../../json.js';
import type { PackUnit } from '../../pack-unit.js';
import { isOutsideGit } from '../../secrets.js';
import { type Setting, type Settings, spellingsOf } from '../../setting.js';
import { type JobVariables, PROJECT_FILE } from '../../variables.js';
import type { Declaration } from './declarations.js';
import type { Evaluator } from './evaluate.js';
import { convert, Mismatch } from './types.js';

/** A value, and the name at the top of its file or flag that it stands under. */
interface Found {
  readonly given: Given;
  readonly under: string;
  readonly isOutside: boolean;
}

export class PackValues {
  /** For each variable whose value comes from outside Git, the name that it was given under. */
  readonly outside = new Map<string, string>();

  constructor(
    private readonly trace: Trace,
    private readonly unit: PackUnit,
    private readonly variables: JobVariables,
    private readonly evaluator: Evaluator,
    private readonly region: string,
  ) {}

  /** A job has all the variables of its pack, whether or not its own template asks for them. */
  note(addresses: Iterable<string>): void {
    for (const address of addresses) for (const [name] of spellingsOf(address)) this.variables.use(name);
  }

  /** What `[defaults]` gives may be meant for other jobs. What the entry gives is meant for this pack. */
  requireDeclared(declared: ReadonlySet<string>, dependencies: ReadonlySet<string>): void {
    const { ownVarFiles, ownVars } = this.unit.entry;
    const check = (name: string, setting: Pick<Setting, 'value'>, position: () => Position): void => {
      if (declared.has(name)) return;
      if (dependencies.has(name) && isObject(setting.value)) {
        for (const [key, value] of Object.entries(setting.value as Variables))
          check(`${name}.${key}`, { value }, position);
        return;
      }
      const guess = nearest(name, declared);
      const hint = dependencies.has(name)
        ? `That is a dependency. Write out its variables, as in ${name}.NAME.`
        : guess
          ? `Did you mean "${guess}"?`
          : 'Remove it, or move it to [defaults] if it is for other jobs.';
      throw this.refusal(position(), `the pack declares no variable "${truncate(name, 80)}"`, hint);
    };
    const files = new Set(ownVarFiles);
    const names = new Set(ownVars);
    for (const layer of this.variables.layers) {
      for (const [name, setting] of layer) {
        const isOwn = setting.position.file === PROJECT_FILE ? names.has(name) : files.has(setting.position.file);
        if (isOwn) check(name, setting, () => this.positionOf(name, setting));
      }
    }
    const { strong } = this.trace.world.outside;
    for (const [name, setting] of strong) {
      if (dependencies.has(name) && setting.position.file === '--var') check(name, setting, () => setting.position);
    }
  }

  /** `address` is the variable's name, after the aliases of its pack. */
  async valueOf(address: string, declaration: Declaration): Promise<Value> {
    const found = this.find(address);
    if (found?.isOutside) this.outside.set(address, found.under);
    const given = found?.given ?? declaration.default;
    const isPublic = !found || !(found.isOutside || isOutsideGit(this.trace.world, found.given.position.file));
    const position = found ? this.positionOf(found.under, found.given) : (given ?? declaration).position;
    const written = given ? await this.read(address, declaration, { ...given, position }, isPublic) : null;
    if (written === null) {
      throw new FileError(declaration.position, `no value for "${address}"`, 'Set it in drover.toml or with --var.');
    }
    const { type } = declaration;
    const isEmptyDefault = !found && type.is === 'object' && isObject(written) && Object.keys(written).length === 0;
    const how = { isExact: !found || found.given.untyped === true, isPublic };
    let value: Value;
    try {
      const isRequired = type.is === 'object' && [...type.of.values()].some(({ fallback }) => fallback === undefined);
      value = isEmptyDefault && isRequired ? written : convert(written, type, address, how);
    } catch (error) {
      if (!(error instanceof Mismatch)) throw error;
      throw this.refusal(position, error.message, `See its type at ${positionText(declaration.position)}.`);
    }
    for (const { condition, message, position: rule } of declaration.validations) {
      const expression = { hcl: condition, position: rule, label: `the validation of "${address}"`, isPublic };
      if ((await this.evaluator.ask(expression, { [declaration.name]: value })) === true) continue;
      throw this.refusal(position, `"${address}" fails the validation at ${positionText(rule)}`, message || undefined);
    }
    return value;
  }

  /** Text from a flag or the environment is taken as it stands for a string, a number or no type, and is else HCL. */
  private async read(address: string, { type }: Declaration, given: Given, isPublic: boolean): Promise<Value> {
    const { value, spelling, untyped, position } = given;
    const label = `the value of "${address}"`;
    if (type.is === 'string' && spelling !== undefined) return spelling;
    if (value === undefined) return this.evaluator.value({ hcl: given.hcl ?? '', position, label, isPublic });
    if (!untyped || typeof value !== 'string' || ['string', 'number', 'any'].includes(type.is)) return value;
    const scanned = scan(value.trim());
    const literal = scanned.error ? undefined : literalOf(scanned, { from: 0, to: scanned.tokens.length });
    return literal === undefined ? this.evaluator.value({ hcl: value, position, label, isPublic }) : literal;
  }

  private find(address: string): Found | undefined {
    const { strong, weak } = this.trace.world.outside;
    const layers: Settings[] = [strong, ...this.variables.layers.toReversed(), weak];
    for (const layer of layers) {
      for (const [under, keys] of spellingsOf(address)) {
        const setting: Given | undefined = layer.get(under);
        const given = setting && (keys.length === 0 ? setting : inside(setting, keys));
        if (given) return { given, under, isOutside: layer === strong || layer === weak };
      }
    }
    return undefined;
  }

  private positionOf(name: string, { position }: Setting): Position {
    const { project, file } = this.unit;
    return position.file === PROJECT_FILE ? project.positionOfVar(file, this.region, name) : position;
  }

  /** No hash stands for the lines of drover.toml, nor for which of its tables gives a name, so it is not remembered. */
  private refusal(position: Position, problem: string, hint: string | undefined): FileError {
    this.trace.complete = false;
    return new FileError(position, problem, hint);
  }
}

/** The variable of a dependency, in a table that has the dependency's name. */
function inside({ value, position }: Setting, keys: readonly string[]): Given | undefined {
  let inner = value;
  for (const key of keys) {
    if (inner === undefined && key === keys[0]) {
      throw new FileError(
        position,
        "a dependency's variables are an expression here",
        'Write each as NAME.KEY = VALUE.',
      );
    }
    if (!isObject(inner) || !Object.hasOwn(inner, key)) return undefined;
    inner = (inner as Variables)[key];
  }
  return { value: inner, position, untyped: position.file === '--var' };
}
