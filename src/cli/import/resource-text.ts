/** The ways to write a resource down. Nothing here is trusted: the caller reads each text back. */
import { comparable, isEmpty, toWire } from '../../model/fields.js';
import type { KindName } from '../../model/identity.js';
import type { Value } from '../../model/project.js';
import type { Fields } from '../../model/resource.js';
import { type Field, type Shape, shapeOf } from '../../model/shapes.js';

export interface Form {
  readonly ending: string;
  readonly text: string;
}

/** Best first. */
export function formsOf(kind: KindName, live: Fields): Form[] {
  const shape = shapeOf(kind, live);
  const fields = kind === 'volume' ? portable(live, shape) : comparable(live, shape);
  const json = {
    ending: 'json',
    text: `${JSON.stringify(kind === 'volume' ? fields : toWire(fields, shape), null, 2)}\n`,
  };
  const hcl = (lines: readonly string[]): Form => ({ ending: 'hcl', text: `${lines.join('\n')}\n` });
  const { name = '', ...unnamed } = fields;
  if (kind === 'acl-role' || kind === 'acl-binding-rule') return [json];
  if (kind === 'node-pool') return [hcl(block(`node_pool ${literal(name)}`, body(unnamed, shape))), json];
  const isOnlyRules = kind === 'acl-policy' && Object.keys(unnamed).join() === 'rules';
  return [...(isOnlyRules ? [hcl([String(fields['rules'])])] : []), hcl(body(fields, shape)), json];
}

/** Without what a plugin chose, and would choose anew in another cluster. */
function portable(live: Fields, shape: Shape): Fields {
  const { host_path: _path, capacity: _capacity, ...chosen } = comparable(live, shape);
  // Comparing sorts the topologies, and passes over the constraints.
  const { type = '', constraint = [], topology_request: topologies } = live;
  const fields = live['plugin_id'] ? chosen : comparable(live, shape);
  return {
    type,
    ...fields,
    ...(!isEmpty(constraint) && { constraint }),
    ...(topologies && { topology_request: topologies }),
  };
}

function body(fields: Fields, shape: Shape): string[] {
  return Object.entries(shape).flatMap(([name, field]) => {
    const value = fields[name];
    return value === undefined || isEmpty(value) ? [] : linesOf(name, value, field);
  });
}

function linesOf(name: string, value: Value, { is, shape = {} }: Field): string[] {
  if (is === 'block' || is === 'blocks')
    return ([value].flat() as Fields[]).flatMap((one) => block(name, body(one, shape)));
  if (is === 'map') {
    const keyOf = (key: string): string => (/^[a-z_][\w-]*$/i.test(key) ? key : literal(key));
    const lines = Object.entries(value as Fields).map(([key, text]) => `${keyOf(key)} = ${literal(text)}`);
    return block(name, lines);
  }
  if (name === 'rules') return [`${name} = <<RULES\n${String(value)}\nRULES`];
  if (is === 'duration') return [`${name} = "${inUnits(Number(value) / 1e9, { h: 3600, m: 60 }, 's')}"`];
  if (is === 'bytes') return [`${name} = "${inUnits(Number(value), SIZES, 'B')}"`];
  return [`${name} = ${literal(value)}`];
}

const SIZES = { TiB: 2 ** 40, GiB: 2 ** 30, GB: 1e9, MiB: 2 ** 20, MB: 1e6 };

function inUnits(amount: number, units: Readonly<Record<string, number>>, least: string): string {
  const [unit, size] = Object.entries(units).find(([, one]) => amount % one === 0) ?? [least, 1];
  return `${amount / size}${unit}`;
}

function block(header: string, lines: readonly string[]): string[] {
  return [`${header} {`, ...lines.map((line) => `  ${line}`), '}'];
}

/** These files are in the older HCL, where `${x}` is just text. */
function literal(value: Value): string {
  return Array.isArray(value) ? `[${(value as Value[]).map(literal).join(', ')}]` : JSON.stringify(value);
}
