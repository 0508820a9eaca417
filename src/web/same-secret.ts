import { createHash, timingSafeEqual } from 'node:crypto';

/** Takes the same time wherever the two differ, and whatever their lengths. */
export function isSameSecret(given: string | Uint8Array, expected: string): boolean {
  const digest = (value: string | Uint8Array): Buffer => createHash('sha256').update(value).digest();
  return timingSafeEqual(digest(given), digest(expected));
}
