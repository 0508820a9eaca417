/** One commit: what it did to each job, and what the forge was told. */
import { html } from 'hono/html';
import { shortSha } from '../../model/identity.js';
import { isOwed, type LoggedStatus } from '../../model/status-log.js';
import { oneLine } from '../../model/text.js';
import type { Facade } from '../../operator/facade.js';
import { crumbs, type Page } from './layout.js';
import type { Links } from './links.js';
import { pageOf } from './listing.js';
import {
  badge,
  count,
  dot,
  idOf,
  jobName,
  type Markup,
  outcomeBadge,
  pager,
  reasonList,
  sentence,
  time,
} from './parts.js';
import { troubles } from './sources.js';
import { STATE_TONES, toneOfEvent } from './standing.js';
import type { ClusterJob, CommitDetails } from '../details.js';

export function commitPage(facade: Facade, links: Links, details: CommitDetails, page: number): Page {
  const { sha, commit, current, jobs, statuses } = details;
  const slice = pageOf(jobs, page);
  const sources = facade
    .targets()
    .map(({ source }) => source)
    .filter((source) => source.commit?.sha === sha);
  return {
    title: `Commit ${shortSha(sha)}`,
    content: html`<header class="lead" id="lead">
        ${crumbs(links, html`<span>Commit</span>`)}
        <h1>${(commit && oneLine(commit.subject)) || `Commit ${shortSha(sha)}`}</h1>
        <p class="meta">
          <code title="${sha}">${sha.slice(0, 12)}</code>
          ${commit && html`<span>${oneLine(commit.author)}</span>${time(commit.time)}`}
          <span>${current ? 'the newest commit' : html`an earlier commit: <a href="${links.to('/')}">see how things stand now</a>`}</span>
        </p>
      </header>
      <div class="notices" id="notices">${troubles(facade.state(), sources)}</div>
      ${verdictCard(details)}
      ${jobs.length === 0 ? html`<p class="card empty" id="jobs">${commit ? 'This commit changed no job.' : "This commit's results are no longer kept."}</p>` : jobsCard(links, details, slice.items)}
      ${details.omitted > 0 && html`<p class="soft">The ledger had no room for ${count(details.omitted, 'more job')}. The worst are listed.</p>`}
      ${pager(slice, (to) => links.commit(sha, to))}
      ${statuses.length > 0 && statusesCard(statuses)}`,
  };
}

function verdictCard({ verdict }: CommitDetails): Markup | '' {
  if (!verdict) return '';
  const tone = STATE_TONES[verdict.state];
  return html`<section class="card verdict ${tone}" id="verdict">
    <header><h2>Outcome</h2>${badge(verdict.state, tone)}</header>
    <p class="summary">${oneLine(verdict.description)}</p>
  </section>`;
}

function jobsCard(links: Links, { sha, jobs }: CommitDetails, shown: readonly ClusterJob[]): Markup {
  const row = (job: ClusterJob): Markup => {
    const { region, namespace, id, file, outcome, summary, version, reasons } = job;
    return html`<tr id="${idOf(region, namespace, id, file, ...(job.cluster ? [job.cluster] : []))}" class="${outcome ? toneOfEvent(outcome) : 'info'}">
      <th scope="row">${jobName(links, job, sha)}<p class="remark whole">${sentence(summary)}</p>
        ${reasonList(reasons.filter((reason) => !summary.includes(reason)))}</th>
      <td>${outcomeBadge(outcome)}</td>
      <td>${region}</td>
      <td class="soft">${version !== null && `v${version}`}</td>
    </tr>`;
  };
  return html`<section class="card" id="jobs">
    <header><h2>Jobs</h2><span class="soft">${count(jobs.length)}</span></header>
    <table class="rows fates">
      <thead><tr><th>Job</th><th>Outcome</th><th>Region</th><th>Version</th></tr></thead>
      <tbody>${shown.map(row)}</tbody>
    </table>
  </section>`;
}

function statusesCard(statuses: readonly LoggedStatus[]): Markup {
  const row = (status: LoggedStatus): Markup =>
    html`<tr id="${idOf(status.context)}">
      <th scope="row"><code>${oneLine(status.context)}</code><p class="remark whole">${oneLine(status.description)}</p></th>
      <td>${dot(status.state, STATE_TONES[status.state])}</td>
      <td class="soft">${status.delivered ? 'delivered' : isOwed(status) ? dot('not yet', 'warn') : dot('refused', 'bad')}</td>
      <td class="minor">${time(status.at)}</td>
    </tr>`;
  return html`<section class="card" id="statuses">
    <header><h2>Commit statuses</h2><span class="soft">what the forge was told</span></header>
    <table class="rows fates">
      <thead><tr><th>Context</th><th>State</th><th>Delivery</th><th>Updated</th></tr></thead>
      <tbody>${statuses.map(row)}</tbody>
    </table>
  </section>`;
}
