/** Gives each variable that a pack declares its value, and refuses what is missing, undeclared or mistyped. */
import { FileError, type Position, positionText } from '../../../model/errors.js';
import type { Value, Variables } from '../../../model/project.js';
import { nearest, truncate } from '../../../model/text.js';
import type { Given } from '../../hcl/assign.js';
import { literalOf } from '../../hcl/literal.js';
import { scan } from '../../hcl/scan.js';
import type { Trace } from '../../inputs.js';
import { isObject } from '../../json.js';
import { counted, inMib, LIMITS } from '../../limits.js';
import { PACK_PREFIX } from '../../outside.js';
import { packsIn, type PackUnit } from '../../pack-unit.js';
import { isOutsideGit } from '../../secrets.js';
import { type Setting, type Settings, spellingsOf } from '../../setting.js';
import { type JobVariables, PROJECT_FILE } from '../../variables.js';
import type { Declaration } from './declarations.js';
import type { Evaluator } from './evaluate.js';
import { withLine } from './lines.js';
import { convert, Mismatch, type Type } from './types.js';

/** What it costs to convert one part of a value. */
const WORK_PER_PART = 40;

/** A value, and the name at the top of its file or flag that it stands under. */
interface Found {
  readonly given: Given;
  readonly under: string;
}

export class PackValues {
  /** The variables whose values come from outside Git. */
  readonly outside = new Set<string>();
  /** Of all the values so far. */
  parts = 0;
  private characters = 0;

  constructor(
    private readonly trace: Trace,
    private readonly unit: PackUnit,
    private readonly variables: JobVariables,
    private readonly evaluator: Evaluator,
    private readonly region: string,
  ) {}

  /** A job has all the variables of its pack, whether or not its own template asks for them. */
  note(addresses: Iterable<string>): void {
    const { trace, variables } = this;
    trace.noteNow(`outside:${PACK_PREFIX}`);
    for (const address of addresses) {
      for (const [name] of spellingsOf(address)) variables.use(name);
      if (trace.world.outside.weak.has(PACK_PREFIX + address)) variables.use(PACK_PREFIX + address);
    }
  }

  /** What `[defaults]` gives may be meant for other jobs. What the entry gives is meant for this pack. */
  async requireDeclared(declared: ReadonlySet<string>): Promise<void> {
    const packs = packsIn(this.unit.top);
    const dependencies = new Set(packs.map(({ aliases }) => aliases.join('.')));
    const turnedOff = packs.flatMap(({ aliases, turnedOff }) => turnedOff.map((one) => [...aliases, one].join('.')));
    const [files, names] = [new Set(this.unit.entry.ownVarFiles), new Set(this.unit.entry.ownVars)];
    const isOwn = (name: string, { file }: Position): boolean =>
      file === '--var' ? dependencies.has(name) : file === PROJECT_FILE ? names.has(name) : files.has(file);
    const strayIn = (name: string, value: unknown): string | undefined => {
      if (declared.has(name)) return undefined;
      if (!dependencies.has(name) || !isObject(value)) return name;
      return Object.keys(value)
        .map((key) => strayIn(`${name}.${key}`, value[key]))
        .find(Boolean);
    };
    for (const layer of [...this.variables.layers, this.trace.world.outside.strong]) {
      for (const [under, { value, position }] of layer) {
        const stray = isOwn(under, position) && strayIn(under, value);
        if (!stray) continue;
        const off = turnedOff.find((one) => `${stray}.`.startsWith(`${one}.`));
        if (off !== undefined) {
          const problem = `"${truncate(stray, 80)}" is for the dependency "${off}", which is turned off`;
          throw await this.placed(
            new FileError(position, problem, 'Remove it, or enable that in metadata.hcl.'),
            under,
          );
        }
        const guess = dependencies.has(stray) ? `${stray}.NAME` : nearest(stray, declared);
        const hint = guess
          ? `Did you mean "${guess}"?`
          : 'Remove it, or move it to [defaults] if it is for other jobs.';
        const problem = `the pack declares no variable "${truncate(stray, 80)}"`;
        throw await this.placed(new FileError(position, problem, hint), under);
      }
    }
  }

  /** `address` is the variable's name, after the aliases of its pack. */
  async valueOf(address: string, declaration: Declaration): Promise<Value> {
    const found = this.find(address);
    if (found?.isOutside) this.outside.add(address);
    try {
      return await this.checked(address, declaration, found);
    } catch (error) {
      const isOfValue = error instanceof FileError && error.position === found?.given.position;
      throw isOfValue ? await this.placed(error, found.under) : error;
    }
  }

