import TomlParser from '@iarna/toml/lib/toml-parser.js';
import { FileError, type Position } from '../model/errors.js';
import { oneLine } from '../model/text.js';

const MAX_LENGTH = 2 * 1024 * 1024;
const MAX_DEPTH = 32;

/** Put before every key while parsing. No property that objects inherit starts with it. */
const MARK = ':';

const ENDS_A_VALUE = new Set([...',]}'].map((character) => character.charCodeAt(0)));

/**
 * Mends two faults of @iarna/toml 3. It follows inherited properties, so that `constructor.prototype.x = 1` in anyone's
 * pull request would change every object in the process. And it refuses a date or time that is followed by `,`, `]` or `}`.
 */
class Parser extends TomlParser {
  protected override recordAssignKeyword(key: string): unknown {
    return super.recordAssignKeyword(MARK + key);
  }

  protected override parseTableMore(key: string): unknown {
    return super.parseTableMore(MARK + key);
  }

  protected override parseListMore(key: string): unknown {
    return super.parseListMore(MARK + key);
  }

  protected override parseOnlyTimeFractionMaybe(): unknown {
    const ends = this.char !== '.'.charCodeAt(0);
    super.parseOnlyTimeFractionMaybe();
    return ends ? this.runOne() : undefined;
  }

  protected override atEndOfWord(): boolean {
    const afterDate = this.state.parser === this.parseDateDay || this.state.parser === this.parseStartTimeHour;
    return super.atEndOfWord() || (afterDate && ENDS_A_VALUE.has(this.char));
  }
}

/** Plain data: dates, and integers too large for a number, become text. An error never quotes the file. */
export function parseToml(text: string, file: string): Record<string, unknown> {
  if (text.length > MAX_LENGTH) throw new FileError({ file }, 'the file is larger than the limit of 2 MiB');
  const parser = new Parser();
  let data: unknown;
  try {
    parser.parse(`${tidy(text)}\n`);
    data = parser.finish();
  } catch (error) {
    const problem = `not valid TOML: ${oneLine((error as Error).message).replace(/(?<=^Unknown character )"(\d+)"/, characterName)}`;
    throw new FileError(
      positionOf(error as object, file),
      problem,
      'Text needs quotes, and { ... } must stay on one line.',
    );
  }
  return plain(data, file, 0) as Record<string, unknown>;
}

/** Without a BOM, and with plain newlines. */
export function tidy(text: string): string {
  return text.replace(/^\ufeff/, '').replace(/\r\n?/g, '\n');
}

/** The parser names a character by its number. */
function characterName(_quoted: string, digits: string): string {
  const code = Number(digits);
  return code > 32 && code < 127
    ? `"${String.fromCharCode(code)}"`
    : `U+${code.toString(16).toUpperCase().padStart(4, '0')}`;
}

function positionOf({ line, col }: { line?: number; col?: number }, file: string): Position {
  if (line === undefined || col === undefined) return { file };
  return { file, line: line + 1, column: line === 0 ? col : col + 1 };
}

function plain(value: unknown, file: string, depth: number): unknown {
  if (depth > MAX_DEPTH) throw new FileError({ file }, `tables and lists are nested more than ${MAX_DEPTH} deep`);
  if (value instanceof Date) return value.toISOString();
  if (typeof value === 'bigint') return String(value);
  if (Array.isArray(value)) return value.map((item) => plain(item, file, depth + 1));
  if (typeof value !== 'object' || value === null) return value;
  const entries = Object.entries(value).map(
    ([key, item]) => [key.slice(MARK.length), plain(item, file, depth + 1)] as const,
  );
  return Object.fromEntries(entries);
}
