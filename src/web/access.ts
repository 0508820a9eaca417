/** Finds out who asks. `authorize` says what they may do. */
import type { Secret } from '../config/secrets.js';
import type { Identities } from '../operator/facade.js';
import { isLoopback } from './address.js';
import { type Call, Refusal } from './context.js';
import { People } from './people.js';
import type { Principal, Via } from './principal.js';
import { isSameSecret } from './same-secret.js';
import { Sessions } from './sessions.js';
import { Throttle } from './throttle.js';

/** A token of this length cannot be guessed, so wrong ones need not hold the right one back. */
const UNGUESSABLE = 20;

export interface AccessRules {
  readonly token: Secret;
  readonly metricsToken: Secret;
  /** Reading needs no token. Acting always does. */
  readonly waiveAuth: boolean;
  readonly byNomad: boolean;
  readonly onLoopback: boolean;
  readonly publicUrl: URL | null;
}

export class Access {
  readonly sessions: Sessions;
  private readonly throttle = new Throttle();
  private readonly people = new People();

  constructor(
    readonly rules: AccessRules,
    readonly identities: readonly Identities[],
    base: string,
  ) {
    this.sessions = new Sessions(identities, { ...rules, base, isPublicTls: rules.publicUrl?.protocol === 'https:' });
  }

  get canSignIn(): boolean {
    return this.rules.byNomad || this.rules.token() !== undefined;
  }

  /** Null if the browser has no session, or its token is no longer good. */
  async signedIn(c: Call): Promise<Principal | null> {
    const session = await this.sessions.find(c);
    if (!session) return null;
    if ('name' in session) return { is: 'administrator', via: 'dashboard', name: session.name };
    const person = await this.people.find(session.token, session.keeper);
    return person && { is: 'person', via: 'dashboard', person };
  }

  /** Throws unless the caller has proved something, or `mayBeAnyone` and reading is open. */
  async identify(c: Call, { mayBeAnyone }: { mayBeAnyone: boolean }): Promise<Principal> {
    const { waiveAuth, onLoopback, publicUrl } = this.rules;
    const known = await this.signedIn(c);
    if (known) return known;
    if (mayBeAnyone && (waiveAuth || (onLoopback && !this.canSignIn))) {
      // DNS rebinding: a page elsewhere can point its own name at 127.0.0.1, but cannot hide that name.
      const { hostname } = new URL(c.req.url);
      if (!onLoopback || isLoopback(hostname) || hostname === publicUrl?.hostname) return { is: 'anyone' };
      throw new Refusal(403, 'This server does not answer to that host name. Use localhost, or set --public-url.');
    }
    if (!this.canSignIn)
      throw new Refusal(
        403,
        'Actions are off, and so is all that is only for those who sign in. Set DROVER_API_TOKEN.',
      );
    const bearer = /^Bearer +(.+)$/i.exec(c.req.header('authorization') ?? '')?.[1];
    if (bearer === undefined)
      throw new Refusal(401, `This needs ${this.wanted}. Sign in, or send it as a bearer token.`);
    // A header's bytes arrive as Latin-1.
    return this.prove(c, Buffer.from(bearer, 'latin1').toString(), { via: 'API', cluster: c.req.query('cluster') });
  }

  /** An address that has guessed too often is not told that a short token is right. */
  async prove(c: Call, given: string, { via, cluster }: { via: Via; cluster: string | undefined }): Promise<Principal> {
    const address = addressOf(c);
    const wait = this.throttle.wait(address, performance.now());
    const principal = wait > 0 && given.length < UNGUESSABLE ? null : await this.holderOf(given, via, cluster);
    if (principal) return principal;
    if (wait > 0) {
      c.header('Retry-After', String(wait));
      throw new Refusal(429, `Too many wrong tokens. Try again in ${wait} s.`);
    }
    this.throttle.fail(address, performance.now());
    throw new Refusal(401, `That is not ${this.wanted}.`);
  }

  /** A token goes only to the cluster that it was given for. */
  clusterCalled(name: string | undefined): Identities {
    const [only, another] = this.identities;
    const found =
      this.identities.find(({ options }) => options.name === (name || undefined)) ?? (name || another ? null : only);
    if (found) return found;
    throw new Refusal(400, 'Name the cluster that the token is for, with ?cluster= or --cluster.');
  }

  private get wanted(): string {
    return this.rules.byNomad ? 'a valid Nomad token, or the API token' : 'the API token';
  }

  private async holderOf(given: string, via: Via, cluster: string | undefined): Promise<Principal | null> {
    const matches = (secret: string | undefined): boolean => secret !== undefined && isSameSecret(given, secret);
    if (matches(this.rules.token())) return { is: 'administrator', via, name: '' };
    if (matches(this.rules.metricsToken())) return { is: 'scraper' };
    const person = this.rules.byNomad ? await this.people.find(given, this.clusterCalled(cluster)) : null;
    return person && { is: 'person', via, person };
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
}

export function addressOf(c: Call): string {
  return c.env.incoming.socket.remoteAddress ?? '';
}
