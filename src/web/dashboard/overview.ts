/** The front page: every job, by region, problems first. */
import { html } from 'hono/html';
import { isBad } from '../../model/outcome.js';
import { oneLine } from '../../model/text.js';
import type { Facade } from '../../operator/facade.js';
import { type JobView, jobViews } from '../job-view.js';
import type { Page } from './layout.js';
import type { Links } from './links.js';
import { type Filter, FILTERS, listJobs, LONGEST_SEARCH, pageOf, type Query, valuesOf } from './listing.js';
import {
  commitLink,
  count,
  dot,
  idOf,
  jobBadge,
  jobName,
  type Markup,
  meter,
  pager,
  sentence,
  spoken,
  tallyBar,
  time,
  totalOf,
} from './parts.js';
import { isTroubled, sourceLine, troubles, unseenRegions, warnings } from './sources.js';
import {
  DRIFT_TONES,
  emptyTally,
  HEALTH_TONES,
  STANDING_NAMES,
  standingOf,
  STANDINGS,
  type Tally,
} from './standing.js';

export function overviewPage(facade: Facade, links: Links, query: Query, page: number): Page {
  const [all, sources, state] = [jobViews(facade), facade.targets().map(({ source }) => source), facade.state()];
  const { jobs, tally, byRegion } = listJobs(all, query);
  const whole = listJobs(all, {}).tally;
  // The page is cut before it is grouped, so the first one has the worst jobs of every region.
  const slice = pageOf(jobs, page);
  const regions = [...byRegion].map(([region, regional]) =>
    regionSection(
      links,
      region,
      regional,
      slice.items.filter((job) => job.region === region),
    ),
  );
  return {
    title: whole.failing > 0 ? `${count(whole.failing)} failing` : 'Jobs',
    content: html`<header class="lead" id="lead">
        <h1>${headline(whole, { noun: nounFor(all), upToDate: state.ready && !sources.some(isTroubled) })}</h1>
        ${sources.map((source) => sourceLine(links, source))}
        ${sources.length > 1 && html`<p class="meta"><a id="environments" href="${links.to('/environments')}">Compare the environments</a></p>`}
      </header>
      <div class="notices" id="notices">${troubles(state, sources)}${unseenRegions(all)}${warnings(sources)}</div>
      ${tiles(links, query, tally)} ${filterForm(links, query, all)} ${regions}
      ${jobs.length === 0 && nothing(links, { filtered: all.length > 0, commit: commitSought(facade, query) })}
      ${pager(slice, (to) => links.to('/', { ...query, page: to }))}`,
  };
}

function nounFor(jobs: readonly JobView[]): string {
  return jobs.some(({ kind }) => kind) ? 'resource' : 'job';
}

function headline(tally: Tally, { noun, upToDate }: { noun: string; upToDate: boolean }): string {
  const total = totalOf(tally);
  const some = (amount: number, one: string, many: string): string =>
    `${count(amount)} of ${count(total, noun)} ${amount === 1 ? one : many}`;
  if (tally.failing > 0) return some(tally.failing, 'is failing', 'are failing');
  if (!upToDate) return 'Drover is not up to date';
  if (tally.attention > 0) return some(tally.attention, 'needs attention', 'need attention');
  if (tally.rolling > 0) return some(tally.rolling, 'is rolling out', 'are rolling out');
  return total === 0 ? 'No jobs' : 'Nomad matches Git';
}

function tiles(links: Links, query: Query, tally: Tally): Markup {
  const each = STANDING_NAMES.map((name) => {
    const chosen = query.standing === name;
    const { label, tone } = STANDINGS[name];
    return html`<a id="tile-${name}" class="tile ${tally[name] > 0 ? tone : 'quiet'}" aria-current="${String(chosen)}"
      href="${links.to('/', { ...query, standing: chosen ? null : name })}"><b>${count(tally[name])}</b> ${label}</a>`;
  });
  return html`<nav class="tiles" id="tiles" aria-label="Filter by standing">${each}</nav>`;
}

function filterForm(links: Links, query: Query, jobs: readonly JobView[]): Markup {
  return html`<form class="filters" id="filters" role="search" action="${links.to('/')}">
    <input type="search" id="search" name="q" value="${query.q}" maxlength="${LONGEST_SEARCH}" autocomplete="off"
      spellcheck="false" aria-label="Search" aria-keyshortcuts="/" placeholder="Search jobs, files, commits and errors">
    ${query.standing && html`<input type="hidden" name="standing" value="${query.standing}">`}
    ${FILTERS.map((filter) => select(filter, valuesOf(jobs, filter), query[filter]))}
  </form>`;
}

