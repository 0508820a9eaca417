/** What every page has around it. A live update replaces `#live` and leaves the rest alone. */
import { html } from 'hono/html';
import type { OperatorState } from '../../operator/facade.js';
import { asset, type AssetName } from './assets.js';
import { actionDialog, syncButton } from './buttons.js';
import type { Links } from './links.js';
import { badge, type Markup } from './parts.js';

export interface Viewer {
  readonly links: Links;
  /** `signed-out`: could act after signing in. `reader`: there is no token, so nobody can. */
  readonly role: 'signed-in' | 'signed-out' | 'reader';
  readonly name: string | null;
  /** `act` and `logs` are about the page's job. */
  readonly may: Readonly<Record<'sync' | 'act' | 'logs', boolean>>;
  /** The page's path and query, to come back to after signing in. */
  readonly here: string;
}

export interface Page {
  readonly title: string;
  readonly content: Markup;
}

function assetLink(links: Links, name: AssetName): string {
  return links.to(`/assets/${name}`, { v: asset(name).version });
}

export function logo(links: Links): Markup {
  return html`<img src="${assetLink(links, 'icon.svg')}" alt="" width="24" height="24">`;
}

/** A page that says nothing of the operator, and so is fit for a stranger. */
export function barePage(links: Links, { title, content }: Page): Markup {
  return html`<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="color-scheme" content="light dark">
<title>${title} · Drover</title>
<link rel="icon" href="${assetLink(links, 'icon.svg')}">
<link rel="stylesheet" href="${assetLink(links, 'style.css')}">
<script type="module" src="${assetLink(links, 'main.js')}"></script>
</head>
<body>${content}</body>
</html>`;
}

export function livePage(viewer: Viewer, state: OperatorState, { title, content }: Page): Markup {
  const { links, role } = viewer;
  return barePage(links, {
    title,
    content: html`<a class="skip" href="#main">Skip to content</a>
      <p id="offline" role="alert" hidden>The operator is not answering, so this page may be out of date. Still trying.</p>
      <div id="live">
        <header class="top">
          <a class="brand" href="${links.to('/')}">${logo(links)}Drover</a>
          <span title="${state.instance}">${roleBadge(state)}</span>
          <a id="to-activity" href="${links.to('/activity')}">Activity</a>
          <div class="tools">${tools(viewer)}</div>
        </header>
        <main id="main" tabindex="-1">${content}</main>
      </div>
      ${role !== 'reader' && actionDialog()}`,
  });
}

function roleBadge({ role }: OperatorState): Markup {
  return badge(role, role === 'leader' || role === 'standby' ? 'quiet' : 'warn');
}

function tools({ links, role, name, may, here }: Viewer): Markup {
  if (role === 'reader') return html`<span class="soft" title="Set DROVER_API_TOKEN to act from here">Read-only</span>`;
  if (role === 'signed-out')
    return html`<a class="button" href="${links.to('/sign-in', { next: here })}">Sign in to act</a>`;
  return html`${may.sync && syncButton(links)}
    <form method="post" action="${links.to('/sign-out')}"><button class="plain" id="sign-out" title="${name}">Sign out</button></form>`;
}

export function crumbs(links: Links, ...trail: readonly Markup[]): Markup {
  return html`<nav class="crumbs" aria-label="Breadcrumb"><a href="${links.to('/')}">Jobs</a>${trail}</nav>`;
}
