/** `key` is the same for two pieces only if they mean the same. */
export type Piece =
  | { readonly kind: 'unit'; readonly code: number }
  | { readonly kind: 'one' | 'many'; readonly key: string; readonly of: UnitSet }
  | { readonly kind: 'choice'; readonly key: string; readonly options: readonly (readonly Piece[])[] };

/** A set of UTF-16 units. */
export interface UnitSet {
  /** Pairs of letters: `azAZ` is every ASCII letter. */
  readonly ranges: string;
  readonly negated: boolean;
}

export interface Dialect {
  /** The signs that negate a class when they come first in it. */
  readonly negators: string;
}

const IN_NAME: UnitSet = { ranges: '//', negated: true };
const SLASH = unit('/');
const ONE: Piece = { kind: 'one', key: '?', of: IN_NAME };
const STAR: Piece = { kind: 'many', key: '*', of: IN_NAME };
const ANYTHING: Piece = { kind: 'many', key: '**', of: { ranges: '', negated: true } };
const ANYTHING_BELOW: Piece = { kind: 'choice', key: '/**', options: [[], [SLASH, ANYTHING]] };
export const ANY_FOLDERS: Piece = { kind: 'choice', key: '**/', options: [[], [ANYTHING, SLASH]] };

const NAMED_CLASSES = new Map(
  Object.entries({
    alnum: 'azAZ09',
    alpha: 'azAZ',
    ascii: '\x00\x7f',
    blank: '  \t\t',
    cntrl: '\x00\x1f\x7f\x7f',
    digit: '09',
    graph: '!~',
    lower: 'az',
    print: ' ~',
    punct: '!/:@[`{~',
    space: '  \t\r',
    upper: 'AZ',
    word: 'azAZ09__',
    xdigit: 'afAF09',
  }),
);

