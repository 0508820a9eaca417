import { html, raw } from 'hono/html';
import { formatTime } from '../../model/duration.js';
import { shortSha } from '../../model/identity.js';
import type { Change } from '../../model/report.js';
import { oneLine } from '../../model/text.js';
import { isMultiLine, valueDiff, valueText } from './diff-lines.js';
import { STYLE } from './html-style.js';
import type { Item, View } from './view.js';

type Markup = ReturnType<typeof html>;

const LINE_CLASSES = { '+': 'new', '-': 'old', '~': '', ' ': '' };
/** Longer lists start folded. */
const MOST_UNFOLDED = 12;

/** One page with no script and no request, so that it can be mailed, or opened from a CI artifact. */
export async function htmlReport(view: View): Promise<string> {
  const { quiet, aside } = view;
  const title = view.kind === 'plan' ? 'Plan' : 'Drift report';
  const quietNames = quiet.map(({ label }) => label);
  // prettier-ignore
  const page = await html`<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>${title}: ${view.name} · Drover</title>
<style>${raw(STYLE)}</style>
</head>
<body>
${header(view, title)}
<main>
${warnings(view.warnings)}
${view.items.map(card)}
${nameList(`${quiet.length} ${quiet[0]?.category.name}`, quietNames)}
${nameList(aside.title, aside.names)}
</main>
<footer>Made by <code>drover ${view.kind}</code>, which changes nothing in Nomad.</footer>
</body>
</html>
`;
  return page.toString();
}

// prettier-ignore
function header(view: View, title: string): Markup {
  const { commit, generatedAt, counts } = view;
  return html`<header>
<p class="eyebrow">${title} · <b>${view.name}</b></p>
<h1>${view.headline}</h1>
<p class="meta">${commit && html`<span>Commit <code title="${commit}">${shortSha(commit)}</code></span>`}
${generatedAt && html`<time datetime="${generatedAt}">${formatTime(Date.parse(generatedAt))}</time>`}</p>
<div class="bar" aria-hidden="true">${counts.map(({ tone, count }) => html`<i class="${tone}" style="flex-grow:${count}"></i>`)}</div>
<ul class="counts">${counts.map(({ tone, count, name }) => html`<li class="${tone}"><b>${count}</b> ${name}</li>`)}</ul>
</header>`;
}

// prettier-ignore
function card(item: Item): Markup {
  const facts = [item.label.startsWith(item.file) ? '' : item.file, ...item.facts].filter(Boolean);
  return html`<article class="${item.category.tone}">
<h2><span class="badge">${item.category.name}</span> <span class="job">${item.label}</span></h2>
<p>${item.summary}</p>
<p class="meta">${facts.map((fact) => html`<span>${fact}</span> `)}</p>
${warnings(item.warnings)}
${changesTable(item.changes)}
</article>
`;
}

// prettier-ignore
export function changesTable(changes: readonly Change[]): Markup | '' {
  return changes.length === 0 ? '' : html`<table>
<thead><tr><th scope="col">Field</th><th scope="col">In Nomad</th><th scope="col">In Git</th></tr></thead>
<tbody>${changes.map(changeRow)}</tbody>
</table>`;
}

// prettier-ignore
function changeRow(change: Change): Markup {
  const field = html`<th scope="row">${oneLine(change.path)}</th>`;
  if (isMultiLine(change)) {
    const lines = valueDiff(change).map(({ sign, text }) => html`<span class="${LINE_CLASSES[sign]}">${sign} ${text}\n</span>`);
    return html`<tr>${field}<td colspan="2"><pre>${lines}</pre></td></tr>`;
  }
  if (change.old === null && change.new === null) {
    const words = { added: 'only in Git', removed: 'only in Nomad', edited: 'differs' };
    return html`<tr>${field}<td colspan="2"><em>${words[change.kind]}</em></td></tr>`;
  }
  const before = change.old === null ? html`<em>not set</em>` : html`<del class="old">${valueText(change.old)}</del>`;
  const after = change.new === null ? html`<em>not set</em>` : html`<ins class="new">${valueText(change.new)}</ins>`;
  return html`<tr>${field}<td data-side="Nomad">${before}</td><td data-side="Git">${after}</td></tr>`;
}

// prettier-ignore
function warnings(lines: readonly string[]): Markup | '' {
  return lines.length === 0 ? '' : html`<ul class="warnings">${lines.map((line) => html`<li>${line}</li>`)}</ul>`;
}

// prettier-ignore
function nameList(title: string, names: readonly string[]): Markup | '' {
  if (names.length === 0) return '';
  return html`<details${names.length <= MOST_UNFOLDED ? ' open' : ''}><summary>${title}</summary>
<ul class="names">${names.map((name) => html`<li>${name}</li>`)}</ul></details>`;
}
