/** Finds known values in a text, however Nomad, Go or a template commonly respells them. */

/** Shorter values ("1", "on") turn up in any sentence, and blanking them would hide nothing. */
const SHORTEST_SECRET = 4;
/** A shorter piece of base64 or hex could be part of any word or id. */
const SHORTEST_ENCODED = 6;
const MOST_SCANNED = 500;
const RUN = 8;
const BASE64 = /[\w+/-]{12,}={0,2}/g;
/** As long as a Variable can be. */
const LONGEST_WRAPPED = 64 * 1024;
/** A URL inside a quoted error is escaped twice. */
const MOST_ESCAPINGS = 2;

const ESCAPE =
  /%[c-f][\da-f](?:%[89ab][\da-f]){1,3}|%[0-7][\da-f]|(?:\\x[\da-f]{2}){1,64}|(?:\\[0-3][0-7]{2}){1,64}|\\u[\da-f]{4}|'\\''|'"'"'|\\[nrt -/:-@[-`{-~]|&#\d{2,3};|&#x[\da-f]{2};|&[a-z]{2,4};/gi;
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

/** A text with some escapes undone. `origin` takes an offset in it to one in the text as it was given. */
interface View {
  readonly text: string;
  origin(offset: number): number;
}

type Search = (folded: string) => Span[];

/** One text after another is searched for the same list. */
const searchByList = new WeakMap<readonly string[], Search>();

/** Where `text` holds one of `secrets`. The spans are in order, and do not overlap. */
export function findSecrets(text: string, secrets: readonly string[]): Span[] {
  if (secrets.length === 0) return [];
  const search = searchByList.get(secrets) ?? searchFor([...new Set(secrets.flatMap(spellingsOf))]);
  searchByList.set(secrets, search);
  return merged(inEachView(text, search));
}

function inEachView(text: string, search: Search): Span[] {
  return viewsOf(text).flatMap((view) =>
    merged(search(fold(view.text))).map(([start, end]): Span => [view.origin(start), view.origin(end)]),
  );
}

/** A large file has thousands of parts. They are looked up by how they start, so that a line costs no more for that. */
function searchFor(wanted: readonly string[]): Search {
  if (wanted.length <= MOST_SCANNED) return (text) => wanted.flatMap((one) => occurrences(text, one));
  const byStart = new Map<string, string[]>();
  for (const one of wanted) {
    const start = one.slice(0, SHORTEST_SECRET);
    if (!byStart.get(start)?.push(one)) byStart.set(start, [one]);
  }
  return (text) => {
    const spans: Span[] = [];
    for (let at = 0; at < text.length; at++) {
      for (const one of byStart.get(text.slice(at, at + SHORTEST_SECRET)) ?? [])
        if (text.startsWith(one, at)) spans.push([at, at + one.length]);
    }
    return spans;
  };
}

function occurrences(text: string, wanted: string): Span[] {
  const spans: Span[] = [];
  for (let at = text.indexOf(wanted); at >= 0; at = text.indexOf(wanted, at + wanted.length))
    spans.push([at, at + wanted.length]);
  return spans;
}