  private async checked(address: string, declaration: Declaration, found: Found | undefined): Promise<Value> {
    const given = found?.given ?? declaration.default;
    const isPublic =
      !found || !(this.outside.has(address) || isOutsideGit(this.trace.world, found.given.position.file));
    const type = found?.given.untyped ? typeForText(declaration) : declaration.type;
    const written = given ? await this.read(address, type, given, isPublic) : null;
    if (!given || written === null) {
      throw new FileError(declaration.position, `no value for "${address}"`, 'Set it in drover.toml or with --var.');
    }
    const { position } = given;
    const count = (part: Value): void => this.count(part, position);
    let value: Value = written;
    try {
      const how = { isExact: !found || found.given.untyped === true, isDefault: !found, isPublic, count };
      if (found || !standsForNothing(written, type)) value = convert(written, type, address, how);
    } catch (error) {
      if (!(error instanceof Mismatch)) throw error;
      throw new FileError(position, error.message, `See its type at ${positionText(declaration.position)}.`);
    }
    for (const { condition, message, position: rule } of declaration.validations) {
      const expression = { hcl: condition, position: rule, label: `the validation of "${address}"`, isPublic };
      if ((await this.evaluator.ask(expression, { [declaration.name]: value })) === true) continue;
      throw new FileError(position, `"${address}" fails the validation at ${positionText(rule)}`, message || undefined);
    }
    return value;
  }

  private count(part: Value, position: Position): void {
    this.trace.share.charge(WORK_PER_PART);
    this.characters += typeof part === 'string' ? part.length : 0;
    if (++this.parts <= LIMITS.tokens && this.characters <= LIMITS.jobCharacters) return;
    const limit = `${counted(LIMITS.tokens, 'parts')} or ${inMib(LIMITS.jobCharacters)}`;
    throw new FileError(position, `the values of the pack's variables pass the limit of ${limit}`);
  }

  /** Text from a flag or the environment is taken as it stands for a string, a number or no type, and is else HCL. */
  private async read(address: string, type: Type, given: Given, isPublic: boolean): Promise<Value> {
    const { value, spelling, untyped, position } = given;
    const label = `the value of "${address}"`;
    if (type.is === 'string' && spelling !== undefined) return spelling;
    if (value === undefined) return this.evaluator.value({ hcl: given.hcl ?? '', position, label, isPublic });
    if (!untyped || typeof value !== 'string' || ['string', 'number', 'any'].includes(type.is)) return value;
    const scanned = scan(value.trim());
    const literal = scanned.error ? undefined : literalOf(scanned, { from: 0, to: scanned.tokens.length });
    return literal === undefined ? this.evaluator.value({ hcl: value, position, label, isPublic }) : literal;
  }

  /** What the files that Git tracks give it. */
  inGit(address: string): Setting | undefined {
    return findIn(this.variables.tracked.toReversed(), address)?.given;
  }

  private find(address: string): (Found & { readonly isOutside: boolean }) | undefined {
    const { strong, weak } = this.trace.world.outside;
    const [flagged, written] = [findIn([strong], address), findIn(this.variables.layers.toReversed(), address)];
    if (written && !flagged) return { ...written, isOutside: false };
    const [under, given] = [PACK_PREFIX + address, weak.get(PACK_PREFIX + address)];
    const found = flagged ?? (given ? { given, under } : findIn([weak], address));
    return found && { ...found, isOutside: true };
  }

  /** With the line on which `name` is set. No hash stands for that line, so the failure is not to be remembered. */
  private async placed({ position, problem, hint }: FileError, name: string): Promise<FileError> {
    const { trace, unit, region } = this;
    trace.complete = false;
    const exact =
      position.file === PROJECT_FILE
        ? unit.project.positionOfVar(unit.file, region, name)
        : await withLine(trace.world, position, name);
    return new FileError(exact, problem, hint);
  }
}

/** As text, `false` would count as true. So without a type, a boolean, list or map default says what a flag's text is. */
function typeForText({ type, default: fallback }: Declaration): Type {
  const value = type.is === 'any' ? fallback?.value : undefined;
  if (typeof value === 'boolean') return { is: 'bool' };
  return Array.isArray(value) ? { is: 'list', of: type } : isObject(value) ? { is: 'map', of: type } : type;
}

/** `layers` has the strongest first. */
function findIn(layers: readonly Settings[], address: string): Found | undefined {
  for (const layer of layers) {
    for (const [under, keys] of spellingsOf(address)) {
      const setting: Given | undefined = layer.get(under);
      const given = setting && (keys.length === 0 ? setting : inside(setting, keys));
      if (given) return { given, under };
    }
  }
  return undefined;
}

/** Nomad Pack lets `{}` be the default of any object. */
function standsForNothing(value: Value, type: Type): boolean {
  const isStrict = type.is === 'object' && [...type.of.values()].some(({ fallback }) => fallback === undefined);
  return isStrict && isObject(value) && Object.keys(value).length === 0;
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
