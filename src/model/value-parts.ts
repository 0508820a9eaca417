/** A job often takes only a part of a value from outside Git: a field of its JSON, or the password in its URL. */
import { textsIn } from './public-text.js';
import { looksSecret } from './secrets.js';

/** A shorter part of a line is more likely a word than a secret. */
const SHORTEST_PART = 8;
/** Each part is searched for in every text that is shown. */
const LONGEST_TAKEN_APART = 64 * 1024;

/** What `split` is commonly given. */
export const SEPARATORS = /[\s"',;:@|&=[\]{}()]+/;

/** In a path or in markup, a word of ordinary length is no secret. */
const TOKEN = /\d|.{16}/;
const SETTING = /(?<![\w.-])([\w.-]{1,80})(?=["']?(?: {0,40}[=:] {0,40}| value=)["'{]?([^\s;&,"'}]{1,500}))/g;
const ELEMENT = /<([\w:.-]{1,80})(?: [^<>]{0,500})?>(?:<!\[CDATA\[)?([^<>]{1,4096}?)(?=<|\]\]>)/g;
const QUOTED = /(?<![\w.-])([\w.-]{1,80}) {0,40}[=:] {0,40}['"{]([^\n]{1,200}?)['"}](?=[\s;,]|$)/g;
const NETRC = /\slogin\s+\S{1,200}\s+(password)\s+(\S+)/g;

/** The value, and what a job could take from it. */
export function withParts(value: string): string[] {
  if (value.length > LONGEST_TAKEN_APART) return [value];
  const fields = fieldsIn(value);
  if (fields.length > 0) return [value, ...fields.flatMap(withParts)];
  const pieces = value.replace(/^[a-z+]{1,20}:\/\//, '').split(SEPARATORS);
  const lines = value.trim().includes('\n') ? valuesIn(value) : [];
  const tokens = pieces.flatMap((piece) => piece.split(/[/?#<>]/)).filter((one) => TOKEN.test(one));
  const long = [...pieces, ...tokens].filter(({ length }) => length >= SHORTEST_PART);
  // With "password" masked, nothing would mark the value of another one as a secret.
  const names = new Set([...value.matchAll(SETTING)].map(([, name = '']) => name));
  const isName = (part: string): boolean => names.has(part) && /^[a-z_.-]+$/i.test(part) && looksSecret(part);
  return [...new Set([value, ...[...lines, ...long].filter((part) => !isName(part)), ...passwordsIn(value)])];
}

/** What its place marks as a secret, however short it is and whatever signs it has. */
function passwordsIn(value: string): string[] {
  const words = value.replace(/(?<![a-z+])[a-z+]{1,20}:\/\//g, ' ').split(/[\s"']+/);
  const named = [SETTING, QUOTED, ELEMENT, NETRC].flatMap((pattern) => [...value.matchAll(pattern)]);
  return [
    ...words.flatMap((word) => /^[^:@]*:(.+)@/.exec(word)?.[1] ?? []),
    // Oracle's addresses have a slash there.
    ...words.flatMap((word) => /^[^/@]*\/([^/@]+)@(?!sha\d)/.exec(word)?.[1] ?? []),
    ...named.flatMap(([, name = '', text = '']) => (looksSecret(name) && text.trim()) || []),
  ];
}

/** The values in an object or a list in JSON, be it wrapped in base64. */
function fieldsIn(value: string): string[] {
  const text = /^(ey|ew|W[3wy])[\w+/=-]+\s*$/.test(value) ? Buffer.from(value, 'base64').toString() : value;
  if (!/^\s*[{[]/.test(text)) return [];
  const fields: string[] = [];
  try {
    JSON.parse(text, (_, field: unknown) => {
      if (typeof field !== 'object') fields.push(...textsIn(field));
      return field;
    });
  } catch {
    return [];
  }
  return fields.filter(Boolean);
}

/** What a job could take from a file of any format: all of it, a line, or what a line assigns, lists or quotes. */
export function valuesIn(text: string): string[] {
  const parts = text.split('\n').flatMap((line) => {
    const value = line.replace(/^\s*(?:export |- )?(?:["']?[\w.-]{1,200}["']?\s{0,40}[=:])?/, '').trim();
    const quoted = [...value.matchAll(/"((?:[^"\\]|\\.){0,4096})"|'([^']*)'/g)].map(([, a, b]) => a ?? b ?? '');
    const words = value.split(/[\s"',[\]{}]+/).filter(({ length }) => length >= SHORTEST_PART);
    return [line.trim(), value, ...quoted, ...quoted.map((one) => one.replace(/\\(.)/g, '$1')), ...words];
  });
  return [...new Set([text, ...parts, ...parts.flatMap(fieldsIn)])].filter(
    (part) => /[\p{L}\p{N}]/u.test(part) && !/^(true|false)$/.test(part),
  );
}
