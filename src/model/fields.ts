/** Takes a resource's fields to and from Nomad's API, and to the form in which two of them can be compared. */
import type { Value } from './project.js';
import type { Fields } from './resource.js';
import type { Field, Shape } from './shapes.js';
import { stableJson } from './stable-json.js';

/** A resource in Nomad's own spelling. */
export type Wire = Readonly<Record<string, unknown>>;

export function isEmpty(value: Value | undefined): boolean {
  return value == null || value === '' || value === 0 || (typeof value === 'object' && Object.keys(value).length === 0);
}

/** Applies `change` to each of the blocks that the field holds. Any other value stays as it is. */
function inBlocks<T>({ is, shape = {} }: Field, value: unknown, change: (block: never, shape: Shape) => T): T {
  if (is === 'blocks') return (value as never[]).map((one) => change(one, shape)) as T;
  return is === 'block' ? change(value as never, shape) : (value as T);
}

export function toWire(fields: Fields, shape: Shape): Wire {
  const wire: Record<string, unknown> = {};
  for (const [name, field] of Object.entries(shape)) {
    const value = fields[name] ?? (field.is === 'text' ? field.usual : undefined);
    if (value === undefined) continue;
    wire[field.api] =
      field.is === 'names' ? (value as string[]).map((Name) => ({ Name })) : inBlocks(field, value, toWire);
  }
  return (wire[''] as Wire | undefined) ?? wire;
}

export function fromWire(wire: Wire, shape: Shape): Fields {
  const fields: Record<string, Value> = {};
  for (const [name, field] of Object.entries(shape)) {
    const value = field.api === '' ? wire : wire[field.api];
    if (value == null) continue;
    fields[name] =
      field.is === 'names' ? (value as { Name: string }[]).map(({ Name }) => Name) : inBlocks(field, value, fromWire);
  }
  return fields;
}

/** Without what is empty, usual or never read back, and with lists in one order. */
export function comparable(fields: Fields, shape: Shape): Fields {
  const kept: Record<string, Value> = {};
  for (const [name, field] of Object.entries(shape)) {
    const given = fields[name];
    if (given == null || field.unread || given === field.usual) continue;
    const value = inBlocks<Value>(field, given, comparable);
    if (isEmpty(value)) continue;
    if (Array.isArray(value)) {
      const byText = new Map((value as Value[]).map((item) => [stableJson(item), item]));
      kept[name] = [...byText.keys()].sort().map((text) => byText.get(text) ?? null);
    } else
      kept[name] =
        name === 'rules' && typeof value === 'string' ? value.replace(/^\ufeff|\r(?=\n)/g, '').trimEnd() : value;
  }
  return kept;
}

/** Git's fields, with the live value of each that Git leaves to Nomad. */
export function withKept(fields: Fields, live: Fields | undefined, shape: Shape): Fields {
  const kept = Object.entries(live ?? {}).filter(([name]) => shape[name]?.kept && fields[name] === undefined);
  return { ...fields, ...Object.fromEntries(kept) };
}
