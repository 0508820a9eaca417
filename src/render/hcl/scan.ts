import { counted, LIMITS } from '../limits.js';

/**
 * `text` is a string or heredoc without interpolation. One that has some is an `open` token, the tokens of its
 * expressions, and a `close` token, so that it nests as brackets do.
 */
export interface Token {
  readonly kind: 'name' | 'number' | 'text' | 'symbol' | 'newline' | 'open' | 'close';
  readonly start: number;
  readonly end: number;
  /** The source of a name, number, symbol or bracket; `"` for strings and heredocs. */
  readonly text: string;
  /** Index of the last token of what this one opens; its own index if it opens nothing. */
  last: number;
}

/** The tokens from `from` up to, and not including, `to`. */
export interface Span {
  readonly from: number;
  readonly to: number;
}

export class HclError extends Error {
  constructor(
    readonly offset: number,
    message: string,
  ) {
    super(message);
  }
}

export interface Scan {
  readonly source: string;
  /** Up to the error, if there is one. Whatever was open then extends to the last token. */
  readonly tokens: readonly Token[];
  readonly error: HclError | null;
}

const CLOSERS: Readonly<Record<string, string>> = { '(': ')', '[': ']', '{': '}' };
const NAME = /[\p{ID_Start}_][\p{ID_Continue}-]*/uy;
const NUMBER = /\d+(?:\.\d+)?(?:[eE][+-]?\d+)?/y;
const SYMBOL = /[=!<>]=|=>|[^]/y;
const INVISIBLE = /[\p{Z}\p{Cc}\p{Cf}]/uy;
const COMMENT = /(?:#|\/\/)[^\n]*/y;
const HEREDOC = /<<-?([\p{ID_Start}_][\p{ID_Continue}-]*)\n/uy;
const IN_QUOTES = /\\[^\n]|\$\$\{|%%\{|[$%]\{|["\n]/g;
const IN_HEREDOC = /\$\$\{|%%\{|[$%]\{|\n/g;

/** Splits HCL into tokens. It knows comments, strings, heredocs and brackets; the grammar is left to Nomad. */
export function scan(source: string): Scan {
  const scanner = new Scanner(source);
  try {
    scanner.readUntil(null);
    return { source, tokens: scanner.tokens, error: null };
  } catch (error) {
    if (!(error instanceof HclError)) throw error;
    for (const token of scanner.unclosed) token.last = scanner.tokens.length - 1;
    return { source, tokens: scanner.tokens, error };
  }
}

class Scanner {
  readonly tokens: Token[] = [];
  readonly unclosed: Token[] = [];
  private at = 0;

  constructor(private readonly source: string) {}

  /** Stops in front of `closer`, or at the end of the text. */
  readUntil(closer: string | null): void {
    for (let char; (char = this.source[this.at]) !== undefined && char !== closer;) {
      const comment = (char === '#' || char === '/') && this.match(COMMENT);
      if (char === ' ' || char === '\t' || char === '\r') this.at++;
      else if (comment) this.at += comment[0].length;
      else if (char === '\n') this.push('newline', char);
      else if (char === '"') this.readString(1, null);
      else if (char === '=' && this.source[this.at + 1] === ' ') this.push('symbol', char);
      else if (char in CLOSERS) this.readBrackets(char);
      else if (')]}'.includes(char)) throw new HclError(this.at, `this ${char} closes nothing`);
      else if (this.source.startsWith('/*', this.at)) this.skipComment();
      else this.readWord();
    }
  }

  private readWord(): void {
    let found;
    if ((found = this.match(NAME))) this.push('name', found[0]);
    else if ((found = this.match(NUMBER))) this.push('number', found[0]);
    else if ((found = this.match(HEREDOC))) this.readString(found[0].length - 1, found[1] ?? '');
    else if (this.source.startsWith('<<<<<<<', this.at)) {
      throw new HclError(this.at, 'this marks a merge conflict that has not been resolved');
    } else if (this.source.startsWith('<<', this.at)) {
      throw new HclError(this.at, 'a heredoc starts with <<NAME and nothing after it on the line, not even a space');
    } else if ((found = this.match(INVISIBLE))) {
      const code = found[0].codePointAt(0)?.toString(16).toUpperCase().padStart(4, '0');
      throw new HclError(this.at, `an invisible character (U+${code}) is here, where HCL takes only plain spaces`);
    } else this.push('symbol', this.match(SYMBOL)?.[0] ?? '');
  }

  private skipComment(): void {
    const end = this.source.indexOf('*/', this.at + 2);
    if (end < 0) throw new HclError(this.at, 'this comment is never closed');
    this.at = end + 2;
  }

  private readBrackets(opener: string): void {
    const closer = CLOSERS[opener.slice(-1)] ?? '';
    const token = this.open(opener);
    this.readUntil(closer);
    if (this.at >= this.source.length) throw new HclError(token.start, `this ${opener} is never closed`);
    this.close(closer);
  }

  /** A heredoc is entered at the line break after its marker. */
  private readString(openerLength: number, marker: string | null): void {
    const index = this.tokens.length;
    const token = this.open('"');
    this.at = token.start + openerLength;
    const pattern = marker === null ? IN_QUOTES : IN_HEREDOC;
    for (let ended = false; !ended;) {
      const found = this.match(pattern);
      if (!found || (marker === null && found[0] === '\n')) {
        throw new HclError(token.start, `this ${marker === null ? 'string' : 'heredoc'} is never closed`);
      }
      this.at = found.index;
      if (found[0] === '${' || found[0] === '%{') {
        this.readBrackets(found[0]);
        continue;
      }
      this.at += found[0].length;
      ended = found[0] === '"' || (found[0] === '\n' && this.takeLine(marker));
    }
    if (this.tokens.length === index + 1) {
      this.unclosed.pop();
      this.tokens[index] = { kind: 'text', text: token.text, start: token.start, end: this.at, last: index };
    } else {
      this.at--;
      this.close('"');
    }
  }

  private takeLine(expected: string | null): boolean {
    const lineBreak = this.source.indexOf('\n', this.at);
    const end = lineBreak < 0 ? this.source.length : lineBreak;
    if (this.source.slice(this.at, end).trim() !== expected) return false;
    this.at = end;
    return true;
  }

  private open(text: string): Token {
    if (this.unclosed.length >= LIMITS.nesting) {
      throw new HclError(this.at, `nested deeper than the limit of ${LIMITS.nesting} levels`);
    }
    const token = this.push('open', text);
    this.unclosed.push(token);
    return token;
  }

  private close(text: string): void {
    const { last } = this.push('close', text);
    const opener = this.unclosed.pop();
    if (opener) opener.last = last;
  }

  private push(kind: Token['kind'], text: string): Token {
    if (this.tokens.length >= LIMITS.tokens) {
      throw new HclError(this.at, `more than the limit of ${counted(LIMITS.tokens, 'tokens')}`);
    }
    const token = { kind, text, start: this.at, end: this.at + text.length, last: this.tokens.length };
    this.tokens.push(token);
    this.at = token.end;
    return token;
  }

  private match(pattern: RegExp): RegExpExecArray | null {
    pattern.lastIndex = this.at;
    return pattern.exec(this.source);
  }
}
