import { html } from 'hono/html';
import { logo, type Page } from './layout.js';
import type { Links } from './links.js';
import { type Markup, sentence } from './parts.js';

export interface SignInForm {
  readonly next: string;
  readonly name?: string;
  readonly error?: string;
}

export function signInPage(links: Links, { next, name, error }: SignInForm): Page {
  return {
    title: 'Sign in',
    content: html`<main class="alone">
      <form class="card fields" method="post" action="${links.to('/sign-in')}">
        <h1 class="brand">${logo(links)}Sign in to Drover</h1>
        <p class="soft">Use the token that the operator was given as <code>DROVER_API_TOKEN</code>.</p>
        ${error && html`<p class="notice bad" role="alert">${error}</p>`}
        <label>Token <input type="password" name="token" autocomplete="current-password" required autofocus></label>
        <label>Your name
          <input name="name" value="${name}" maxlength="60" autocomplete="username" placeholder="Optional, for job histories">
        </label>
        <input type="hidden" name="next" value="${next}">
        <button class="primary">Sign in</button>
      </form>
    </main>`,
  };
}

export function missingPage(links: Links, message: string): Page {
  return { title: 'Not found', content: explanation(links, 'Not found', message) };
}

export function refusedPage(links: Links, title: string, message: string): Page {
  return { title, content: html`<main class="alone">${explanation(links, title, message)}</main>` };
}

function explanation(links: Links, title: string, message: string): Markup {
  return html`<div class="card empty">
    <h1>${title}</h1>
    <p>${sentence(message)}</p>
    <a class="button" href="${links.to('/')}">All jobs</a>
  </div>`;
}
