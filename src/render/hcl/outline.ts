import { attribute, blocks, type Item, readBody, sourceOf } from './body.js';
import { literalOf } from './literal.js';
import { type Scan, scan as scanText, type Span } from './scan.js';

export interface Declaration {
  readonly name: string;
  readonly offset: number;
  /** How the `nomad` CLI reads `-var` for it: strings and numbers as they stand, other types as an expression. */
  readonly type: 'string' | 'number' | 'untyped' | 'expression';
  readonly default: Span | undefined;
  /** The inside of its `variable` block; undefined for an entry of a `variables` block. */
  readonly body: Span | undefined;
}

export interface Call {
  readonly name: string;
  readonly offset: number;
  readonly args: Span;
}

/** What can be told of a job file without evaluating it. */
export interface Outline {
  readonly scan: Scan;
  readonly job: Item | undefined;
  /** The attributes and blocks of the job. */
  readonly jobItems: readonly Item[];
  readonly variables: readonly Declaration[];
  readonly locals: readonly Item[];
  /** In the order of the text. */
  readonly calls: readonly Call[];
  refersTo(variable: string): boolean;
}

export function outline(source: string): Outline {
  const scan = scanText(source);
  const { items } = readBody(scan);
  const job = blocks(items, 'job')[0];
  const { tokens } = scan;
  const calls: Call[] = [];
  const referenced = new Set<string>();
  tokens.forEach((token, index) => {
    if (token.kind !== 'name' || tokens[index - 1]?.text === '.') return;
    const next = tokens[index + 1];
    if (next?.text === '(') {
      calls.push({ name: token.text, offset: token.start, args: { from: index + 2, to: next.last } });
    } else if (token.text === 'var' && next?.text !== '=') {
      referenced.add(next?.text === '.' ? (tokens[index + 2]?.text ?? '') : '*');
    }
  });
  return {
    scan,
    job,
    jobItems: job ? readBody(scan, job.span).items : [],
    variables: declarations(scan, items),
    locals: blocks(items, 'locals').flatMap(({ span }) => readBody(scan, span).items),
    calls,
    refersTo: (name) => referenced.has(name) || referenced.has('*'),
  };
}

function declarations(scan: Scan, items: readonly Item[]): Declaration[] {
  const single = blocks(items, 'variable').map(({ labels, offset, span }): Declaration => {
    const inside = readBody(scan, span).items;
    const [type, fallback] = [attribute(inside, 'type')?.span, attribute(inside, 'default')?.span];
    return { name: labels[0] ?? '', offset, type: typeOf(scan, type, fallback), default: fallback, body: span };
  });
  const grouped = blocks(items, 'variables')
    .flatMap((block) => readBody(scan, block.span).items)
    .map(({ name, offset, span }): Declaration => {
      return { name, offset, type: typeOf(scan, undefined, span), default: span, body: undefined };
    });
  return [...single, ...grouped];
}

/** Without a `type`, a variable has the type of its default. */
function typeOf(scan: Scan, type: Span | undefined, fallback: Span | undefined): Declaration['type'] {
  if (type) {
    const name = sourceOf(scan, type);
    return name === 'string' || name === 'number' ? name : 'expression';
  }
  if (!fallback) return 'untyped';
  const first = scan.tokens[fallback.from]?.text ?? '';
  if (first === '"') return 'string';
  return /^[-\d(]/.test(first) ? 'number' : 'expression';
}

/** The job's attribute `name`, if it is written as a plain string. */
export function plainAttribute({ scan, jobItems }: Outline, name: string): string | undefined {
  const item = attribute(jobItems, name);
  const value = item && literalOf(scan, item.span);
  return typeof value === 'string' && value !== '' ? value : undefined;
}