function select(filter: Filter, values: readonly string[], chosen: string | undefined): Markup | '' {
  const isPlace = !['outcome', 'drift', 'health'].includes(filter);
  if (isPlace && values.length < 2 && chosen === undefined) return '';
  const options = (chosen === undefined || values.includes(chosen) ? values : [...values, chosen]).map(
    (value) =>
      html`<option value="${value}" ${value === chosen && 'selected'}>${isPlace ? value : spoken(value)}</option>`,
  );
  return html`<select id="filter-${filter}" name="${filter}" aria-label="${sentence(filter)}">
    <option value="">Any ${filter}</option>${options}
  </select>`;
}

function regionSection(
  links: Links,
  region: string | null,
  tally = emptyTally(),
  jobs: readonly JobView[],
): Markup | '' {
  if (jobs.length === 0) return '';
  const total = totalOf(tally);
  const amount =
    jobs.length < total ? `${count(jobs.length)} of ${count(total, nounFor(jobs))}` : count(total, nounFor(jobs));
  return html`<section class="card" id="${idOf('region', region)}">
    <header><h2>${region === null ? 'No region' : oneLine(region)}</h2><span class="soft">${amount}</span>${tallyBar(tally)}</header>
    <table class="rows jobs">
      <thead><tr><th>${sentence(nounFor(jobs))}</th><th>Outcome</th><th>Drift</th><th>Health</th><th>Commit</th><th>Updated</th></tr></thead>
      <tbody>${jobs.map((job) => jobRow(links, job))}</tbody>
    </table>
  </section>`;
}

function jobRow(links: Links, job: JobView): Markup {
  const { source, region, namespace, id, file, drift, health, commit, updatedAt } = job;
  return html`<tr id="${idOf(source, region, namespace, id, file)}" class="${STANDINGS[standingOf(job)].tone}">
<th scope="row">${jobName(links, job)}${job.held && html`<span class="tag">held</span>`}${job.suspended && html`<span class="tag">suspended</span>`}${remark(job)}</th>
<td>${jobBadge(job)}</td>
<td data-label="Drift">${dot(drift, DRIFT_TONES[drift])}</td>
<td data-label="Health">${health === 'none' ? html`<span class="absent" title="Nothing is meant to run">–</span>` : dot(health, HEALTH_TONES[health])}</td>
<td class="minor">${commit && commitLink(links, commit)}</td>
<td class="minor">${updatedAt && time(updatedAt)}</td>
</tr>`;
}

const AILMENTS: Partial<Record<JobView['health'], string>> = {
  down: 'it matches Git, but none of its allocations is running',
  degraded: 'it matches Git, but fewer allocations are running than it asks for',
  unknown: 'it matches Git, but its health cannot be told',
};

/** A second line, for a job that is not simply in order. */
function remark(job: JobView): Markup | '' {
  const { progress, outcome, rolling, lastSeen } = job;
  if (standingOf(job) === 'ok') return '';
  if (lastSeen) {
    return html`<p class="remark">Last seen ${time(lastSeen)}. ${isBad(outcome) && sentence(job.summary)}</p>`;
  }
  if (rolling && progress && progress.desired > 0) {
    return html`<p class="remark">${meter(progress.healthy, progress.desired)} ${progress.healthy} of ${progress.desired} healthy</p>`;
  }
  const wentWell = outcome === 'deployed' || outcome === 'unchanged' || outcome === 'completed' || outcome === 'pruned';
  const ailing = job.drift === 'in-sync' ? (AILMENTS[job.health] ?? job.driftSummary) : job.driftSummary;
  const words = wentWell ? (job.suspended ?? ailing) : job.summary;
  return html`<p class="remark">${sentence(words)}</p>`;
}

function commitSought(facade: Facade, { q = '' }: Query): string | undefined {
  return /^[\da-f]{7,64}$/i.test(q.trim()) ? facade.commits(q.trim().toLowerCase())[0]?.sha : undefined;
}

function nothing(links: Links, { filtered, commit }: { filtered: boolean; commit: string | undefined }): Markup {
  if (commit)
    return html`<p class="card empty">No job is still as commit ${commitLink(links, commit)} left it. Its page says what it did.</p>`;
  return filtered
    ? html`<p class="card empty">No job matches. <a href="${links.to('/')}">Clear the filters</a></p>`
    : html`<p class="card empty">Jobs appear here as soon as Drover has read them from Git.</p>`;
}
