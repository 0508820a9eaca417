/** Begins, finds and ends the sessions of browsers. */
import { hash } from 'node:crypto';
import { deleteCookie, getCookie, setCookie } from 'hono/cookie';
import type { Secret } from '../config/secrets.js';
import type { Identities, Sessions as Shared } from '../operator/facade.js';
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
const [PATIENCE, SIGN_IN_PATIENCE] = [300, 2000];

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

  /** The cookie names the ledger's record, so that losing that cannot undo a sign-out. While Nomad is down it names none. */
  async beginForAdministrator(c: Call, token: string, name: string): Promise<void> {
    const [keeper] = this.identities;
    let record = '';
    const open = async (): Promise<unknown> => keeper && (record = recordOf(await keeper.open()));
    if (!keeper?.options.dryRun)
      await atMost(
        SIGN_IN_PATIENCE,
        open().catch(() => undefined),
      );
    this.set(c, sessionCookie(token), sealSession(`${record}:${name}`, token, Date.now()), SESSION_SECONDS);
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
    const claim = token && value ? openSession(value, token, Date.now()) : null;
    const [, record, name = ''] = /^(\w{8}|):(.*)/s.exec(claim ?? '') ?? [];
    if (!token || !value || !keeper || record === undefined) return null;
    const isOfOther = (): boolean =>
      record !== '' && keeper.sessions !== undefined && recordOf(keeper.sessions) !== record;
    // A replica that has another record than the cookie names may only be behind.
    const isUnsure = isOfOther();
    await atMost(
      isUnsure ? SIGN_IN_PATIENCE : PATIENCE,
      keeper.refresh({ force: isUnsure }).catch(() => undefined),
    );
    const mark = markOf(value);
    return isOfOther() || hasEnded(keeper.sessions, mark)
      ? null
      : { ...mark, name, keeper, cookie: sessionCookie(token) };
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

function recordOf(shared: Shared | null): string {
  return shared ? hash('sha256', shared.key).slice(0, 8) : '';
}

function hasEnded(shared: Shared | null | undefined, { id, until }: SessionMark): boolean {
  return shared != null && (Object.hasOwn(shared.ended, id) || until - SESSION_SECONDS * 1000 < shared.since);
}
