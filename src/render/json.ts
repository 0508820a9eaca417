import { FileError } from '../model/errors.js';
import { type Locate, positionFinder } from './edits.js';
import { LIMITS } from './limits.js';

const TOKEN = /[ \t\n\r]*(?:([{}[\]:,])|(")|-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?|true|false|null)/y;
// eslint-disable-next-line no-control-regex -- JSON forbids these in a string
const IN_STRING = /\\(?:["\\/bfnrt]|u[\da-fA-F]{4})|["\\\x00-\x1f]/g;

/** Unlike `JSON.parse`, says where the mistake is, and quotes nothing of the text, which may hold secrets. */
export function parseJson(text: string, locate: Locate): unknown {
  const fault = findFault(text);
  if (!fault) return JSON.parse(text);
  throw new FileError(positionFinder(text, locate)(fault.offset), `not valid JSON: ${fault.problem}`);
}

type Expected = 'a value' | 'a key in double quotes' | 'a colon' | 'a comma or a closing bracket';

function findFault(text: string): { offset: number; problem: string } | undefined {
  const closers: string[] = [];
  let expected: Expected = 'a value';
  let previous = '';
  for (let at = 0; ;) {
    const here = (problem: string): { offset: number; problem: string } => ({
      offset: text.length - text.slice(at).trimStart().length,
      problem,
    });
    const valueEnded: boolean = expected === 'a comma or a closing bracket';
    if (valueEnded && closers.length === 0)
      return /^[ \t\n\r]*$/.test(text.slice(at)) ? undefined : here('text after the end');
    TOKEN.lastIndex = at;
    const found = TOKEN.exec(text);
    const sign = found?.[1] ?? found?.[2] ?? '';
    const end = sign === '"' ? endOfString(text, TOKEN.lastIndex) : TOKEN.lastIndex;
    if (end < 0) return here('this string is not closed, or has a bad escape');
    if (!found) return here(`expected ${expected}`);
    if (sign === closers.at(-1) && (valueEnded || previous === '{' || previous === '[')) {
      closers.pop();
      expected = 'a comma or a closing bracket';
    } else if (valueEnded && sign === ',') expected = closers.at(-1) === '}' ? 'a key in double quotes' : 'a value';
    else if (expected === 'a key in double quotes' && sign === '"') expected = 'a colon';
    else if (expected === 'a colon' && sign === ':') expected = 'a value';
    else if (expected === 'a value' && (sign === '' || sign === '"')) expected = 'a comma or a closing bracket';
    else if (expected === 'a value' && (sign === '{' || sign === '[')) {
      if (closers.push(sign === '{' ? '}' : ']') > LIMITS.nesting)
        return here(`nested deeper than the limit of ${LIMITS.nesting} levels`);
      expected = sign === '{' ? 'a key in double quotes' : 'a value';
    } else return here(`expected ${expected}`);
    [previous, at] = [sign, end];
  }
}

function endOfString(text: string, from: number): number {
  IN_STRING.lastIndex = from;
  for (let found; (found = IN_STRING.exec(text));) {
    if (found[0].length === 1) return found[0] === '"' ? IN_STRING.lastIndex : -1;
  }
  return -1;
}

export function isObject(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}
