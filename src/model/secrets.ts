export const MASK = '(masked)';

/** Shorter values ("1", "on") turn up in any sentence, and blanking them would hide nothing. */
const SHORTEST_SECRET = 4;

export function looksSecret(key: string): boolean {
  return /secret|passw|passphrase|token|credential|private|api_?-?key|access_?-?key|(^|[^a-z])(key|pass|pwd|auth|dsn)($|[^a-z])/i.test(
    key,
  );
}

/** `text` without the given values, and without the password of any URL in it. */
export function redact(text: string, secrets: readonly string[]): string {
  return secrets
    .filter((secret) => secret.length >= SHORTEST_SECRET)
    .sort((a, b) => b.length - a.length)
    .reduce((rest, secret) => rest.replaceAll(secret, MASK).replaceAll(JSON.stringify(secret).slice(1, -1), MASK), text)
    .replace(/(:\/\/[^\s/:@]{0,200}:)[^\s/@]{1,500}@/g, `$1${MASK}@`);
}
