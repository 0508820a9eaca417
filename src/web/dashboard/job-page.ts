/** One job: how it stands and why, what differs from Git, and what has happened to it. */
import { html } from 'hono/html';
import { isBad } from '../../model/outcome.js';
import type { HistoryEntry } from '../../model/record.js';
import type { Progress } from '../../model/report.js';
import { isResourceRecord } from '../../model/resource.js';
import { oneLine } from '../../model/text.js';
import { changesTable } from '../../report/formats/html.js';
import { MOVED, shownChanges } from '../../report/formats/view.js';
import type { Facade } from '../../operator/facade.js';
import { checkViews } from '../check-view.js';
import type { JobView } from '../job-view.js';
import { jobButtons } from './buttons.js';
import { checksCard } from './checks-card.js';
import { crumbs, type Page, type Viewer } from './layout.js';
import type { Links } from './links.js';
import { outputCard } from './output-card.js';
import {
  badge,
  commitLink,
  count,
  dot,
  idOf,
  jobBadge,
  type Markup,
  meter,
  notice,
  outcomeBadge,
  reasonList,
  sentence,
  spoken,
  time,
} from './parts.js';
import { troubles, unseenRegions } from './sources.js';
import { DRIFT_TONES, HEALTH_TONES, STATE_TONES, toneOfEvent } from './standing.js';
import { type JobDetails, commitDetails, resultAt } from '../details.js';

const MOST_CHANGES = 200;

/** `sha` is the commit whose status led here, if one did. */
export function jobPage(facade: Facade, viewer: Viewer, details: JobDetails, sha: string | undefined): Page {
  const { links, may } = viewer;
  const { key, job, nomadUrl } = details;
  const { kind, region, namespace } = key;
  const state = facade.state();
  const past = sha !== undefined && !isAsAt(facade, details, sha) ? thenCard(facade, links, details, sha) : '';
  const sources = facade
    .targets()
    .map(({ source }) => source)
    .filter(({ name }) => name === job.source);
  return {
    title: `${oneLine(key.id)} in ${oneLine(region)}`,
    content: html`<header class="lead" id="lead">
        ${crumbs(
          links,
          html`<a href="${links.to('/', { region })}">${region}</a>`,
          namespace === ''
            ? html`<a href="${links.to('/', { kind })}">${kind}</a>`
            : html`<a href="${links.to('/', { region, namespace })}">${namespace}</a>`,
        )}
        <h1>${oneLine(key.id)}</h1>
        <div class="tools" id="job-tools">
          ${may.act && !state.dryRun && jobButtons(links, details)}
          ${nomadUrl && html`<a class="button" id="nomad" href="${nomadUrl}" rel="noreferrer">Open in Nomad<span aria-hidden="true">↗</span></a>`}
        </div>
      </header>
      <div class="notices" id="notices">${troubles(state, sources)}${unseenRegions([job])}${job.suspended && notice('warn', 'Suspended.', sentence(job.suspended))}</div>
      <div class="columns" id="columns">
        <div class="stack">${past} ${nowCard(job, past ? 'Now' : job.rolling ? 'Rollout' : 'Outcome')} ${checksCard(checkViews(details.record))} ${outputCard(viewer, details)} ${diffCard(job)} ${historyCard(links, details.history, sha)}</div>
        ${facts(links, details)}
      </div>`,
  };
}

/** Whether the job still stands as that commit left it. A heal or a crash since is not what the commit's status was about. */
function isAsAt(facade: Facade, details: JobDetails, sha: string): boolean {
  const { commit, outcome, version, rolling } = details.job;
  const then = resultAt(details, commitDetails(facade, sha), sha);
  const isSame =
    !then || !('open' in then) || (then.version === version && then.outcome === (rolling ? null : outcome));
  return commit !== null && commit.startsWith(sha) && isSame;
}

function thenCard(facade: Facade, links: Links, details: JobDetails, sha: string): Markup {
  const commit = commitDetails(facade, sha);
  const found = resultAt(details, commit, sha);
  const subject = commit?.commit?.subject;
  const { tone, mark, words } = !found
    ? {
        tone: 'quiet',
        mark: '',
        words: commit?.commit ? 'This commit did not change it.' : 'Nothing is kept of this commit.',
      }
    : 'state' in found
      ? { tone: STATE_TONES[found.state], mark: badge(found.state, STATE_TONES[found.state]), words: found.description }
      : describeOutcome('event' in found ? found.event : found.outcome, found.summary);
  return html`<section class="card verdict ${tone}" id="then">
    <header>
      <h2>At commit ${commitLink(links, sha)}</h2>
      ${mark}
      <span class="soft">${subject && oneLine(subject)}</span>
    </header>
    <p class="summary">${sentence(words)}</p>
  </section>`;
}

