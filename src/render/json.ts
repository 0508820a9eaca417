import { printParseErrorCode, visit } from 'jsonc-parser';
import { FileError } from '../model/errors.js';
import { type Locate, positionFinder } from './edits.js';
import { counted, LIMITS } from './limits.js';

const PROBLEMS: Partial<Record<ReturnType<typeof printParseErrorCode>, string>> = {
  PropertyNameExpected: 'expected a key in double quotes',
  ValueExpected: 'expected a value',
  ColonExpected: 'expected a colon',
  CommaExpected: 'expected a comma or a closing bracket',
  CloseBraceExpected: 'an object is not closed',
  CloseBracketExpected: 'a list is not closed',
  EndOfFileExpected: 'text after the end',
  InvalidCommentToken: 'JSON has no comments',
  InvalidSymbol: 'expected a value, or text in double quotes',
  UnexpectedEndOfString: 'this string is not closed',
  InvalidUnicode: 'this string has a bad escape',
  InvalidEscapeCharacter: 'this string has a bad escape',
  InvalidCharacter: 'this string has a tab or another control character',
};

/** Unlike `JSON.parse`, says where the mistake is, and quotes nothing of the text, which may hold secrets. */
export function readJson(text: string, locate: Locate): { data: unknown; tokens: number } {
  const refuse = (offset: number, problem: string): never => {
    throw new FileError(positionFinder(text, locate)(offset), problem);
  };
  let [depth, tokens] = [0, 0];
  const count = (offset: number): void => {
    if (++tokens > LIMITS.tokens) refuse(offset, `more than the limit of ${counted(LIMITS.tokens, 'keys and values')}`);
  };
  const enter = (offset: number): void => {
    count(offset);
    if (++depth > LIMITS.nesting) refuse(offset, `nested deeper than the limit of ${LIMITS.nesting} levels`);
  };
  const leave = (): void => void depth--;
  visit(
    text,
    {
      onObjectBegin: enter,
      onArrayBegin: enter,
      onObjectProperty: (_key, offset) => count(offset),
      onLiteralValue: (_value, offset) => count(offset),
      onObjectEnd: leave,
      onArrayEnd: leave,
      onError: (code, offset) =>
        refuse(offset, `not valid JSON: ${PROBLEMS[printParseErrorCode(code)] ?? 'this value is malformed'}`),
    },
    { disallowComments: true },
  );
  return { data: JSON.parse(text), tokens };
}

export function isObject(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

export function startsAsJsonObject(text: string): boolean {
  return /^\s*\{/.test(text);
}

/** `JSON.parse` keeps the last of two equal keys, and another reader of the same file may keep both. */
export function refuseRepeatedKeys(text: string, locate: Locate): void {
  const open: Set<string>[] = [];
  visit(text, {
    onObjectBegin: () => void open.push(new Set()),
    onObjectEnd: () => void open.pop(),
    onObjectProperty(key, offset) {
      if (open.at(-1)?.has(key))
        throw new FileError(positionFinder(text, locate)(offset), 'this key is set twice', 'Keep one.');
      open.at(-1)?.add(key);
    },
  });
}
