/** Knows a secret by its name and its value together, for where a false alarm hides the cause of an incident. */
import type { Span } from './escapes.js';
import { ASSIGNMENT, scrubShapes } from './secret-shapes.js';
import { looksSecret, MASK, redact, type Redacted } from './secrets.js';

/** A setting that is about a secret, as `TOKEN_TTL` and `passwordFile` are. */
const ABOUT_SECRET =
  /(?:url|uri|addr|address|endpoint|host|port|file|path|dir|name|prefix|header|ttl|timeout|length|size|mode|method|type|provider|enabled|disabled|required)s?$/i;
/** Any other name, such as `PARTITION_KEY` or `auth`, marks a secret only if its value is a code. */
const SURE_NAME = /secret|pass|pwd?|token|credential|dsn|pin|otp|masterauth|(?:api|access|private)[_-]?key/i;
const PASSWORD = /pass|pw|pin|otp/i;
/** A switch, a path, or what the node fills in. */
const NO_SECRET = /^(?:[Tt]rue|[Ff]alse|null|none|on|off|yes|no|\d{0,3}|[a-z.]*\/[a-z\d_./-]+)$|^(?:\{\{|\$\{|\/\/)/;
/** No word of a sentence is like this. */
const CODE = /^\S{20}|^(?=\S*\d)\S{10}/;
const VALUE = /^(?:"(?:[^"\\]|\\.)*"|'[^']*'|\S*)/;
/** It bounds the work. A longer value takes the rest of its line. */
const LONGEST_VALUE = 2000;

export function isLikelySecret(name: string, value: string): boolean {
  if (/webhook/i.test(name) && /^https?:\S*\/[\w-]{16}/.test(value)) return true;
  if (!looksSecret(name) || ABOUT_SECRET.test(name) || NO_SECRET.test(value)) return false;
  return CODE.test(value) || (/^\d+$/.test(value) ? PASSWORD : SURE_NAME).test(name);
}

/** As `scrub`, but it keeps the rest of the line, and lets `invalid token: expired` pass. */
export function withoutLikelySecrets(line: string): Redacted {
  const text = scrubShapes(line);
  const spans = [...(looksSecret(text) ? text.matchAll(ASSIGNMENT) : [])].flatMap((match): Span[] => {
    const name = match[1] ?? match[3] ?? '';
    if (!looksSecret(name)) return [];
    const start = match.index + match[0].length;
    const written = VALUE.exec(text.slice(start, start + LONGEST_VALUE))?.[0] ?? '';
    const value = written.replace(/^["']|["',;}]+$/g, '');
    if (!isLikelySecret(name, value)) return [];
    const isProse = /^:\s/.test(match[2] ?? '') && !/^["']/.test(written);
    if (written.length === LONGEST_VALUE || (isProse && PASSWORD.test(name))) return [[start, text.length]];
    const isLast = text.slice(start + written.length).trim() === '' && name.toLowerCase() !== 'token';
    return !isProse || isLast || CODE.test(value) ? [[start, start + written.length]] : [];
  });
  return redact(text, [], spans);
}

/** What stands before the first secret, as in `password: (masked)`. Undefined if there is none. */
export function firstLikelySecret(line: string): string | undefined {
  const masked = withoutLikelySecrets(line);
  return masked === line ? undefined : `${masked.slice(0, masked.indexOf(MASK)).slice(-40).trimStart()}${MASK}`;
}
