import { Hono } from 'hono';
import { deleteCookie, setCookie } from 'hono/cookie';
import { oneLine, truncate } from '../model/text.js';
import { barePage } from './dashboard/layout.js';
import type { Links } from './dashboard/links.js';
import { signInPage } from './dashboard/small-pages.js';
import type { Access } from './access.js';
import { MAX_FORM_BYTES, readBody } from './body.js';
import { type Env, Refusal } from './context.js';
import { sealSession, SESSION_SECONDS, sessionCookie } from './session.js';

export function signInRoutes(access: Access, links: Links): Hono<Env> {
  const app = new Hono<Env>();
  // Lax, since Strict would hide the cookie from a visit that starts at a forge's status link.
  const cookie = { path: links.base || '/', httpOnly: true, sameSite: 'Lax' } as const;

  app.get('/sign-in', (c) => {
    const next = ownPage(c.req.query('next'));
    if (!access.hasToken || access.sessionName(c) !== null) return c.redirect(links.to(next), 303);
    return c.html(barePage(links, signInPage(links, { next })));
  });
  app.post('/sign-in', async (c) => {
    access.requireSameOrigin(c);
    const form = new URLSearchParams((await readBody(c, MAX_FORM_BYTES)).toString());
    const [next, name] = [ownPage(form.get('next')), truncate(oneLine(form.get('name') ?? ''), 60)];
    try {
      const token = access.prove(c, form.get('token')?.trim() ?? '');
      // TLS ends at a proxy, so only the browser knows whether there is any.
      const secure = c.req.header('origin')?.startsWith('https:') ?? false;
      setCookie(c, sessionCookie(token), sealSession(name, token, Date.now()), {
        ...cookie,
        secure,
        maxAge: SESSION_SECONDS,
      });
      return c.redirect(links.to(next), 303);
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      return c.html(barePage(links, signInPage(links, { next, name, error: error.message })), error.status);
    }
  });
  app.post('/sign-out', (c) => {
    access.requireSameOrigin(c);
    const name = access.cookieOf(c);
    if (name !== null) deleteCookie(c, name, cookie);
    return c.redirect(links.to('/'), 303);
  });
  return app;
}

/** `next` if it is one of the dashboard's pages, and otherwise the front page. */
function ownPage(next: string | null | undefined): string {
  const origin = 'http://drover.invalid';
  if (!next?.startsWith('/') || !URL.canParse(origin + next)) return '/';
  const { pathname, search } = new URL(origin + next);
  return /^\/($|jobs\/|commits\/)/.test(pathname) ? pathname + search : '/';
}
