/** Searches a text as it stands and with its escapes undone, and says where in the text itself each find is. */

/** A URL inside a quoted error is escaped twice. */
const MOST_ESCAPINGS = 2;

const ESCAPE =
  /%[c-f][\da-f](?:%[89ab][\da-f]){1,3}|%[0-7][\da-f]|(?:\\x[\da-f]{2}){1,64}|(?:\\[0-3][0-7]{2}){1,64}|\\u[\da-f]{4}|'\\''|'"'"'|\\[nrt -/:-@[-`{-~]|&#\d{2,7};|&#x[\da-f]{2,4};|&[a-z]{2,4};/gi;
const NAMED: Readonly<Record<string, string>> = {
  '\\n': '\n',
  '\\r': '\r',
  '\\t': '\t',
  '&amp;': '&',
  '&lt;': '<',
  '&gt;': '>',
  '&quot;': '"',
  // An apostrophe inside a shell's quotes.
  "'\\''": "'",
  [`'"'"'`]: "'",
};

export type Span = readonly [start: number, end: number];

/** Where a text holds something secret. */
export type Finder = (text: string) => Span[];

/** A text with some escapes undone. `origin` takes an offset in it to one in the text as it was given. */
interface View {
  readonly text: string;
  origin(offset: number): number;
}

export function inEachView(text: string, find: Finder): Span[] {
  return viewsOf(text).flatMap((view) =>
    merged(find(view.text)).map(([start, end]): Span => [view.origin(start), view.origin(end)]),
  );
}

export function withoutEscapes(text: string): string {
  return text.replace(ESCAPE, meaningOf);
}

/** It keeps every offset. A query spells a space as `+`. */
export function fold(text: string): string {
  return text.replace(/[A-Z]+/g, (letters) => letters.toLowerCase()).replaceAll('+', ' ');
}

function viewsOf(text: string): View[] {
  let view: View = { text, origin: (offset) => offset };
  const views = [view];
  while (views.length <= MOST_ESCAPINGS && view.text.search(ESCAPE) >= 0) views.push((view = unescaped(view)));
  return views;
}

function unescaped(outer: View): View {
  const ends: Span[] = [];
  let lost = 0;
  const text = outer.text.replace(ESCAPE, (escape: string, at: number) => {
    const meant = meaningOf(escape);
    lost += escape.length - meant.length;
    ends.push([at + escape.length - lost, lost]);
    return meant;
  });
  return { text, origin: (offset) => outer.origin(offset + (ends.findLast(([end]) => end <= offset)?.[1] ?? 0)) };
}

function meaningOf(escape: string): string {
  if (escape.startsWith('%')) return Buffer.from(escape.replaceAll('%', ''), 'hex').toString();
  if (/^\\x/i.test(escape)) {
    const bytes = Buffer.from(escape.replace(/\\x/gi, ''), 'hex');
    // Python escapes the bytes of a `bytes`, and the characters of a `str`.
    return bytes.toString(bytes.toString().includes('\ufffd') ? 'latin1' : 'utf8');
  }
  if (/^\\\d/.test(escape))
    return Buffer.from(
      escape
        .split('\\')
        .slice(1)
        .map((byte) => parseInt(byte, 8)),
    ).toString();
  if (/^\\u/i.test(escape)) return String.fromCharCode(parseInt(escape.slice(2), 16));
  if (/^&#x/i.test(escape)) return String.fromCharCode(parseInt(escape.slice(3), 16));
  if (escape.startsWith('&#')) return String.fromCharCode(parseInt(escape.slice(2), 10));
  return NAMED[escape.toLowerCase()] ?? escape.replace(/^\\/, '');
}

/** In order, with those that touch made one. */
export function merged(spans: Span[]): Span[] {
  const apart: Span[] = [];
  for (const [start, end] of spans.sort((a, b) => a[0] - b[0])) {
    const last = apart.at(-1);
    if (last && start <= last[1]) apart[apart.length - 1] = [last[0], Math.max(last[1], end)];
    else apart.push([start, end]);
  }
  return apart;
}