function describeOutcome(outcome: string | null, words: string): { tone: string; mark: Markup; words: string } {
  return { tone: outcome === null ? 'info' : toneOfEvent(outcome), mark: outcomeBadge(outcome), words };
}

function nowCard(job: JobView, title: string): Markup {
  const { outcome, summary } = job;
  const progress = job.rolling || !isBad(outcome) ? job.progress : null;
  const reasons = [...new Set([...job.reasons, ...(job.progress?.reasons ?? [])])];
  // The summary ends with the first reason, which would then be said twice.
  const headline =
    reasons[0] && summary.endsWith(`: ${reasons[0]}`) ? summary.slice(0, -reasons[0].length - 2) : summary;
  return html`<section class="card verdict ${job.rolling ? 'info' : toneOfEvent(outcome)}" id="now">
    <header><h2>${title}</h2>${jobBadge(job)}</header>
    ${headline !== progress?.phase && html`<p class="summary">${sentence(headline)}</p>`}
    ${progress && progressBar(progress)} ${reasonList(reasons)}
    ${job.held && html`<p class="soft">Held: this spec is not submitted again until Git changes it or someone retries.</p>`}
  </section>`;
}

function progressBar({ healthy, desired, startedAt }: Progress): Markup {
  return html`<div class="progress">
    ${meter(healthy, desired)}
    <p class="meta">${desired > 0 && html`<strong>${healthy} of ${desired} healthy</strong>`}<span>started ${time(startedAt)}</span></p>
  </div>`;
}

function diffCard({ drift, summary, driftSummary, moved, since, changes }: JobView): Markup | '' {
  const shown = shownChanges(changes);
  if (drift === 'in-sync' && shown.length === 0) return '';
  return html`<section class="card diff" id="diff">
    <header>
      <h2>Difference from Git</h2>
      <span class="soft">${moved && MOVED[moved]} ${since && time(since)}</span>
    </header>
    ${(driftSummary !== summary || shown.length === 0) && html`<p>${sentence(driftSummary)}</p>`}
    ${changesTable(shown.slice(0, MOST_CHANGES))}
    ${shown.length > MOST_CHANGES && html`<p class="soft">${count(shown.length - MOST_CHANGES, 'more change')}: <code>drover drift</code> shows them all.</p>`}
  </section>`;
}

function historyCard(links: Links, history: readonly HistoryEntry[], sha: string | undefined): Markup | '' {
  if (history.length === 0) return '';
  const entries = history.toReversed().map((entry) => historyItem(links, entry, { marked: entry.commit === sha }));
  return html`<section class="card" id="history"><header><h2>History</h2></header><ol class="timeline">${entries}</ol></section>`;
}

function historyItem(links: Links, entry: HistoryEntry, { marked }: { marked: boolean }): Markup {
  const { at, event, summary, commit, version, by, reason } = entry;
  // "Deployed" over "deployed v3" would say it twice.
  const brief = summary.startsWith(event) && summary.length < 50;
  const saysVersion = version === null || (brief && summary.split(' ').includes(`v${version}`));
  return html`<li id="${idOf(at, event, summary)}" class="${toneOfEvent(event)} ${marked && 'marked'}">
    <p class="meta">
      <strong>${sentence(brief ? summary : spoken(event))}</strong>
      ${!saysVersion && html`<span>v${version}</span>`} ${commit && commitLink(links, commit)}
      ${by && html`<span>by ${oneLine(by)}</span>`} ${time(at)}
    </p>
    ${!brief && html`<p>${sentence(summary)}</p>`} ${reason && html`<blockquote>${oneLine(reason)}</blockquote>`}
  </li>`;
}

function facts(links: Links, { key, job, record }: JobDetails): Markup {
  const commit = job.commit ?? record?.commit;
  const rows = {
    Drift: dot(job.drift, DRIFT_TONES[job.drift]),
    Health: dot(job.health, HEALTH_TONES[job.health]),
    'Last seen': job.lastSeen && time(job.lastSeen),
    Version: job.liveVersion !== null && `v${job.liveVersion}`,
    Judged: job.version !== null && job.version !== job.liveVersion && `v${job.version}`,
    Restored: job.rolledBackTo != null && `v${job.rolledBackTo}`,
    Commit: commit && commitLink(links, commit),
    Updated: job.updatedAt && time(job.updatedAt),
    Cluster: key.cluster,
    Region: key.region,
    Namespace: key.namespace,
    Kind: key.kind,
    Type: record && !isResourceRecord(record) && record.kind,
    Owner: job.owner ?? record?.owner,
    File: html`<code>${oneLine(job.file)}</code>`,
  };
  const shown = Object.entries(rows).map(([name, value]) => value && html`<dt>${name}</dt><dd>${value}</dd>`);
  return html`<aside class="card" id="facts" aria-label="Facts"><dl>${shown}</dl></aside>`;
}
