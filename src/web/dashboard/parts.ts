/** Small pieces of pages. Everything goes through `html`, which escapes what it is given. */
import { createHash } from 'node:crypto';
import { html } from 'hono/html';
import { formatTime } from '../../model/duration.js';
import { shortSha } from '../../model/identity.js';
import { type JobEntry, keyOfEntry } from '../../model/report.js';
import { oneLine } from '../../model/text.js';
import type { JobView } from '../job-view.js';
import type { Links } from './links.js';
import { PAGE_SIZE, type Slice } from './listing.js';
import { type Shade, STANDING_NAMES, STANDINGS, type Tally, toneOfEvent } from './standing.js';

export type Markup = ReturnType<typeof html>;

const NUMBERS = new Intl.NumberFormat('en');

export function count(amount: number, noun?: string): string {
  return NUMBERS.format(amount) + (noun ? ` ${noun}${amount === 1 ? '' : 's'}` : '');
}

/** Summaries are written to follow a job's name, so they start in lower case. A file name or a version stays as it is. */
export function sentence(text: string): string {
  return oneLine(text).replace(/^[a-z](?=[a-z]*([,:]? |$))/, (first) => first.toUpperCase());
}

/** An element's id, by which a live update knows it again wherever it has moved. */
export function idOf(...parts: readonly (string | number | null)[]): string {
  return `k${createHash('sha256').update(JSON.stringify(parts)).digest('hex').slice(0, 12)}`;
}

/** `git-ahead` as "Git ahead". */
export function spoken(word: string): string {
  return word.replace(/^git-/, 'Git-').replaceAll('-', ' ');
}

export function badge(word: string, tone: Shade): Markup {
  return html`<span class="badge ${tone}">${spoken(word)}</span>`;
}

export function outcomeBadge(outcome: string | null): Markup {
  return outcome === null ? badge('in progress', 'info') : badge(outcome, toneOfEvent(outcome));
}

export function jobBadge({ rolling, progress, outcome }: JobView): Markup {
  return rolling && progress ? badge(progress.phase, 'info') : outcomeBadge(rolling ? null : outcome);
}

export function dot(word: string, tone: Shade): Markup {
  return html`<span class="dot ${tone}">${spoken(word)}</span>`;
}

/** The browser turns it into "3 min ago". Doing that here would make every page differ from its last rendering. */
export function time(when: string | number): Markup {
  const date = new Date(when);
  if (Number.isNaN(date.getTime())) return html``;
  const text = formatTime(date.getTime());
  return html`<time datetime="${date.toISOString()}" title="${text}">${text}</time>`;
}

export function commitLink(links: Links, sha: string): Markup {
  return html`<a class="sha" href="${links.commit(sha)}">${shortSha(sha)}</a>`;
}

export function jobName(links: Links, entry: JobEntry & { readonly cluster?: string }, commit?: string): Markup {
  const { cluster } = entry;
  const key = keyOfEntry(entry);
  if (!key) return html`<span class="name">${oneLine(entry.id ?? entry.file)}</span>`;
  const namespace = ['default', ''].includes(key.namespace) ? '' : html`<span>${key.namespace}/</span>`;
  return html`<a class="name" href="${links.job({ ...key, cluster }, commit)}">${namespace}${oneLine(key.id)}</a>${cluster && html`<span class="tag">${cluster}</span>`}${key.kind && html`<span class="tag">${key.kind}</span>`}`;
}

export function meter(value: number, most: number): Markup {
  return html`<progress aria-label="Healthy allocations" max="${Math.max(most, 1)}" value="${value}"></progress>`;
}

/** One failing job among thousands still gets a sliver. It is SVG because the content security policy bars inline styles. */
export function tallyBar(tally: Tally): Markup {
  const names = STANDING_NAMES.filter((name) => tally[name] > 0);
  const least = totalOf(tally) / 25;
  let x = 0;
  const pieces = names.map((name) => {
    const width = Math.max(tally[name], least);
    x += width;
    return html`<rect class="${STANDINGS[name].tone}" x="${x - width}" width="${width}" height="1"></rect>`;
  });
  return html`<svg class="tally" viewBox="0 0 ${x} 1" preserveAspectRatio="none" aria-hidden="true">${pieces}</svg>`;
}

export function totalOf(tally: Tally): number {
  return STANDING_NAMES.reduce((sum, name) => sum + tally[name], 0);
}

export function notice(tone: Shade, title: string, body: Markup | string): Markup {
  return html`<p class="notice ${tone}"><strong>${title}</strong> ${body}</p>`;
}

export function reasonList(reasons: readonly string[]): Markup | '' {
  if (reasons.length === 0) return '';
  return html`<ul class="reasons">${reasons.map((reason) => html`<li>${oneLine(reason)}</li>`)}</ul>`;
}

export function pager({ items, page, pages, total }: Slice<unknown>, link: (page: number) => string): Markup | '' {
  if (pages === 1) return '';
  const first = (page - 1) * PAGE_SIZE + 1;
  const step = (rel: string, label: string, to: number): Markup =>
    to < 1 || to > pages
      ? html`<span class="button" aria-disabled="true">${label}</span>`
      : html`<a class="button" id="${rel}" rel="${rel}" href="${link(to)}">${label}</a>`;
  return html`<nav class="pager" id="pager" aria-label="Pages">
    <span>${count(first)}–${count(first + items.length - 1)} of ${count(total)}</span>
    ${step('prev', 'Previous', page - 1)} ${step('next', 'Next', page + 1)}
  </nav>`;
}
