/** The one way from the text of a job, or of Nomad, to text that may leave the process. */
import { merged, type Span } from './escapes.js';
import { findSecrets } from './secret-search.js';
import { oneLine, truncate } from './text.js';

declare const redacted: unique symbol;

/** Text that has been through `redact`. Changes, reasons and problems demand it, and only this file can make it. */
export type Redacted = string & { readonly [redacted]: true };

export const MASK = '(masked)';

/** In place of the secrets, under `--show-secrets`. */
export const SHOW_SECRETS = Symbol('--show-secrets');

export function looksSecret(key: string): boolean {
  return /secret|passw|passphrase|requirepass|masterauth|token|credential|private|api_?-?key|access_?-?key|(^|[^a-z])(key|pass|pwd?|auth|dsn|pin|otp)($|[^a-z])/i.test(
    key,
  );
}

/** `text` without the given values in any usual encoding, and without the password of any URL in it. `spans` go too. */
export function redact(
  text: string,
  secrets: readonly string[] | typeof SHOW_SECRETS,
  spans: readonly Span[] = [],
): Redacted {
  if (secrets === SHOW_SECRETS) return text as Redacted;
  let [kept, from] = ['', 0];
  for (const [start, end] of merged([...findSecrets(text, secrets), ...spans]))
    [kept, from] = [kept + text.slice(from, start) + MASK, end];
  return (kept + text.slice(from)).replace(/(:\/\/[^\s/:@]{0,200}:)[^\s/@]{1,500}@/g, `$1${MASK}@`) as Redacted;
}

/** One line of at most `limit` characters. Cutting first could leave half of a secret, which `redact` would not know. */
export function shortened(text: Redacted, limit: number): Redacted {
  return truncate(oneLine(text), limit) as Redacted;
}
