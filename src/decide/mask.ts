import type { Change } from '../model/report.js';
import { looksSecret, MASK, redact } from '../model/secrets.js';
import type { RawChange } from './changes-words.js';

export interface Masking {
  /** The values that this render took from outside Git. */
  readonly secrets: readonly string[];
  isInGit(value: string): boolean;
  /** The previous render took values from outside Git, so the live job may hold secrets that nobody knows any more. */
  readonly hadSecrets: boolean;
  readonly showSecrets: boolean;
}

/** A short number, a boolean or a duration. A longer number could be a PIN or an account. */
const PLAIN = /^(-?\d{1,6}|true|false|(\d{1,6}(h|m|s|ms|ns)){1,5})$/;

/** `name = value`, `name: value` or `--name value`, as in a configuration file or a command line. */
const ASSIGNMENT = /(?<![\w.-])(?:([\w.-]{1,80})(["']?[ \t]{0,40}[=:][ \t]{0,40})|(-[\w-]{1,80})([ \t]{1,40})(?!-))/g;

/** The changes as they may be shown, to anyone who can read a log or a pull request. */
export function maskChanges(changes: readonly RawChange[], masking: Masking): Change[] {
  return changes.map((change) => {
    const { path, kind } = change;
    if (masking.showSecrets) return { path, kind, old: change.old, new: change.new };
    const hideNew = change.new !== null && hidesNew(change, change.new, masking);
    const hideOld = change.old !== null && (hideNew || hidesOld(change, change.old, masking));
    return {
      path: redact(path, masking.secrets),
      kind,
      old: hideOld ? MASK : scrub(change.old),
      new: hideNew ? MASK : scrub(change.new),
    };
  });
}

/** True if part of the text looks like a secret: `password = x`, a private key, a URL with a password. */
export function holdsSecret(text: string): boolean {
  return scrub(text) !== text;
}

function hidesNew(change: RawChange, value: string, masking: Masking): boolean {
  return isSecret(change, value, masking) || (masking.secrets.length > 0 && !isHarmless(value, masking));
}

function hidesOld(change: RawChange, value: string, masking: Masking): boolean {
  if (change.confidential || isSecret(change, value, masking)) return true;
  return (masking.hadSecrets || masking.secrets.length > 0) && !isHarmless(value, masking);
}

function isSecret({ keys }: RawChange, value: string, { secrets }: Masking): boolean {
  if (value === '') return false;
  return keys.some(looksSecret) || secrets.includes(value) || redact(value, secrets) !== redact(value, []);
}

/** Anything else may have been derived from a secret: encoded, cut short, or in upper case. */
function isHarmless(value: string, masking: Masking): boolean {
  return value === '' || PLAIN.test(value) || masking.isInGit(value);
}

/** Masks the secret-looking parts of a value that is otherwise shown. */
export function scrub(value: string | null): string | null {
  if (value === null) return null;
  const withoutKeys = value.replace(/-----BEGIN [A-Z ]{0,30}PRIVATE KEY-----[^]*?(-----END [A-Z ]*-----|$)/g, MASK);
  return redact(withoutKeys.split('\n').map(scrubLine).join('\n'), []);
}

function scrubLine(line: string): string {
  for (const match of line.matchAll(ASSIGNMENT)) {
    const end = match.index + match[0].length;
    // A reference, which Nomad fills in on the client, is no secret. Nor is the port of a host called "auth".
    const isReference = /^(["']?(\{\{|\$\{)|$)/.test(line.slice(end, end + 3));
    const isAddress = match[2] === ':' && /^(\/\/|v?\d)/.test(line.slice(end, end + 2));
    if (!isReference && !isAddress && looksSecret(match[1] ?? match[3] ?? '')) return line.slice(0, end) + MASK;
  }
  return line;
}
