/** A session is a cookie signed with the token, so every replica accepts it, and a new token ends them all. */
import { createHmac } from 'node:crypto';
import { isSameSecret } from './same-secret.js';

export const SESSION_SECONDS = 7 * 24 * 3600;

/** Browsers share a host's cookies among its ports, so operators with different tokens must not use one name. */
export function sessionCookie(token: string): string {
  return `drover_session_${signature('name', token).slice(0, 6)}`;
}

function signature(claim: string, token: string): string {
  return createHmac('sha256', token).update(`drover session ${claim}`).digest('base64url');
}

export function sealSession(name: string, token: string, now: number): string {
  const claim = `${now + SESSION_SECONDS * 1000}.${Buffer.from(name).toString('base64url')}`;
  return `${claim}.${signature(claim, token)}`;
}

/** The name in a session; null if it has expired, or was not sealed with this token. */
export function openSession(cookie: string, token: string, now: number): string | null {
  const [, claim = '', expiry, name = '', given = ''] = /^((\d+)\.([\w-]*))\.([\w-]+)$/.exec(cookie) ?? [];
  if (!isSameSecret(given, signature(claim, token)) || Number(expiry) <= now) return null;
  return Buffer.from(name, 'base64url').toString();
}
