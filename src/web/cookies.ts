/**
 * A session is a cookie that every replica accepts. An administrator's is signed with the API token, so a new token ends
 * them all. A person's carries their Nomad token, encrypted with a key from the ledger.
 */
import { createCipheriv, createDecipheriv, createHmac, hash, randomBytes } from 'node:crypto';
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

/** What it takes to end a session, or to see that it has been ended. */
export interface SessionMark {
  readonly id: string;
  readonly until: number;
}

/** For a cookie that `openSession` has accepted. */
export function markOf(cookie: string): SessionMark {
  return { id: hash('sha256', cookie).slice(0, 20), until: parseInt(cookie) };
}

export const PERSON_COOKIE = 'drover_person';

const [IV_BYTES, TAG_BYTES] = [12, 16];

export function sealToken(token: string, key: string, now: number): string {
  const iv = randomBytes(IV_BYTES);
  const cipher = createCipheriv('aes-256-gcm', Buffer.from(key, 'base64url'), iv);
  const sealed = [cipher.update(JSON.stringify([token, now + SESSION_SECONDS * 1000])), cipher.final()];
  return Buffer.concat([iv, cipher.getAuthTag(), ...sealed]).toString('base64url');
}

/** Null if it has expired, or was not sealed with this key. Its id is of the bytes, which have several spellings. */
export function openToken(cookie: string, key: string, now: number): (SessionMark & { token: string }) | null {
  const bytes = Buffer.from(cookie, 'base64url');
  const iv = bytes.subarray(0, IV_BYTES);
  try {
    const cipher = createDecipheriv('aes-256-gcm', Buffer.from(key, 'base64url'), iv, { authTagLength: TAG_BYTES });
    cipher.setAuthTag(bytes.subarray(IV_BYTES, IV_BYTES + TAG_BYTES));
    const text = Buffer.concat([cipher.update(bytes.subarray(IV_BYTES + TAG_BYTES)), cipher.final()]).toString();
    const [token, until] = JSON.parse(text) as [string, number];
    return until > now ? { token, until, id: iv.toString('hex') } : null;
  } catch {
    return null;
  }
}
