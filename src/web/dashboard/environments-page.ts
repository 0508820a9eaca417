/** The sources side by side: for each job, its image, commit, outcome and health in each. */
import { html } from 'hono/html';
import { keyOfEntry } from '../../model/report.js';
import { compareText, oneLine } from '../../model/text.js';
import type { Facade } from '../../operator/facade.js';
import { atMost } from '../../timing/timers.js';
import { type JobView, jobViews } from '../job-view.js';
import { crumbs, type Page } from './layout.js';
import type { Links } from './links.js';
import { pageOf } from './listing.js';
import { commitLink, dot, idOf, jobBadge, type Markup, pager } from './parts.js';
import { troubles } from './sources.js';
import { HEALTH_TONES } from './standing.js';

/** A cluster that does not answer delays the page no longer. The next live update has what came later. */
const PATIENCE = 500;

export async function environmentsPage(facade: Facade, links: Links, page: number): Promise<Page> {
  const sources = facade.targets().map(({ source }) => source);
  const jobs = jobViews(facade).filter(({ kind, id, outcome }) => !kind && id !== null && outcome !== 'pruned');
  const slice = pageOf([...new Set(jobs.map(({ id }) => id ?? ''))].sort(compareText), page);
  const shown = jobs.filter(({ id }) => slice.items.includes(id ?? ''));
  const images = new Map<JobView, readonly string[]>();
  const read = async (job: JobView): Promise<void> => {
    const key = keyOfEntry(job);
    if (key && job.liveVersion !== null)
      images.set(job, await facade.images({ ...key, cluster: job.cluster }, job.liveVersion));
  };
  await atMost(PATIENCE, Promise.allSettled(shown.map(read)));

  const rows = slice.items.map((id) => {
    const own = shown.filter((job) => job.id === id);
    const differs = new Set(own.flatMap((job) => images.get(job)?.join() ?? [])).size > 1;
    const cells = sources.map(({ name }) => {
      const here = own.filter(({ source }) => source === name);
      return html`<td data-label="${name}">${here.length === 0 ? html`<span class="absent">–</span>` : here.map((job) => cell(links, job, images.get(job)))}</td>`;
    });
    return html`<tr id="${idOf(id)}"><th scope="row">${oneLine(id)}${differs && html`<span class="tag">images differ</span>`}</th>${cells}</tr>`;
  });
  const heads = sources.map(
    ({ name, cluster }) =>
      html`<th scope="col">${name}${cluster && cluster !== name && html`<span class="tag">${cluster}</span>`}</th>`,
  );
  return {
    title: 'Environments',
    content: html`<header class="lead" id="lead">${crumbs(links)}<h1>Environments</h1></header>
      <div class="notices" id="notices">${troubles(facade.state(), sources)}</div>
      <section class="card environments" id="environments">
        <table><thead><tr><th scope="col">Job</th>${heads}</tr></thead><tbody>${rows}</tbody></table>
      </section>
      ${pager(slice, (to) => links.to('/environments', { page: to }))}`,
  };
}

function cell(links: Links, job: JobView, images: readonly string[] = []): Markup {
  const [key, { cluster, commit, health }] = [keyOfEntry(job), job];
  return html`<div>
    ${images.map((image) => html`<code>${oneLine(image)}</code>`)}
    <p class="meta">
      ${jobBadge(job)} ${health !== 'none' && dot(health, HEALTH_TONES[health])} ${commit && commitLink(links, commit)}
      ${key && html`<a href="${links.job({ ...key, cluster })}">${key.region}/${key.namespace}</a>`}
    </p>
  </div>`;
}
