/** Checks a file's entries against the shape of its kind. Nomad passes over most slips, and this refuses them. */
import { misspelt } from '../../model/capabilities.js';
import { parseDuration } from '../../model/duration.js';
import { FileError, type Position } from '../../model/errors.js';
import { isEmpty } from '../../model/fields.js';
import type { Value } from '../../model/project.js';
import type { Fields } from '../../model/resource.js';
import type { Field, Shape } from '../../model/shapes.js';
import { nearest, oneLine, truncate } from '../../model/text.js';
import type { Datum, Entry } from './entries.js';

/** What Nomad adds, and so what a file has that was saved from `nomad … -json`. */
const NOMADS_OWN = /^(ID|Hash|RulesJSON|Lock|(Create|Modify)(Index|Time))$/;
const SIZE = /^(\d+(?:\.\d+)?) ?(?:([kmgtp])(i?))?b?$/i;

export function quoted(text: string): string {
  return `"${truncate(oneLine(text), 100)}"`;
}

/** A key may be spelt as in HCL or as in the API. No value is quoted in an error. */
export function readFields(entries: readonly Entry[], shape: Shape, at: Position): Fields {
  const fields: Record<string, Value> = {};
  const known = Object.entries(shape);
  for (const entry of entries) {
    const { key, position } = entry;
    const [name, field] = known.find(([one, { api }]) => [one, api.toLowerCase()].includes(key.toLowerCase())) ?? [];
    if (name === undefined || field === undefined) {
      if (NOMADS_OWN.test(key)) continue;
      const names = known.map(([one, { api }]) => (/^[A-Z]/.test(key) && api ? api : one));
      const guess = nearest(key, names);
      const hint = guess ? `Did you mean "${guess}"?` : `The keys known here are: ${names.join(', ')}.`;
      throw new FileError(position, `unknown key ${quoted(key)}`, hint);
    }
    const [earlier, value] = [fields[name], valueOf(entry, field)];
    if (earlier !== undefined && field.is !== 'blocks')
      throw new FileError(position, `${key} is set twice`, 'Keep one.');
    if (earlier === undefined) fields[name] = value;
    else (earlier as Value[]).push(...(value as Value[]));
  }
  const [missing] = known.find(([name, { required }]) => required && isEmpty(fields[name])) ?? [];
  if (missing !== undefined) throw new FileError(at, `${missing} is missing or empty`, 'Set it.');
  return fields;
}

function valueOf(entry: Entry, field: Field): Value {
  const { key, value, position, labels } = entry;
  const refuse = (what: string): never => {
    throw new FileError(position, `${key} must be ${what}`);
  };
  if (labels.length > (field.labelled ? 1 : 0))
    refuse(`written with ${field.labelled ? 'one name' : 'no name'} after it`);
  const { shape = {}, oneOf } = field;
  const text = 'text' in value ? value.text : '';
  const inside = (datum: Datum): readonly Entry[] => (datum.is === 'object' ? datum.entries : refuse('a block'));
  const items = value.is === 'list' ? value.items : [value];
  const [only = value] = items.length === 1 ? items : [];
  switch (field.is) {
    case 'text':
      if (value.is !== 'text') return refuse('text in quotes');
      return !oneOf || text === '' || oneOf.includes(text) ? text : refuse(oneOf.map(quoted).join(' or '));
    case 'flag':
      return value.is === 'flag' ? text === 'true' : refuse('true or false');
    case 'texts':
    case 'names':
      return (value.is === 'list' ? items : refuse('a list')).map((item) => {
        const name = field.is === 'names' && item.is === 'object' && readFields(item.entries, NAMED, position)['name'];
        const meant = item.is === 'text' && field.known && misspelt(item.text, field.known);
        if (meant) throw new FileError(position, `one of the ${key} is misspelt`, `Did you mean "${meant}"?`);
        return name || (item.is === 'text' ? item.text : refuse('a list of texts'));
      });
    case 'duration':
      return value.is === 'number' ? Number(text) : (parseDuration(text) ?? refuse('a duration, such as "24h"')) * 1e6;
    case 'bytes':
      return bytesOf(text) ?? refuse('a size, such as "10GiB"');
    case 'map':
      return readMap(inside(only));
    case 'block':
      return readFields(inside(only), shape, position);
    case 'blocks':
      return items
        .map(inside)
        .flatMap((block) => (field.labelled && labels.length === 0 ? withoutLabels(block, shape) : [block]))
        .map((block) => readFields(block, shape, position));
  }
}

const NAMED: Shape = { name: { api: 'Name', is: 'text', required: true } };

/** JSON writes `namespace "shop" {…}` as `"namespace": {"shop": {…}}`. */
function withoutLabels(block: readonly Entry[], shape: Shape): (readonly Entry[])[] {
  const isLabel = ({ key, value }: Entry): boolean => value.is === 'object' && !Object.hasOwn(shape, key);
  return block.every(isLabel) ? block.map(({ value }) => (value.is === 'object' ? value.entries : [])) : [block];
}

/** Nomad would store `true` as "1", and `1.10` as "1.1". */
export function readMap(entries: readonly Entry[]): Record<string, string> {
  const map = new Map<string, string>();
  for (const { key, value, labels, position } of entries) {
    const isWhole = value.is === 'number' && /^(0|[1-9]\d{0,14})$/.test(value.text);
    if (labels.length > 0 || !('text' in value) || !(value.is === 'text' || isWhole)) {
      throw new FileError(position, `${quoted(key)} must be text`, 'Put its value in quotes.');
    }
    if (map.has(key)) throw new FileError(position, `${quoted(key)} is set twice`, 'Keep one.');
    map.set(key, value.text);
  }
  return Object.fromEntries(map);
}

function bytesOf(text: string): number | undefined {
  const [, amount, prefix = ' ', binary] = SIZE.exec(text) ?? [];
  if (amount === undefined) return undefined;
  return Math.floor(Number(amount) * (binary ? 1024 : 1000) ** ' kmgtp'.indexOf(prefix.toLowerCase()));
}
