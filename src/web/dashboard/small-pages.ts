import { html } from 'hono/html';
import { logo, type Page } from './layout.js';
import type { Links } from './links.js';
import { type Markup, sentence } from './parts.js';

export interface SignInForm {
  readonly next: string;
  readonly name?: string;
  readonly error?: string;
  /** The clusters whose tokens count. Empty without `--sign-in nomad`. */
  readonly clusters: readonly { readonly name: string | undefined; readonly oidcMethod: string | undefined }[];
}

export function signInPage(links: Links, { next, name, error, clusters }: SignInForm): Page {
  const providers = clusters.map(
    ({ name: cluster, oidcMethod }) =>
      oidcMethod &&
      html`<a class="button primary" href="${links.to('/sign-in/oidc', { next, cluster })}">Sign in with ${oidcMethod}${cluster && ` to ${cluster}`}</a>`,
  );
  const options = clusters.map((one) => html`<option value="${one.name}">${one.name ?? 'default'}</option>`);
  return {
    title: 'Sign in',
    content: html`<main class="alone">
      <form class="card fields" method="post" action="${links.to('/sign-in')}">
        <h1 class="brand">${logo(links)}Sign in to Drover</h1>
        ${providers}
        <p class="soft">Use ${clusters.length > 0 && 'your own Nomad token, or'} the token that the operator was given as <code>DROVER_API_TOKEN</code>.</p>
        ${error && html`<p class="notice bad" role="alert">${error}</p>`}
        <label>Token <input type="password" name="token" autocomplete="current-password" required autofocus></label>
        ${clusters.length > 1 && html`<label>Cluster <select name="cluster">${options}</select></label>`}
        ${
          clusters.length === 0 &&
          html`<label>Your name
          <input name="name" value="${name}" maxlength="60" autocomplete="username" placeholder="Optional, for job histories">
        </label>`
        }
        <input type="hidden" name="next" value="${next}">
        <button class="${!providers.some(Boolean) && 'primary'}">Sign in</button>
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
