import { LIMITS, pastLimit } from './limits.js';
import { TemplateError, type Located } from './syntax.js';

export interface Token extends Located {
  readonly kind:
    'text' | 'open' | 'close' | 'string' | 'character' | 'number' | 'field' | 'variable' | 'word' | 'mark' | 'eof';
  readonly text: string;
  /** True if white space comes before it: `.a.b` is one operand and `.a .b` is two. */
  readonly spaced: boolean;
}

const SPACE = ' \t\r\n';
const OPEN = /\[\[(-[ \t\r\n])?/y;
const CLOSE = /([ \t\r\n]-)?\]\]/y;
const QUOTES: Readonly<Record<string, Token['kind']>> = { '"': 'string', '`': 'string', "'": 'character' };
const PATTERNS: readonly (readonly [Token['kind'], RegExp])[] = [
  ['number', /[+-]?\.?\d(?:[eEpP][+-]|[\w.]){0,400}/y],
  ['field', /\.[\p{L}\p{Nd}_]*/uy],
  ['variable', /\$[\p{L}\p{Nd}_]*/uy],
  ['word', /[\p{L}_][\p{L}\p{Nd}_]*/uy],
  ['mark', /:=|[=|(),]/y],
];
const AFTER_NAME = /[ \t\r\n.,|:()]|\]\]|$/y;
const LITERAL_BRACKETS = 'For two brackets that are not an action, as in a shell test, write [[ "[[" ]].';

/** The tokens of a template. Comments and trimmed white space are left out. */
export function tokenize(source: string): Token[] {
  const tokens: Token[] = [];
  let at = 0;
  while (at < source.length) {
    const open = source.indexOf('[[', at);
    const opener = open < 0 ? '' : matchAt(OPEN, source, open);
    let end = open < 0 ? source.length : open;
    while (opener.length > 2 && end > at && SPACE.includes(source.charAt(end - 1))) end--;
    if (end > at) tokens.push({ kind: 'text', text: source.slice(at, end), at, spaced: false });
    if (open < 0) break;
    if (tokens.length > LIMITS.tokens) throw tooManyTokens(open);
    const inside = open + opener.length;
    const close = source.startsWith('/*', inside)
      ? skipComment(source, inside)
      : scanAction(source, open, inside, tokens);
    const closer = matchAt(CLOSE, source, close);
    at = close + closer.length;
    while (closer.length > 2 && at < source.length && SPACE.includes(source.charAt(at))) at++;
  }
  tokens.push({ kind: 'eof', text: '', at: source.length, spaced: false });
  return tokens;
}

function tooManyTokens(at: number): TemplateError {
  return new TemplateError(at, pastLimit('the number of tokens', LIMITS.tokens).message);
}

function matchAt(pattern: RegExp, source: string, at: number): string {
  pattern.lastIndex = at;
  return pattern.exec(source)?.[0] ?? '';
}

/** Returns where the closing delimiter starts, as scanAction does. */
function skipComment(source: string, start: number): number {
  const end = source.indexOf('*/', start + 2);
  if (end < 0) throw new TemplateError(start, 'this comment is never closed');
  if (!matchAt(CLOSE, source, end + 2)) throw new TemplateError(end, 'a comment must end with "*/]]" or "*/ -]]"');
  return end + 2;
}

function scanAction(source: string, open: number, inside: number, tokens: Token[]): number {
  tokens.push({ kind: 'open', text: '[[', at: open, spaced: false });
  let at = inside;
  let spaced = false;
  while (!matchAt(CLOSE, source, at)) {
    if (at >= source.length) throw new TemplateError(open, 'this "[[" is never closed', LITERAL_BRACKETS);
    if (SPACE.includes(source.charAt(at))) {
      spaced = true;
      at++;
      continue;
    }
    const [kind, text] = scanToken(source, at);
    if (tokens.push({ kind, text, at, spaced }) > LIMITS.tokens) throw tooManyTokens(at);
    at += text.length;
    spaced = false;
  }
  tokens.push({ kind: 'close', text: ']]', at, spaced });
  return at;
}

function scanToken(source: string, at: number): [Token['kind'], string] {
  const quoted = QUOTES[source.charAt(at)];
  if (quoted) return [quoted, source.slice(at, closingQuote(source, at) + 1)];
  for (const [kind, pattern] of PATTERNS) {
    const text = matchAt(pattern, source, at);
    if (!text) continue;
    AFTER_NAME.lastIndex = at + text.length;
    if (kind === 'number' || kind === 'mark' || AFTER_NAME.test(source)) return [kind, text];
    const hint =
      kind === 'field' ? 'Reach a key with other characters through index: [[ index . "my-key" ]].' : undefined;
    throw unexpectedCharacter(source, at + text.length, hint);
  }
  throw unexpectedCharacter(source, at, LITERAL_BRACKETS);
}

function unexpectedCharacter(source: string, at: number, hint?: string): TemplateError {
  const character = String.fromCodePoint(source.codePointAt(at) ?? 0);
  return new TemplateError(at, `unexpected ${JSON.stringify(character)} in an action`, hint);
}

function closingQuote(source: string, start: number): number {
  const quote = source[start];
  for (let at = start + 1; at < source.length; at++) {
    if (source[at] === quote) return at;
    if (quote === '`') continue;
    if (source[at] === '\\') at++;
    if (source[at] === '\n') break;
  }
  throw new TemplateError(start, 'this quote is never closed');
}
