/** What `.` is in a pack's template. Nomad Pack has two kinds of it, and no file says which one it was written for. */
import { fromData, type Dict, type GoValue } from '../gotemplate/values.js';
import { WatchedVariables } from '../gotemplate/watched.js';
import type { Variables } from '../model/project.js';

/** A pack with its values. */
export interface PackData {
  readonly name: string;
  /** What `packPath` gives for it. */
  readonly path: string;
  /** The `app`, `pack` and `integration` blocks. */
  readonly metadata: Readonly<Record<string, Variables>>;
  readonly variables: Variables;
  /** By alias, or else by name. */
  readonly dependencies: ReadonlyMap<string, PackData>;
}

const SELF = '_self';

/** A map that notes the fields that are asked of it in vain. */
class Fields extends Map<string, GoValue> {
  readonly missed = new Set<string>();

  override get(field: string): GoValue {
    if (!this.has(field)) this.missed.add(field);
    return super.get(field);
  }
}

/** In a path, it stands for any item of a list. */
export const ITEM = '*';

/** A map inside a variable, which adds to `missed` the path of each key that is asked of it in vain. */
class Attributes extends Map<string, GoValue> {
  constructor(
    private readonly path: string,
    private readonly missed: Set<string>,
  ) {
    super();
  }

  static watch(value: GoValue, path: string, missed: Set<string>): GoValue {
    if (Array.isArray(value)) return value.map((item) => Attributes.watch(item, `${path}.${ITEM}`, missed));
    if (!(value instanceof Map)) return value;
    const watched = new Attributes(path, missed);
    for (const [key, item] of value) watched.set(key, Attributes.watch(item, watched.pathOf(key), missed));
    return watched;
  }

  override get(key: string): GoValue {
    if (!this.has(key)) this.missed.add(this.pathOf(key));
    return super.get(key);
  }

  private pathOf(key: string): string {
    return `${this.path}.${key.replaceAll('.', '_')}`;
  }
}

/** The present kind (v2): functions take it, and its fields are the contexts of the dependencies. */
export class PackContext extends Fields {
  readonly variables: WatchedVariables;
  readonly metadata: Dict;
  readonly dependencies: ReadonlyMap<string, PackContext>;
  /** The paths into a variable, such as `limits.cpu`, that led nowhere. */
  readonly missedPaths = new Set<string>();
  private older: Fields | undefined;

  constructor(readonly pack: PackData) {
    super([[SELF, new Map()]]);
    const metadata = { ...pack.metadata, pack: { ...pack.metadata['pack'], path: pack.path } };
    this.metadata = fromData(metadata, Number) as Dict;
    this.variables = new WatchedVariables().fill(pack.variables);
    for (const [name, value] of this.variables.entries())
      this.variables.set(name, Attributes.watch(value, name, this.missedPaths));
    this.dependencies = new Map([...pack.dependencies].map(([alias, inner]) => [alias, new PackContext(inner)]));
    for (const [alias, context] of this.dependencies) this.set(alias, context);
  }

  /** `Name` is a method there. */
  override get(field: string): GoValue {
    return field === 'Name' ? this.pack.name : super.get(field);
  }

  /** The older kind (v1): plain maps. Only the pack that is deployed sees its dependencies. */
  asOlder({ isTop }: { isTop: boolean }): Dict {
    const others = isTop ? [...this.dependencies] : [];
    return (this.older = new Fields([
      ...others.map(([alias, { variables }]) => [alias, variables] as const),
      [this.pack.name, this.variables],
      ['my', this.variables],
      ['nomad_pack', this.metadata],
    ]));
  }

  /** The variables that have been read, those of a dependency as `alias.name`. */
  used(): string[] {
    const inner = [...this.dependencies].flatMap(([alias, one]) => one.used().map((name) => `${alias}.${name}`));
    return [...this.variables.used, ...inner];
  }

  /** What has been read and is not there, named as by `used`. A field of the context itself starts with a dot. */
  missing(): string[] {
    const inner = [...this.dependencies].flatMap(([alias, one]) =>
      one.missing().map((name) => (name.startsWith('.') ? `.${alias}${name}` : `${alias}.${name}`)),
    );
    const known = new Set([...Object.keys(this.pack.variables), ...this.variables.keys()]);
    const fields = [...this.missed, ...(this.older?.missed ?? [])].map((field) => `.${field}`);
    return [...[...this.variables.used].filter((name) => !known.has(name)), ...this.missedPaths, ...fields, ...inner];
  }
}
