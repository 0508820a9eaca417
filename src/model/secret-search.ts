/** Finds known values in a text, however Nomad, Go or a template commonly respells them. */
import { type Finder, fold, inEachView, merged, type Span, withoutEscapes } from './escapes.js';

/** Shorter values ("1", "on") turn up in any sentence, and blanking them would hide nothing. */
const SHORTEST_SECRET = 4;
/** A shorter piece of base64 or hex could be part of any word or id. */
const SHORTEST_ENCODED = 6;
const MOST_SCANNED = 500;
/** As long as a Variable can be. */
const LONGEST_WRAPPED = 64 * 1024;

/** One text after another is searched for the same list. */
const finderByList = new WeakMap<readonly string[], Finder>();

/** Where `text` holds one of `secrets`. The spans are in order, and do not overlap. */
export function findSecrets(text: string, secrets: readonly string[]): Span[] {
  if (secrets.length === 0) return [];
  const find = finderByList.get(secrets) ?? finderOf(secrets);
  finderByList.set(secrets, find);
  return merged(find(text));
}

export function finderOf(secrets: readonly string[]): Finder {
  const search = searchFor([...new Set(secrets.flatMap(spellingsOf))]);
  return (text) => inEachView(text, (view) => search(fold(view)));
}

/** A large file has thousands of parts. They are looked up by how they start, so that a line costs no more for that. */
function searchFor(wanted: readonly string[]): Finder {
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
  if (secret.includes('%')) return [withoutEscapes(secret)];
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
