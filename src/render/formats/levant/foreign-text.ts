/** HCL1 left every `${…}` and `%{…}` as written. This finds the ones that are meant for some other program. */
import type { Edit } from '../../edits.js';
import { LIMITS } from '../../limits.js';

/** A shell's `${NAME:-default}`, `${#NAME}`, `${NAME[@]}` and the like, Spring's `${a.b:default}`, and a method call. */
const SHELL = /^(?:#\w|\w+\.[\w.]+\(|[\w.-]+(?::|#|%%|%[./*]|\/\/|\^|,,|\[[@*]\]))/;
/** Nomad's parser lets an unknown name through as it is written. */
const NAME = /^\s*(?!(?:true|false|null|var|local)\s*$)[a-z_][\w-]*(?:\.[\w-]+|\[\w+\])*\s*$/i;
/** Arithmetic and conditions on values that the template has filled in, and `${"$"}`. No shell has these. */
const CONSTANT = /^\s*(?:["([{]|(?:-?[\d.]+|true|false)\s+[-+*/%?<>=!&|])/;
const CALL = /(?<![\w.$])[a-z][a-z\d_]*\(/;
const DIRECTIVE = /^~?\s*(?:if|else|endif|for|endfor)\b/;
/** The names that `dynamic` blocks and `for` expressions bring in. */
const BINDINGS = /\bdynamic\s+"?([\w-]+)|\biterator\s*=\s*([\w-]+)|[[{]~?\s*for\s+([\w-]+)(?:\s*,\s*([\w-]+))?\s+in\b/g;
const START = /(?:(?<!\$)\$|(?<!%)%)\{(?=([^}$]{0,500}))/g;
const START_OR_END = new RegExp(`${START.source}|[}\\n]`, 'g');

/** Undefined if the text has more of them than the limit. */
export function foreignEscapes(source: string): Edit[] | undefined {
  const bound = new Set(['var', 'local']);
  for (const match of source.matchAll(BINDINGS)) for (const name of match.slice(1)) bound.add(name);
  let seen = 0;
  const edits: Edit[] = [];
  let depth = 0;
  for (let found, from = 0; (found = nextSign(source, from, depth)); from = found.index + found[0].length) {
    const { 0: sign, 1: inside = '', index } = found;
    if (sign === '}' || sign === '\n') depth = sign === '}' ? Math.max(0, depth - 1) : 0;
    else if (++seen > LIMITS.interpolations) return undefined;
    else if (depth > 0 || (sign === '%{' ? !DIRECTIVE.test(inside) : !isHcl(inside, bound))) {
      depth++;
      edits.push({ start: index, end: index, text: sign.charAt(0) });
    }
  }
  return edits;
}

/** What ends one matters only inside one. */
function nextSign(source: string, from: number, depth: number): RegExpExecArray | null {
  const pattern = depth > 0 ? START_OR_END : START;
  pattern.lastIndex = from;
  return pattern.exec(source);
}

function isHcl(inside: string, bound: ReadonlySet<string>): boolean {
  if (SHELL.test(inside)) return false;
  if (NAME.test(inside) || CONSTANT.test(inside) || CALL.test(inside) || inside.startsWith('~')) return true;
  if (/^\s*(?:var|local)\s*$/.test(inside)) return false;
  return [...inside.matchAll(/(?<![\w.'-])[a-z_][\w-]*/gi)].some(([name]) => bound.has(name));
}