export function isGlob(text: string): boolean {
  return /[*?[{]/.test(text);
}

export function escapeGlob(path: string): string {
  return path.replace(/[*?[\]{}\\]/g, '\\$&');
}

/** The pieces that match exactly `text`. */
function literal(text: string): Piece[] {
  return text.split('').map(unit);
}

function unit(character: string): Piece {
  return { kind: 'unit', code: character.charCodeAt(0) };
}

/** Every text is a glob: a bracket or a brace that is never closed stands for itself. */
export function parseGlob(glob: string, dialect: Dialect): Piece[] {
  const tokens = tokenize(glob, dialect);
  /** The pieces so far, of the glob and of each brace that is open. */
  const groups: { start: number; options: Piece[][] }[] = [{ start: 0, options: [[]] }];
  const unclosed = unclosedBraces(tokens);
  for (const [index, { text, at }] of tokens.entries()) {
    const group = groups.at(-1);
    const pieces = group?.options.at(-1) ?? [];
    const isInBraces = groups.length > 1;
    if (text === '{' && !unclosed.has(index)) groups.push({ start: at, options: [[]] });
    else if (text === ',' && isInBraces) group?.options.push([]);
    else if (text === '}' && isInBraces && group) {
      groups.pop();
      const closed = braces(glob.slice(group.start, at + 1), group.options);
      groups
        .at(-1)
        ?.options.at(-1)
        ?.push(...closed);
    } else if (text === '**') pieces.push(isWholeName(glob, at, { isInBraces }) ? ANYTHING : STAR);
    else pieces.push(pieceOf(text, dialect));
  }
  return withOptionalFolders(groups[0]?.options[0] ?? [], { isInBraces: false });
}

interface Token {
  readonly text: string;
  readonly at: number;
}

/** An escape, a run of stars, a class, or one unit. */
function tokenize(glob: string, { negators }: Dialect): Token[] {
  const tokens: Token[] = [];
  let hasClasses = true;
  for (let at = 0, end = 1; at < glob.length; at = end++) {
    if (glob[at] === '\\') end++;
    else if (glob[at] === '*') while (glob[end] === '*') end++;
    else if (glob[at] === '[' && hasClasses) {
      const close = endOfClass(glob, at + (negators.includes(glob.charAt(at + 1)) ? 2 : 1));
      if (close === undefined) hasClasses = false;
      else end = close + 1;
    }
    tokens.push({ text: glob.slice(at, end), at });
  }
  return tokens;
}

/** A closing bracket that comes first is a member. */
function endOfClass(glob: string, first: number): number | undefined {
  for (let at = first; at < glob.length; at++) {
    if (glob[at] === ']' && at > first) return at;
    if (glob[at] === '\\') at++;
    else if (glob[at] === '[') at += (/^\[:[a-z]+:\]/.exec(glob.slice(at, at + 10))?.[0].length ?? 1) - 1;
  }
  return undefined;
}

function unclosedBraces(tokens: readonly Token[]): Set<number> {
  const open: number[] = [];
  tokens.forEach(({ text }, index) => (text === '{' ? open.push(index) : text === '}' && open.pop()));
  return new Set(open);
}

/** Two stars reach across slashes only where nothing but a slash or a brace is beside them. */
function isWholeName(glob: string, at: number, { isInBraces }: { isInBraces: boolean }): boolean {
  const [before, after] = [glob[at - 1] ?? '/', glob[at + 2] ?? '/'];
  return (isInBraces ? '/{,}' : '/').includes(before) && (isInBraces ? '/{,}' : '/{').includes(after);
}

function pieceOf(text: string, dialect: Dialect): Piece {
  if (text.startsWith('*')) return STAR;
  if (text === '?') return ONE;
  if (text.length > 1 && text.startsWith('[')) return classOf(text, dialect);
  return unit(text.slice(-1));
}

function classOf(text: string, { negators }: Dialect): Piece {
  const negated = negators.includes(text.charAt(1));
  const members = text.slice(negated ? 2 : 1, -1);
  const piece: Piece = { kind: 'one', key: text, of: { ranges: rangesOf(members) + (negated ? '//' : ''), negated } };
  // A folder such as `[id]` is found by its own name too.
  return negated || /[-*+?.^${}(|)[\]\\]/.test(members)
    ? piece
    : { kind: 'choice', key: `${text}|`, options: [[piece], literal(text)] };
}

function rangesOf(members: string): string {
  return members.replace(
    /\[:([a-z]+):\]|\\?([^])(?:-\\?([^]))?/g,
    (_, name?: string, from: string = '', to: string = from) => (name ? (NAMED_CLASSES.get(name) ?? '') : from + to),
  );
}

/** `{a,b}` is a choice and `{1..3}` is `[1-3]`. Other braces stand for themselves. */
function braces(text: string, options: readonly Piece[][]): Piece[] {
  const choices = options.map((option) => withOptionalFolders(option, { isInBraces: true }));
  if (choices.length > 1) return [{ kind: 'choice', key: text, options: choices }];
  const bounds = /^\{(\w+)\.\.(\w+)\}$/.exec(text)?.slice(1).sort();
  if (bounds) return [{ kind: 'one', key: text, of: { ranges: rangesOf(bounds.join('-')), negated: false } }];
  return [unit('{'), ...options.flat(), unit('}')];
}

function isSlash(piece: Piece | undefined): boolean {
  return piece?.kind === 'unit' && piece.code === '/'.charCodeAt(0);
}

/** Two stars between slashes may stand for no folder at all. At the end they take in their folder, if it is named. */
function withOptionalFolders(pieces: readonly Piece[], { isInBraces }: { isInBraces: boolean }): Piece[] {
  const result: Piece[] = [];
  for (let index = 0, piece; (piece = pieces[index]); index++) {
    const isLast = index === pieces.length - 1 && !isInBraces;
    if (piece !== ANYTHING || (isInBraces && index === 0)) result.push(piece);
    else if (isSlash(pieces[index + 1])) {
      if (result.at(-1) !== ANY_FOLDERS) result.push(ANY_FOLDERS);
      index++;
    } else {
      if (isLast && result.at(-1) === ANY_FOLDERS) result.pop();
      if (isLast && isSlash(result.at(-1)) && result.at(-2) !== STAR) result.splice(-1, 1, ANYTHING_BELOW);
      else result.push(piece);
    }
  }
  return result;
}
