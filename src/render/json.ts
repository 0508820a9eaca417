import { printParseErrorCode, visit } from 'jsonc-parser';
import { FileError } from '../model/errors.js';
import { type Locate, positionFinder } from './edits.js';
import { LIMITS } from './limits.js';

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
export function parseJson(text: string, locate: Locate): unknown {
  const refuse = (offset: number, problem: string): never => {
    throw new FileError(positionFinder(text, locate)(offset), problem);
  };
  let depth = 0;
  const enter = (offset: number): void => {
    if (++depth > LIMITS.nesting) refuse(offset, `nested deeper than the limit of ${LIMITS.nesting} levels`);
  };
  const leave = (): void => void depth--;
  visit(
    text,
    {
      onObjectBegin: enter,
      onArrayBegin: enter,
      onObjectEnd: leave,
      onArrayEnd: leave,
      onError: (code, offset) =>
        refuse(offset, `not valid JSON: ${PROBLEMS[printParseErrorCode(code)] ?? 'this value is malformed'}`),
    },
    { disallowComments: true },
  );
  return JSON.parse(text);
}

export function isObject(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

export function startsAsJsonObject(text: string): boolean {
  return /^\s*\{/.test(text);
}
