/** Who may read, and who may act. */
import { getCookie } from 'hono/cookie';
import type { Secret } from '../config/secrets.js';
import { isSameSecret } from './same-secret.js';
import { isLoopback } from './address.js';
import { type Call, Refusal } from './context.js';
import { openSession, sessionCookie } from './session.js';
import { Throttle } from './throttle.js';

export interface AccessRules {
  readonly token: Secret;
  /** Reading needs no token. Acting always does. */
  readonly waiveAuth: boolean;
  readonly onLoopback: boolean;
  readonly publicUrl: URL | null;
}

export class Access {
  private readonly throttle = new Throttle();

  constructor(private readonly rules: AccessRules) {}

  get hasToken(): boolean {
    return this.rules.token() !== undefined;
  }

  /** What the caller called themselves at sign-in, which may be empty; null if they are not signed in. */
  sessionName(c: Call): string | null {
    const token = this.rules.token();
    const cookie = token && getCookie(c, sessionCookie(token));
    return token === undefined || cookie === undefined ? null : openSession(cookie, token, Date.now());
  }

  /** The name of the caller's cookie. It is made from the token, so it is given only for one who has it already. */
  cookieOf(c: Call): string | null {
    const token = this.rules.token();
    return token !== undefined && this.sessionName(c) !== null ? sessionCookie(token) : null;
  }

  /** Returns the token if `given` is it. An address that has guessed too often is not told, even when it is right. */
  prove(c: Call, given: string | Uint8Array): string {
    const address = c.env.incoming.socket.remoteAddress ?? '';
    const wait = this.throttle.wait(address, Date.now());
    if (wait > 0) {
      c.header('Retry-After', String(wait));
      throw new Refusal(429, `Too many wrong tokens. Try again in ${wait} s.`);
    }
    const token = this.rules.token();
    if (token !== undefined && isSameSecret(given, token)) return token;
    this.throttle.fail(address, Date.now());
    throw new Refusal(401, 'That is not the API token.');
  }

  requireReader(c: Call): void {
    const { waiveAuth, onLoopback, publicUrl } = this.rules;
    if (this.sessionName(c) !== null) return;
    if (!waiveAuth && (this.hasToken || !onLoopback)) return this.requireBearer(c);
    // DNS rebinding: a page elsewhere can point its own name at 127.0.0.1, but cannot hide that name.
    const { hostname } = new URL(c.req.url);
    if (onLoopback && !isLoopback(hostname) && hostname !== publicUrl?.hostname) {
      throw new Refusal(403, 'This server does not answer to that host name. Use localhost, or set --public-url.');
    }
  }

  /** For what is never shown to an anonymous reader, however open reading is. */
  requireToken(c: Call): void {
    if (!this.hasToken) throw new Refusal(403, 'This is only for those who sign in. Set DROVER_API_TOKEN.');
    if (this.sessionName(c) === null) this.requireBearer(c);
  }

  /** Returns the session's name, or null for a program. */
  requireActor(c: Call): string | null {
    if (!this.hasToken) throw new Refusal(403, 'Actions are off. Set DROVER_API_TOKEN to turn them on.');
    const name = this.sessionName(c);
    // A browser attaches a cookie unasked, but never a bearer token.
    if (name === null) this.requireBearer(c);
    else this.requireSameOrigin(c);
    return name;
  }

  /** SameSite is not enough: another port or subdomain is the same site. Browsers send Sec-Fetch-Site only over TLS. */
  requireSameOrigin(c: Call): void {
    const [site, origin = ''] = [c.req.header('sec-fetch-site'), c.req.header('origin')];
    const isOurs = (url: URL): boolean =>
      url.host === this.rules.publicUrl?.host
        ? url.origin === this.rules.publicUrl.origin
        : url.host === c.req.header('host');
    if (site === undefined ? URL.canParse(origin) && isOurs(new URL(origin)) : site === 'same-origin') return;
    throw new Refusal(403, 'This request did not come from the dashboard. Programs send the token as a bearer token.');
  }

  private requireBearer(c: Call): void {
    const bearer = /^Bearer +(.+)$/i.exec(c.req.header('authorization') ?? '')?.[1];
    if (bearer === undefined)
      throw new Refusal(401, 'This needs the API token. Sign in, or send it as a bearer token.');
    // A header's bytes arrive as Latin-1.
    this.prove(c, Buffer.from(bearer, 'latin1'));
  }
}
