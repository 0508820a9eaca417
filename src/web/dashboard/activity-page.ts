/** What has happened lately, across jobs: who did what, and why. */
import { html } from 'hono/html';
import { oneLine } from '../../model/text.js';
import type { Activity, Facade } from '../../operator/facade.js';
import { crumbs, type Page } from './layout.js';
import type { Links } from './links.js';
import { pageOf } from './listing.js';
import { commitLink, idOf, jobName, type Markup, pager, sentence, spoken, time } from './parts.js';
import { toneOfEvent } from './standing.js';

export const MOST_ACTIVITY = 1000;

export function activityPage(facade: Facade, links: Links, page: number): Page {
  const slice = pageOf(facade.activity(MOST_ACTIVITY), page);
  return {
    title: 'Activity',
    content: html`<header class="lead" id="lead">${crumbs(links)}<h1>Activity</h1></header>
      ${
        slice.total === 0
          ? html`<p class="card empty" id="activity">Nothing has happened yet.</p>`
          : html`<section class="card" id="activity"><ol class="timeline">${slice.items.map((line) => item(links, line))}</ol></section>`
      }
      ${pager(slice, (to) => links.to('/activity', { page: to }))}`,
  };
}

function item(links: Links, line: Activity): Markup {
  const { key, region, cluster, at, event, summary, commit, author, reason } = line;
  const by = line.by ?? (event === 'submit' ? author : null);
  return html`<li id="${idOf(at, event, region, key?.namespace ?? null, key?.id ?? null)}" class="${toneOfEvent(event)}">
    <p class="meta">
      <strong>${sentence(spoken(event))}</strong>
      ${key && html`<span>${jobName(links, { ...key, cluster, file: '', summary })}</span>`}<span>${oneLine(region)}</span>
      ${commit && commitLink(links, commit)} ${by && html`<span>by ${oneLine(by)}</span>`} ${time(at)}
    </p>
    <p>${sentence(summary)}</p>
    ${reason && html`<blockquote>${oneLine(reason)}</blockquote>`}
  </li>`;
}
