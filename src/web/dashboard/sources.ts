import { html } from 'hono/html';
import { oneLine } from '../../model/text.js';
import type { OperatorState } from '../../operator/facade.js';
import type { SourceStatus } from '../../operator/target-status.js';
import type { JobView } from '../job-view.js';
import type { Links } from './links.js';
import { commitLink, count, type Markup, notice, sentence, time } from './parts.js';

const MOST_WARNINGS = 5;

export function sourceLine(links: Links, source: SourceStatus): Markup {
  const { name, owner, location, branch, commit, fetchedAt } = source;
  return html`<p class="meta source">
    <strong title="${location}">${name === 'default' ? (owner ?? name) : name}</strong>
    ${branch && html`<span>${oneLine(branch)}</span>`}
    ${commit && html`<span class="subject">${commitLink(links, commit.sha)} ${oneLine(commit.subject)}</span>`}
    ${fetchedAt && html`<span>checked ${time(fetchedAt)}</span>`}
  </p>`;
}

export function isTroubled({ fetchError, passError }: SourceStatus): boolean {
  return fetchError !== null || passError !== null;
}

/** Why what the page shows may not be the latest. */
export function troubles(state: OperatorState, sources: readonly SourceStatus[]): Markup[] {
  const notices = sources.flatMap(({ name, fetchError, passError }) => {
    const of = sources.length > 1 ? ` for ${name}` : '';
    const trouble = (title: string, text: string | null): Markup[] =>
      text === null ? [] : [notice('bad', title, sentence(text))];
    return [...trouble(`Cannot read Git${of}.`, fetchError), ...trouble(`Cannot reconcile${of}.`, passError)];
  });
  return state.notReady && notices.length === 0 ? [notice('warn', 'Not ready.', sentence(state.notReady))] : notices;
}

/** One notice for each region whose jobs are out of sight. */
export function unseenRegions(jobs: readonly JobView[]): Markup[] {
  const regions = new Map<string, string>();
  for (const { region, lastSeen } of jobs) if (region !== null && lastSeen !== null) regions.set(region, lastSeen);
  return [...regions].map(([region, lastSeen]) =>
    notice(
      'warn',
      `No recent view of region ${oneLine(region)}.`,
      html`It was last seen ${time(lastSeen)}, so the drift and health of its jobs are unknown.`,
    ),
  );
}

export function warnings(sources: readonly SourceStatus[]): Markup[] {
  const all = sources.flatMap(({ name, warnings: own, undeliveredStatuses: owed }) => {
    const late =
      owed > 0 ? [`${count(owed)} commit ${owed === 1 ? 'status has' : 'statuses have'} yet to reach the forge.`] : [];
    return [...late, ...own].map((text) => (sources.length > 1 ? `${name}: ${text}` : text));
  });
  const rest = all.length > MOST_WARNINGS ? [`${count(all.length - MOST_WARNINGS)} more are in /api/v1/sources.`] : [];
  return [...all.slice(0, MOST_WARNINGS), ...rest].map((text) => notice('warn', 'Warning:', oneLine(text)));
}
