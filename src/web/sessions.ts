/** Begins, finds and ends the sessions of browsers. */
import { deleteCookie, getCookie, setCookie } from 'hono/cookie';
import type { Secret } from '../config/secrets.js';
import type { Identities, Sessions as Shared } from '../operator/identities.js';
import { atMost } from '../timing/timers.js';
import type { Call } from './context.js';
import {
  markOf,
  openSession,
  openToken,
  PERSON_COOKIE,
  sealSession,
  sealToken,
  SESSION_SECONDS,
  sessionCookie,
  type SessionMark,
} from './cookies.js';

/** The administrator's dashboard must go on while Nomad is down. */
const PATIENCE = 300;

export type Session = SessionMark & { readonly cookie: string; readonly keeper: Identities } & (
    { readonly name: string } | { readonly token: string }
  );

export class Sessions {
  constructor(
    private readonly identities: readonly Identities[],
    private readonly rules: {
      readonly token: Secret;
      readonly byNomad: boolean;
      readonly base: string;
      readonly isPublicTls: boolean;
    },
  ) {}

  /** Throws if a person's session cannot be checked. */
  async find(c: Call): Promise<Session | null> {
    return (await this.ofAdministrator(c)) ?? (await this.ofPerson(c));
  }

  beginForAdministrator(c: Call, token: string, name: string): void {
    this.set(c, sessionCookie(token), sealSession(name, token, Date.now()), SESSION_SECONDS);
  }

  async beginForPerson(c: Call, token: string, keeper: Identities): Promise<void> {
    const sealed = sealToken(token, (await keeper.open()).key, Date.now());
    this.set(c, PERSON_COOKIE, `${keeper.options.name ?? ''}.${sealed}`, SESSION_SECONDS);
  }

  /** Throws if the other replicas cannot be told. The browser then keeps its cookie, so that it can try again. */
  async end(c: Call, session: Session): Promise<void> {
    await session.keeper.end(session);
    this.remove(c, session.cookie);
  }

  /** Lax, since Strict would hide the cookie from a visit that starts at a forge's status link, or at the provider. */
  set(c: Call, name: string, value: string, maxAge: number): void {
    // TLS may end at a proxy, and then only the browser or the public address says that there is any.
    const secure =
      [c.req.header('origin'), c.req.url].some((url) => url?.startsWith('https:')) || this.rules.isPublicTls;
    setCookie(c, name, value, { path: this.rules.base || '/', httpOnly: true, sameSite: 'Lax', secure, maxAge });
  }

  remove(c: Call, name: string): void {
    deleteCookie(c, name, { path: this.rules.base || '/' });
  }

  private async ofAdministrator(c: Call): Promise<Session | null> {
    const [token, [keeper]] = [this.rules.token(), this.identities];
    const value = token && getCookie(c, sessionCookie(token));
    const name = token && value ? openSession(value, token, Date.now()) : null;
    if (!token || !value || !keeper || name === null) return null;
    await atMost(
      PATIENCE,
      keeper.refresh().catch(() => undefined),
    );
    const mark = markOf(value);
    return hasEnded(keeper.sessions, mark) ? null : { ...mark, name, keeper, cookie: sessionCookie(token) };
  }

  private async ofPerson(c: Call): Promise<Session | null> {
    const [cluster, sealed] = (this.rules.byNomad && getCookie(c, PERSON_COOKIE)?.split('.')) || [];
    const keeper = this.identities.find(({ options }) => (options.name ?? '') === cluster);
    if (!keeper || !sealed) return null;
    await keeper.refresh();
    // The first sign-in of all may have just made the key, on another replica.
    if (!keeper.sessions) await keeper.refresh({ force: true });
    const opened = keeper.sessions && openToken(sealed, keeper.sessions.key, Date.now());
    return opened && !hasEnded(keeper.sessions, opened) ? { ...opened, keeper, cookie: PERSON_COOKIE } : null;
  }
}

function hasEnded(shared: Shared | null, { id, until }: SessionMark): boolean {
  return shared !== null && (Object.hasOwn(shared.ended, id) || until - SESSION_SECONDS * 1000 < shared.since);
}
