// What the figures are held against, and how both are printed.
import type { Figures } from './measure.ts';
import { COMMITS } from './upkeep.ts';

type Unit = 'ms' | 'MB' | 'x' | '%' | '';

const ROWS: [name: string, label: string, unit: Unit][] = [
  ['drift', 'drover drift', 'ms'],
  ['no-change sync', 'drover sync, no change', 'ms'],
  ['floor drift', '  floor', 'ms'],
  ['cli plan', '  nomad job plan (scaled)', 'ms'],
  ['first sync', 'drover sync, first', 'ms'],
  ['floor sync', '  floor', 'ms'],
  ['cli run', '  nomad job run -detach (scaled)', 'ms'],
  ['slow drift', 'drover drift, 50 ms a round trip', 'ms'],
  ['variables first', 'as many encrypted Variables: first sync', 'ms'],
  ['variables unchanged', '  sync, no change', 'ms'],
  ['variables requests', "  its requests, the ledger's included", ''],
  ['drift shown', 'operator: edit to drift shown', 'ms'],
  ['webhook to register', 'operator: webhook to register', 'ms'],
  ['verdict to status', 'operator: verdict to commit status', 'ms'],
  ['takeover', 'operator: kill -9 to takeover', 'ms'],
  ['idle requests', 'operator: requests in an idle pass', ''],
  ['heartbeats', '  lease and watch, a minute', ''],
  ['memory', 'operator: peak memory', 'MB'],
  ['memory deploying', 'operator: peak in a first deployment', 'MB'],
  ['memory over commits', `operator: peak over ${COMMITS} commits`, 'MB'],
  ['memory early', '  commits 101 to 200', 'MB'],
  ['memory late', '  the last 100', 'MB'],
];

export interface Target {
  label: string;
  /** NaN if its part or size was not run. */
  value: number;
  unit: Unit;
  bound: 'at least' | 'at most' | 'under';
  limit: number;
}

export function targetsOf(figures: Figures): Target[] {
  const at = (name: string, size = 1000) => figures.median(name, size);
  const worst = (name: string, size: number) => figures.all(name, size).toSorted((a, b) => b - a)[0] ?? NaN;
  const rows: [string, number, Unit, Target['bound'], number][] = [
    ['drift against nomad job plan, 1,000 jobs', at('cli plan') / at('drift'), 'x', 'at least', 50],
    ['no-change sync against nomad job plan, 1,000 jobs', at('cli plan') / at('no-change sync'), 'x', 'at least', 50],
    ['first sync against nomad job run, 1,000 jobs', at('cli run') / at('first sync'), 'x', 'at least', 5],
  ];
  for (const name of ['drift', 'no-change sync', 'first sync']) {
    rows.push([`${name}, from 1,000 to 10,000 jobs`, at(name, 10_000) / at(name), 'x', 'at most', 12]);
  }
  const growth = 100 * (at('memory late') / at('memory early') - 1);
  rows.push(
    ['--help against a bare node', at('help', 0) / at('node', 0), 'x', 'at most', 3],
    ['drift with 50 ms a round trip, 1,000 jobs', at('slow drift'), 'ms', 'under', 5000],
    ['requests for 1,000 unchanged Variables', worst('variables requests', 1000), '', 'at most', 20],
    ['reads of those Variables', worst('variables reads', 1000), '', 'at most', 0],
    ['runs of sops for them', worst('sops runs', 1000), '', 'at most', 0],
    ['operator memory, 1,000 jobs', at('memory'), 'MB', 'at most', 150],
    ['operator memory, 10,000 jobs', at('memory', 10_000), 'MB', 'at most', 400],
    ['operator memory in a first deployment, 1,000 jobs', at('memory deploying'), 'MB', 'at most', 150],
    ['operator memory in a first deployment, 10,000 jobs', at('memory deploying', 10_000), 'MB', 'at most', 400],
    [`operator memory over ${COMMITS} commits, 1,000 jobs`, at('memory over commits'), 'MB', 'at most', 150],
    // Resident memory wanders by a few percent with the collector's timing.
    [`operator growth over ${COMMITS} commits, 1,000 jobs`, growth, '%', 'at most', 3],
  );
  for (const size of [1000, 10_000]) {
    const jobs = `${show(size, '')} jobs`;
    rows.push(
      [`requests in an idle pass, ${jobs}`, worst('idle requests', size), '', 'at most', 5],
      [`drift shown, ${jobs}`, at('drift shown', size), 'ms', 'at most', 1000],
      [`webhook to register, ${jobs}`, at('webhook to register', size), 'ms', 'at most', 1000],
      [`verdict to commit status, ${jobs}`, at('verdict to status', size), 'ms', 'at most', 500],
    );
  }
  rows.push(['takeover after kill -9, 1,000 jobs', at('takeover'), 'ms', 'at most', 15_000]);
  return rows.map(([label, value, unit, bound, limit]) => ({ label, value, unit, bound, limit }));
}

export function verdictOn({ value, bound, limit }: Target): 'met' | 'MISSED' | 'not run' {
  if (Number.isNaN(value)) return 'not run';
  return { 'at least': value >= limit, 'at most': value <= limit, under: value < limit }[bound] ? 'met' : 'MISSED';
}

function show(value: number, unit: Unit): string {
  if (Number.isNaN(value)) return '';
  const digits = (number: number) => number.toLocaleString('en', { maximumSignificantDigits: 3 });
  if (unit === 'ms') return value < 1000 ? `${digits(value)} ms` : `${digits(value / 1000)} s`;
  return unit === 'MB' ? `${digits(value)} MB` : digits(value) + unit;
}

function table(rows: string[][]): string {
  const widths = rows[0].map((_, column) => Math.max(...rows.map((row) => row[column].length)));
  const line = (row: string[]) => row.map((cell, column) => cell.padEnd(widths[column])).join('   ');
  return rows.map((row) => line(row).trimEnd()).join('\n');
}

export function report(figures: Figures, sizes: number[]): string {
  const cell = (name: string, size: number, unit: Unit) => {
    const runs = figures.all(name, size);
    const range = ` (${show(Math.min(...runs), unit)} to ${show(Math.max(...runs), unit)})`;
    return show(figures.median(name, size), unit) + (new Set(runs).size > 1 ? range : '');
  };
  const measured = ROWS.map(([name, label, unit]) => [label, ...sizes.map((size) => cell(name, size, unit))]);
  const targets = targetsOf(figures).map((target) => {
    const { label, value, unit, bound, limit } = target;
    return [label, show(value, unit), `${bound} ${show(limit, unit)}`, verdictOn(target)];
  });
  const heading = ['Median (least to most)', ...sizes.map((size) => `${show(size, '')} jobs`)];
  const start = `drover --help: ${cell('help', 0, 'ms')}. A bare node: ${cell('node', 0, 'ms')}.`;
  return [
    table([heading, ...measured.filter(([, ...cells]) => cells.some(Boolean))]),
    ...(figures.all('help', 0).length > 0 ? [start] : []),
    table([['Target', 'Measured', 'Wanted', ''], ...targets]),
  ].join('\n\n');
}
