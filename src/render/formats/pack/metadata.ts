import { FileError, type Position } from '../../../model/errors.js';
import type { Variables } from '../../../model/project.js';
import { nearest, truncate } from '../../../model/text.js';
import { blocks, type Item } from '../../hcl/body.js';
import { HclDocument } from './document.js';

const DESCRIPTIONS = ['app', 'pack', 'integration'];
const DEPENDENCY_KEYS = ['alias', 'source', 'ref', 'enabled', 'name'];
const IDENTIFIER = /^[a-z_][\w-]*$/i;

export interface Dependency {
  /** Its folder in `deps/`. */
  readonly name: string;
  readonly alias: string;
  readonly position: Position;
  readonly enabled: boolean;
}

export interface Metadata {
  readonly name: string;
  /** What `meta` reads. */
  readonly values: Readonly<Record<string, Variables>>;
  /** Less those that are turned off. */
  readonly dependencies: readonly Dependency[];
  /** The aliases of those. */
  readonly turnedOff: readonly string[];
}

/** A mistyped block or key is refused, since it would take a dependency's jobs away, or bring them back. */
export function readMetadata(file: string, text: string): Metadata {
  const document = new HclDocument(file, text);
  const items = document.items();
  requireKnown(document, items, [...DESCRIPTIONS, 'dependency']);
  const described = DESCRIPTIONS.flatMap((name) => blocks(items, name).slice(0, 1));
  const values = Object.fromEntries(described.map((block) => [block.name, valuesIn(document, block)]));
  const name = values['pack']?.['name'];
  if (typeof name !== 'string' || name === '') {
    const position = document.at(blocks(items, 'pack')[0]?.offset ?? 0);
    throw new FileError(position, 'the pack has no name', 'Write pack { name = "NAME" }.');
  }
  const dependencies = new Map<string, Dependency>();
  const turnedOff: string[] = [];
  for (const block of items.filter((item) => item.name === 'dependency')) {
    const dependency = readDependency(document, block);
    if (dependency.enabled && dependencies.has(dependency.alias)) {
      throw new FileError(
        dependency.position,
        `two dependencies are called "${dependency.alias}"`,
        'Give one an alias.',
      );
    }
    if (dependency.enabled) dependencies.set(dependency.alias, dependency);
    else turnedOff.push(dependency.alias);
  }
  return {
    name,
    values,
    dependencies: [...dependencies.values()],
    turnedOff: turnedOff.filter((one) => !dependencies.has(one)),
  };
}

function readDependency(document: HclDocument, block: Item): Dependency {
  const position = document.at(block.offset);
  const [name = ''] = block.labels;
  if (!/^\w[\w.-]*$/.test(name)) {
    throw new FileError(
      position,
      'this dependency has no name that a folder could have',
      'Write dependency "NAME" { }.',
    );
  }
  requireKnown(document, document.items(block.span), DEPENDENCY_KEYS);
  const { alias: written, enabled = true } = valuesIn(document, block);
  const alias = written || name;
  if (typeof alias !== 'string' || !IDENTIFIER.test(alias)) {
    const hint = 'Give it an alias of letters, digits, "-" and "_" that starts with a letter.';
    throw new FileError(position, 'a template could not name this dependency', hint);
  }
  if (typeof enabled !== 'boolean') throw new FileError(position, 'its "enabled" must be true or false');
  return { name, alias, position, enabled };
}

function valuesIn(document: HclDocument, { span }: Item): Variables {
  const attributes = document.items(span).filter(({ kind }) => kind === 'attribute');
  return Object.fromEntries(
    attributes.map((item) => {
      const { value, position } = document.setting(item);
      if (value === undefined) throw new FileError(position, `"${item.name}" is an expression`, 'Write it out.');
      return [item.name, value];
    }),
  );
}

export function requireKnown(document: HclDocument, items: readonly Item[], known: readonly string[]): void {
  const stray = items.find(({ name }) => !known.includes(name));
  if (!stray) return;
  const guess = nearest(stray.name, known);
  const hint = guess ? `Did you mean "${guess}"?` : `Known here are: ${known.join(', ')}.`;
  throw new FileError(document.at(stray.offset), `"${truncate(stray.name, 60)}" has no meaning here`, hint);
}