/** The value, without its escapes, and each text that it holds in base64. Some formats escape a sign by doubling it. */
export function plainFormsOf(value: string): string[] {
  const words = [value.replace(/\s/g, ''), ...(value.match(BASE64) ?? [])];
  const inner = words.flatMap((word) => textInBase64(word) ?? asciiInBase64(word));
  const forms = [value, ...inner].flatMap((text) => [
    text,
    text.replace(ESCAPE, meaningOf),
    text.replace(/(['"}])\1/g, '$1'),
  ]);
  return [...new Set(forms)];
}

/** A file in Latin-1 or UTF-16 still has its ASCII characters. */
function asciiInBase64(word: string): string[] {
  const text = /^[\w+/-]{12,}={0,2}$/.test(word)
    ? Buffer.from(word, 'base64').toString('latin1').replaceAll('\0', '')
    : '';
  return text.replace(/[^\s -~]/g, '').length > text.length * 0.8 ? [text] : [];
}

/** Every run of characters in the values that is long enough to be a password. */
export function runsIn(values: readonly string[]): string[] {
  return values
    .map(fold)
    .flatMap((text) => Array.from({ length: text.length - RUN + 1 }, (_, at) => text.slice(at, at + RUN)))
    .filter((run) => /\S.*\S.*\S.*\S/s.test(run));
}

/**
 * Where `text` repeats one of `runs`, also in base64 or hex. That finds a password in a value of any syntax. A run can overlap
 * one of the `secrets`, which could not be found afterwards.
 */
export function findRuns(text: string, runs: ReadonlySet<string>, secrets: readonly string[]): Span[] {
  const search: Search = (folded) => {
    const spans: Span[] = [];
    for (let at = 0; at + RUN <= folded.length; at++)
      if (runs.has(folded.slice(at, at + RUN))) spans.push([at, at + RUN]);
    return spans;
  };
  const encoded = [...text.matchAll(BASE64)]
    .filter(([word]) => search(fold(`${textInBase64(word) ?? ''}\n${Buffer.from(word, 'hex').toString()}`)).length > 0)
    .map(({ index, 0: { length } }): Span => [index, index + length]);
  const spans = [...inEachView(text, search), ...encoded];
  return spans.length === 0 ? [] : merged([...spans, ...findSecrets(text, secrets)]);
}

function spellingsOf(secret: string): string[] {
  const lines = secret.includes('\n') ? secret.split('\n').map((line) => line.trim()) : [];
  const plain = [secret, secret.toUpperCase(), secret.toLowerCase(), ...lines, ...decoded(secret)];
  if (secret.length < SHORTEST_SECRET) return [];
  const bytes = Buffer.from(secret);
  const base64 = [bytes.toString('base64').replace(/=+$/, ''), ...[0, 1, 2].map((shift) => inBase64(bytes, shift))];
  const encoded = [
    bytes.toString('hex'),
    ...base64,
    ...(bytes.length > LONGEST_WRAPPED ? [] : asWrapped(bytes)),
    ...base64.map((one) => one.replace(/\+/g, '-').replace(/\//g, '_')),
  ];
  return [
    ...plain.filter(({ length }) => length >= SHORTEST_SECRET),
    ...encoded.filter(({ length }) => length >= SHORTEST_ENCODED),
  ].map(fold);
}

/** The lines that `base64`, `openssl` and `xxd -p` print, if there are several. */
function asWrapped(bytes: Buffer): string[] {
  const lines = (text: string, width: number): string[] =>
    text.length > width ? (text.match(new RegExp(`.{1,${width}}`, 'g')) ?? []) : [];
  return [...lines(inBase64(bytes, 0), 76), ...lines(inBase64(bytes, 0), 64), ...lines(bytes.toString('hex'), 60)];
}

/** What a task makes of a password from a URL, or of a value in base64. */
function decoded(secret: string): string[] {
  if (secret.includes('%')) return [secret.replace(ESCAPE, meaningOf)];
  return (
    textInBase64(secret)
      ?.split('\n')
      .filter(({ length }) => length >= SHORTEST_ENCODED) ?? []
  );
}

/** Undefined unless the value is the base64 of a readable text. */
export function textInBase64(value: string): string | undefined {
  const text = /^[\w+/-]{8,}={0,2}$/.test(value) ? Buffer.from(value, 'base64').toString() : '';
  return text !== '' && !/(?![\t\n\r])[\p{Cc}\ufffd]/u.test(text) ? text : undefined;
}

/** The characters that `bytes` alone decide, when they start `shift` bytes into a longer text such as `user:password`. */
function inBase64(bytes: Buffer, shift: number): string {
  const whole = Buffer.concat([Buffer.alloc(shift), bytes]);
  return whole.toString('base64').slice(Math.ceil((shift * 4) / 3), Math.floor((whole.length * 4) / 3));
}

/** It keeps every offset. A query spells a space as `+`. */
function fold(text: string): string {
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
  if (/^\\x/i.test(escape)) return Buffer.from(escape.replace(/\\x/gi, ''), 'hex').toString();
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

function merged(spans: Span[]): Span[] {
  const apart: Span[] = [];
  for (const [start, end] of spans.sort((a, b) => a[0] - b[0])) {
    const last = apart.at(-1);
    if (last && start <= last[1]) apart[apart.length - 1] = [last[0], Math.max(last[1], end)];
    else apart.push([start, end]);
  }
  return apart;
}
