import { FileError } from '../../model/errors.js';
import type { Value } from '../../model/project.js';
import type { Edit } from '../edits.js';
import type { Setting } from '../setting.js';
import { extent } from './body.js';
import { toHcl } from './literal.js';
import type { Declaration } from './outline.js';
import { type Scan, scan } from './scan.js';

/** `untyped`: text from a flag or the environment, which the variable's declaration gives a type. */
export interface Given extends Setting {
  readonly untyped?: boolean;
}

export interface Assignment {
  readonly declaration: Declaration;
  readonly setting: Given;
  readonly hcl: string;
}

export function assign(declaration: Declaration, setting: Given): Assignment {
  const hcl = expressionFor(declaration, setting);
  // The end of a heredoc needs its line to itself.
  const spills = hcl.includes('\n') && !/[\])}]$/.test(hcl);
  return { declaration, setting, hcl: spills ? `(\n${hcl}\n)` : hcl };
}

function expressionFor({ name, type }: Declaration, setting: Given): string {
  const { value = null, hcl, spelling, untyped } = setting;
  if (hcl !== undefined) return hcl;
  if (type === 'string' && spelling !== undefined) return toHcl(spelling);
  if (!untyped || typeof value !== 'string') return writtenOnce(setting, value);
  if (type === 'number' && /^\d+$/.test(value)) return value;
  if (type !== 'expression') return toHcl(value);
  const { tokens, error } = scan(`${value}\n`);
  if (error || tokens.every(({ kind }) => kind === 'newline')) {
    const hint = `Its type calls for HCL, such as true, ["a", "b"] or {a = "b"}.`;
    throw new FileError(setting.position, `the value of "${name}" is not an expression`, hint);
  }
  return tokens[0]?.last === tokens.length - 2 ? value.trim() : `(\n${value}\n)`;
}

/** Many jobs may be given one large value. */
const written = new WeakMap<Given, string>();

function writtenOnce(setting: Given, value: Value): string {
  const hcl = written.get(setting) ?? toHcl(value);
  written.set(setting, hcl);
  return hcl;
}

export function variablesText(assignments: readonly Assignment[]): string {
  return assignments.map(({ declaration, hcl }) => `${declaration.name} = ${hcl}\n`).join('');
}

/** Edits that make each value its variable's default, so that the text stands on its own. */
export function asDefaults(scanned: Scan, assignments: readonly Assignment[]): Edit[] {
  return assignments.flatMap(({ declaration: { default: fallback, body }, hcl }): Edit[] => {
    if (fallback) return [{ ...extent(scanned, fallback), text: hcl }];
    if (!body) return [];
    const [opened, closed] = [scanned.tokens[body.from - 1]?.end ?? 0, scanned.tokens[body.to]?.start ?? 0];
    const inside = scanned.source.slice(opened, closed);
    if (inside.includes('\n')) return [{ start: opened, end: opened, text: `\n  default = ${hcl}` }];
    const lines = [inside.trim(), `default = ${hcl}`].filter(Boolean);
    return [{ start: opened, end: closed, text: `\n  ${lines.join('\n  ')}\n` }];
  });
}
