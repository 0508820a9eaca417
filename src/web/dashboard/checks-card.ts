/** Each check of a job's rollout, with a query's readings plotted against its bounds. */
import { html } from 'hono/html';
import { shownValue } from '../../decide/readings.js';
import { oneLine } from '../../model/text.js';
import type { CheckView, QueryView, SmokeView } from '../check-view.js';
import { badge, type Markup, sentence } from './parts.js';

const PLOT = { width: 600, height: 96, margin: 14, labels: 84, axis: 22 };
const TONES = { good: 'good', bad: 'bad', none: 'warn', passed: 'good', failed: 'bad', lost: 'warn' } as const;

export function checksCard(checks: readonly CheckView[]): Markup | '' {
  if (checks.length === 0) return '';
  const items = checks.map(
    (check) => html`<li>
      <p class="meta"><strong>${oneLine(check.name)}</strong> ${'readings' in check ? lastReading(check) : smokeResult(check)}</p>
      ${check.note && html`<p class="soft">${sentence(check.note)}</p>`} ${'readings' in check && plot(check)}
    </li>`,
  );
  return html`<section class="card" id="checks"><header><h2>Checks</h2></header><ul class="checks">${items}</ul></section>`;
}

function lastReading({ readings }: QueryView): Markup {
  const { value = null, state = 'none' } = readings.at(-1) ?? {};
  return badge(value !== null ? shownValue(value) : state === 'none' ? 'no reading' : 'infinite', TONES[state]);
}

function smokeResult({ result, child }: SmokeView): Markup {
  return html`${badge(result ?? 'running', result ? TONES[result] : 'info')} ${child && html`<code>${oneLine(child)}</code>`}`;
}

/** A reading that has no number is a ring on the base line. */
function plot({ name, min, max, readings }: QueryView): Markup {
  const { width, height, margin, labels, axis } = PLOT;
  const bounds = Object.entries({ min, max }).flatMap(([word, value]) => (value === null ? [] : { word, value }));
  const values = [...bounds, ...readings].flatMap(({ value }) => value ?? []);
  const [low, high] = [Math.min(...values), Math.max(...values)];
  const times = readings.map(({ at }) => Date.parse(at ?? ''));
  const [first = 0, last = 0] = [times[0], times.at(-1)];
  const x = (index: number): number =>
    Math.round(
      labels + (width - labels - margin) * (last > first ? ((times[index] ?? 0) - first) / (last - first) : 1),
    );
  const y = (value: number): number =>
    Math.round(margin + (height - 3 * margin) * (high > low ? (high - value) / (high - low) : 0.5));
  const lines = bounds.map(
    ({ word, value }) =>
      html`<line x1="${labels}" x2="${width}" y1="${y(value)}" y2="${y(value)}"></line><text y="${y(value) + 4}">${word} ${shownValue(value)}</text>`,
  );
  const points = readings.flatMap(({ value }, index) => (value === null ? [] : `${x(index)},${y(value)}`));
  const dots = readings.map(
    ({ at, value, state }, index) =>
      html`<circle class="${TONES[state]} ${value === null && 'ring'}" cx="${x(index)}" cy="${value === null ? height - margin / 2 : y(value)}" r="3.5"><title>${value ?? 'no number'} at ${at}</title></circle>`,
  );
  const latest = readings.at(-1)?.value ?? 'no number';
  const label = `${oneLine(name)}: last read ${latest}; ${bounds.map(({ word, value }) => `${word} ${value}`).join(', ')}`;
  return html`<svg class="plot" viewBox="0 0 ${width} ${height + axis}" role="img" aria-label="${label}">${lines}<polyline points="${points.join(' ')}"></polyline>${dots}${timeAxis(times)}</svg>`;
}

/** The times of the first and the last reading, and the one half-way. A single reading stands at the right. */
function timeAxis(times: readonly number[]): Markup | '' {
  const { width, height, margin, labels, axis } = PLOT;
  const [first = NaN, last = NaN] = [times[0], times.at(-1)];
  if (Number.isNaN(first + last)) return '';
  const right = width - margin;
  const marks = [
    { x: labels, at: first, anchor: 'start' },
    { x: (labels + right) / 2, at: (first + last) / 2, anchor: 'middle' },
    { x: right, at: last, anchor: 'end' },
  ].slice(last > first ? 0 : -1);
  const ticks = marks.map(
    ({ x, at, anchor }) =>
      html`<path d="M${x} ${height}v4"></path><text x="${x}" y="${height + axis - 4}" text-anchor="${anchor}">${new Date(at).toISOString().slice(11, 19)}</text>`,
  );
  return html`<g class="axis"><path d="M${labels} ${height}H${right}"></path><text y="${height + axis - 4}">UTC</text>${ticks}</g>`;
}
