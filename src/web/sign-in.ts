import { randomBytes } from 'node:crypto';
import { Hono } from 'hono';
import { getCookie } from 'hono/cookie';
import { oneLine, truncate } from '../model/text.js';
import type { Identities } from '../operator/facade.js';
import type { Access } from './access.js';
import { MAX_FORM_BYTES, readBody } from './body.js';
import { asRefusal, type Call, type Env, Refusal } from './context.js';
import { barePage } from './dashboard/layout.js';
import type { Links } from './dashboard/links.js';
import { signInPage } from './dashboard/small-pages.js';
import type { Guard } from './guard.js';
import { nameOf } from './principal.js';
import { isSameSecret } from './same-secret.js';

/** It ties the provider's answer to the browser that asked for it. */
const FLOW_COOKIE = 'drover_oidc';
const FLOW_SECONDS = 600;

export function signInRoutes(access: Access, guard: Guard, links: Links): Hono<Env> {
  const signIn = new SignIn(access, guard, links);
  return new Hono<Env>()
    .get('/sign-in', (c) => signIn.form(c))
    .post('/sign-in', (c) => signIn.byToken(c))
    .get('/sign-in/oidc', (c) => signIn.toProvider(c))
    .get('/sign-in/callback', (c) => signIn.fromProvider(c))
    .post('/sign-out', (c) => signIn.out(c));
}

interface Attempt {
  readonly next: string;
  readonly name?: string;
  readonly cluster?: string;
}

class SignIn {
  constructor(
    private readonly access: Access,
    private readonly guard: Guard,
    private readonly links: Links,
  ) {}

  async form(c: Call): Promise<Response> {
    const next = ownPage(c.req.query('next'));
    const isIn = !this.access.canSignIn || (await this.access.signedIn(c).catch(() => null)) !== null;
    return isIn ? c.redirect(this.links.to(next), 303) : this.page(c, { next });
  }

  async byToken(c: Call): Promise<Response> {
    this.access.requireSameOrigin(c);
    const form = new URLSearchParams((await readBody(c, MAX_FORM_BYTES)).toString());
    const [next, name] = [ownPage(form.get('next')), truncate(oneLine(form.get('name') ?? ''), 60)];
    return this.enter(
      c,
      { next, name, cluster: form.get('cluster') ?? undefined },
      async () => form.get('token')?.trim() ?? '',
    );
  }

  async toProvider(c: Call): Promise<Response> {
    const [next, cluster = ''] = [ownPage(c.req.query('next')), c.req.query('cluster')];
    const nonce = randomBytes(16).toString('hex');
    const { identities, flow } = this.flowOf(cluster, nonce);
    const url = await identities.oidcUrl(flow);
    const kept = new URLSearchParams({ state: url.searchParams.get('state') ?? '', nonce, next, cluster });
    this.access.sessions.set(c, FLOW_COOKIE, kept.toString(), FLOW_SECONDS);
    return c.redirect(url, 303);
  }

  fromProvider(c: Call): Promise<Response> {
    const {
      state: expected,
      nonce = '',
      next,
      cluster,
    } = Object.fromEntries(new URLSearchParams(getCookie(c, FLOW_COOKIE)));
    const { state = '', code } = c.req.query();
    return this.enter(c, { next: ownPage(next), cluster }, () => {
      if (!expected || !isSameSecret(state, expected))
        throw new Refusal(400, 'This sign-in was not begun in this browser, or took too long. Try again.');
      this.access.sessions.remove(c, FLOW_COOKIE);
      if (!code) throw new Refusal(401, 'The provider did not let you in.');
      const { identities, flow } = this.flowOf(cluster, nonce);
      return identities.completeOidc(flow, { state, code }).catch((error: unknown) => {
        const cause = asRefusal(error, 401)?.message.replaceAll(code, '(code)');
        throw cause === undefined ? error : new Refusal(401, `Nomad did not let you in: ${cause}`);
      });
    });
  }

  async out(c: Call): Promise<Response> {
    const { access, guard } = this;
    access.requireSameOrigin(c);
    const [session, principal] = [await access.sessions.find(c), await access.signedIn(c)];
    const event = { by: principal && nameOf(principal), action: 'sign-out' };
    try {
      if (session) await access.sessions.end(c, session);
    } catch (error) {
      guard.audit(c, event, error);
      throw new Refusal(
        503,
        'You are still signed in: the other replicas cannot be told while Nomad is down. Try again.',
      );
    }
    if (session) guard.audit(c, event);
    return c.redirect(this.links.to('/'), 303);
  }

  private async enter(c: Call, attempt: Attempt, obtain: () => Promise<string>): Promise<Response> {
    const [{ access, guard }, { next, name = '', cluster }] = [this, attempt];
    try {
      const token = await obtain();
      const principal = await access.prove(c, token, { via: 'dashboard', cluster });
      if (principal.is === 'person') await access.sessions.beginForPerson(c, token, access.clusterCalled(cluster));
      else if (principal.is === 'administrator') await access.sessions.beginForAdministrator(c, token, name);
      else throw new Refusal(403, 'This token is only for /metrics.');
      guard.audit(c, { by: nameOf(principal.is === 'person' ? principal : { ...principal, name }), action: 'sign-in' });
      return c.redirect(this.links.to(next), 303);
    } catch (error) {
      const refusal = asRefusal(error, 400);
      if (!refusal) throw error;
      guard.audit(c, { by: null, action: 'sign-in' }, refusal);
      return this.page(c, attempt, refusal);
    }
  }

  private flowOf(
    cluster: string | undefined,
    nonce: string,
  ): { identities: Identities; flow: Parameters<Identities['oidcUrl']>[0] } {
    const [identities, { publicUrl }] = [this.access.clusterCalled(cluster), this.access.rules];
    const method = identities.options.oidcMethod;
    if (method === undefined || !publicUrl) throw new Refusal(404, 'No OIDC method is set. Sign in with a token.');
    return { identities, flow: { method, nonce, redirectUri: publicUrl.origin + this.links.to('/sign-in/callback') } };
  }

  private async page(c: Call, { next, name }: Attempt, refusal?: Refusal): Promise<Response> {
    const { rules, identities } = this.access;
    const clusters = rules.byNomad ? identities.map(({ options }) => options) : [];
    const page = signInPage(this.links, { next, name, clusters, error: refusal?.message });
    return c.html(barePage(this.links, page), refusal?.status ?? 200);
  }
}

/** `next` if it is one of the dashboard's pages, and otherwise the front page. */
function ownPage(next: string | null | undefined): string {
  const origin = 'http://drover.invalid';
  if (!next?.startsWith('/') || !URL.canParse(origin + next)) return '/';
  const { pathname, search } = new URL(origin + next);
  return /^\/($|(jobs|resources|commits)\/|(activity|environments)$)/.test(pathname) ? pathname + search : '/';
}
