import { textOf } from './literal.js';
import { HclError, type Scan, type Span } from './scan.js';

export interface Item {
  readonly kind: 'attribute' | 'block';
  readonly name: string;
  readonly labels: readonly string[];
  readonly offset: number;
  /** An attribute's expression, or what is between a block's braces. */
  readonly span: Span;
}

export interface Body {
  /** Up to the error, if there is one. */
  readonly items: readonly Item[];
  readonly error: HclError | null;
}

/** The attributes and blocks of a file, or of the block whose span is given. */
export function readBody(scan: Scan, span: Span = { from: 0, to: scan.tokens.length }): Body {
  const items: Item[] = [];
  for (let index = span.from; index < span.to; index++) {
    const token = scan.tokens[index];
    if (!token || token.kind === 'newline') continue;
    const item = readItem(scan, index, span.to);
    if (!item) return { items, error: noItemAt(scan, token.start) };
    items.push(item);
    index = item.span.to;
  }
  return { items, error: scan.error };
}

function noItemAt({ source }: Scan, offset: number): HclError {
  const curly = /^[^\n"#]*?(?=[\u2018\u2019\u201c-\u201e])/.exec(source.slice(offset, offset + 500));
  return curly
    ? new HclError(offset + curly[0].length, 'this is a curly quote, where HCL takes only a straight one (")')
    : new HclError(offset, 'expected `name = value` or a block');
}

function readItem(scan: Scan, index: number, limit: number): Item | undefined {
  const { tokens } = scan;
  const first = tokens[index];
  if (first?.kind !== 'name') return undefined;
  const { text: name, start: offset } = first;
  let next = index + 1;
  if (tokens[next]?.text === '=') {
    const from = ++next;
    for (let token; next < limit && (token = tokens[next]) && token.kind !== 'newline';) next = token.last + 1;
    return next > from ? { name, offset, kind: 'attribute', labels: [], span: { from, to: next } } : undefined;
  }
  const labels: string[] = [];
  for (let token; (token = tokens[next]) && next < limit; next = token.last + 1) {
    if (token.text === '{') return { name, offset, kind: 'block', labels, span: { from: next + 1, to: token.last } };
    if (token.kind !== 'name' && token.text !== '"') break;
    labels.push(token.kind === 'name' ? token.text : token.kind === 'text' ? textOf(scan.source, token) : '');
  }
  return undefined;
}

export function attribute(items: readonly Item[], name: string): Item | undefined {
  return items.find((item) => item.kind === 'attribute' && item.name === name);
}

export function blocks(items: readonly Item[], name: string): Item[] {
  return items.filter((item) => item.kind === 'block' && item.name === name);
}

/** Where a span starts and ends in the text. */
export function extent({ tokens }: Scan, { from, to }: Span): { start: number; end: number } {
  return { start: tokens[from]?.start ?? 0, end: tokens[to - 1]?.end ?? 0 };
}

export function sourceOf(scan: Scan, span: Span): string {
  const { start, end } = extent(scan, span);
  return scan.source.slice(start, end);
}
