import TomlParser from '@iarna/toml/lib/toml-parser.js';
import { FileError, type Position } from '../model/errors.js';
import { oneLine } from '../model/text.js';

const MAX_LENGTH = 2 * 1024 * 1024;
const MAX_DEPTH = 32;
/** Keys and values. */
const MAX_TOKENS = 80_000;
/** The time to read a whole number grows faster than its length. */
const MAX_DIGITS = 1000;

/** Put before every key while parsing. No property that objects inherit starts with it. */
const MARK = ':';

const ENDS_A_VALUE = new Set([...',]}'].map((character) => character.charCodeAt(0)));

class PastLimit extends Error {}

/**
 * Mends two faults of @iarna/toml 3. It follows inherited properties, so that `constructor.prototype.x = 1` in anyone's
 * pull request would change every object in the process. And it refuses a date or time that is followed by `,`, `]` or `}`.
 * It also counts what it reads, and stops at the limits.
 */
class Parser extends TomlParser {
  tokens = 0;

  protected override parseValue(): unknown {
    this.count();
    return super.parseValue();
  }

  protected override consume(): void {
    if (this.state.buf.length > MAX_DIGITS && this.readsNumber()) {
      throw this.error(new PastLimit(`a number has more than the limit of ${MAX_DIGITS} digits`));
    }
    super.consume();
  }

  private readsNumber(): boolean {
    return [this.parseNumberInteger, this.parseIntegerHex, this.parseIntegerOct, this.parseIntegerBin].some(
      (parser) => parser === this.state.parser,
    );
  }

  private count(): void {
    if (++this.tokens > MAX_TOKENS)
      throw this.error(new PastLimit(`more than the limit of ${MAX_TOKENS.toLocaleString('en-US')} keys and values`));
  }

  protected override recordAssignKeyword(key: string): unknown {
    this.count();
    return super.recordAssignKeyword(MARK + key);
  }

  protected override parseTableMore(key: string): unknown {
    this.count();
    return super.parseTableMore(MARK + key);
  }

  protected override parseListMore(key: string): unknown {
    this.count();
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
  return readToml(text, file).data;
}

/** As `parseToml`, with the number of keys and values. */
export function readToml(text: string, file: string): { data: Record<string, unknown>; tokens: number } {
  if (text.length > MAX_LENGTH) throw new FileError({ file }, 'the file is larger than the limit of 2 MiB');
  const parser = new Parser();
  let data: unknown;
  try {
    parser.parse(`${tidy(text)}\n`);
    data = parser.finish();
  } catch (error) {
    if (error instanceof PastLimit)
      throw new FileError(positionOf(error as object, file), error.message, 'Make the file smaller.');
    const problem = `not valid TOML: ${oneLine((error as Error).message).replace(/(?<=^Unknown character )"(\d+)"/, characterName)}`;
    throw new FileError(
      positionOf(error as object, file),
      problem,
      /redefine/.test(problem)
        ? 'Give each key and table once.'
        : 'Text needs quotes, and { ... } must stay on one line.',
    );
  }
  return { data: plain(data, file, 0) as Record<string, unknown>, tokens: parser.tokens };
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
