// What the figures are held against, and how both are printed.
import { type Figures, median } from './measure.ts';
import { SOURCES } from './sources.ts';
import { COMMITS } from './upkeep.ts';

type Unit = 'ms' | 'MB' | 'x' | '%' | '';

const ROWS: [name: string, label: string, unit: Unit][] = [
  ['drift', 'drover drift', 'ms'],
  ['no-change sync', 'drover sync, no change', 'ms'],
  ['floor drift', '  floor', 'ms'],
  ['cli plan', '  nomad job plan (scaled)', 'ms'],
  ['drift requests', '  requests of that drift', ''],
  ['sync requests', '  requests of that sync', ''],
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
  ['sources first', `${SOURCES} sources: first deployment`, 'ms'],
  ['sources start', '  start, with no change', 'ms'],
  ['sources webhook', '  webhook to register', 'ms'],
  ['sources requests', '  requests after one push', ''],
  ['sources memory', '  peak memory', 'MB'],
];

export interface Target {
  label: string;
  /** NaN if its part or size was not run. */
  value: number;
  /** For a ratio: what it was in each run. */
  runs: number[];
  unit: Unit;
  bound: 'at least' | 'at most' | 'under';
  limit: number;
  /** A stricter limit, which is reported and fails no run. */
  goal?: number;
}

type Measured = Pick<Target, 'value' | 'runs'>;
type Row = [
  label: string,
  measured: number | Measured,
  unit: Unit,
  bound: Target['bound'],
  limit: number,
  goal?: number,
];

/** Contenders take turns, so the runs of one are paired with those of the other. */
function ratioOf(above: number[], below: number[]): Measured {
  const runs = above.slice(0, below.length).map((value, run) => value / below[run]);
  return { value: median(above) / median(below), runs };
}

function commandRows(figures: Figures): Row[] {
  const ratio = (a: string, b: string, size = 1000) => ratioOf(figures.all(a, size), figures.all(b, size));
  const growth = (name: string) => ratioOf(figures.all(name, 10_000), figures.all(name, 1000));
  const requests = (size: number) =>
    Math.max(figures.most('drift requests', size), figures.most('sync requests', size));
  return [
    ['drift against nomad job plan, 1,000 jobs', ratio('cli plan', 'drift'), 'x', 'at least', 50, 100],
    ['no-change sync against nomad job plan, 1,000 jobs', ratio('cli plan', 'no-change sync'), 'x', 'at least', 50],
    ['first sync against nomad job run, 1,000 jobs', ratio('cli run', 'first sync'), 'x', 'at least', 5],
    ['first sync against the floor, 1,000 jobs', ratio('first sync', 'floor sync'), 'x', 'at most', 3, 1.5],
    ...['drift', 'no-change sync', 'first sync'].map((name): Row => [
      `${name}, from 1,000 to 10,000 jobs`,
      growth(name),
      'x',
      'at most',
      12,
    ]),
    ['webhook to register, from 1,000 to 10,000 jobs', growth('webhook to register'), 'x', 'at most', 3, 1.5],
    ['--help against a bare node', ratio('help', 'node', 0), 'x', 'at most', 3],
    ['drift with 50 ms a round trip against without, 1,000 jobs', ratio('slow drift', 'drift'), 'x', 'at most', 2],
    ['requests of a drift or a no-change sync, 1,000 jobs', requests(1000), '', 'at most', 20],
    ['requests of a drift or a no-change sync, 10,000 jobs', requests(10_000), '', 'at most', 100],
    ['requests for 1,000 unchanged Variables', figures.most('variables requests', 1000), '', 'at most', 20],
    ['reads of those Variables', figures.most('variables reads', 1000), '', 'at most', 0],
    ['runs of sops for them', figures.most('sops runs', 1000), '', 'at most', 0],
  ];
}

function operatorRows(figures: Figures): Row[] {
  const at = (name: string, size = 1000) => figures.median(name, size);
  const growth = 100 * (at('memory late') / at('memory early') - 1);
  return [
    ['operator memory, 1,000 jobs', at('memory'), 'MB', 'at most', 150, 100],
    ['operator memory, 10,000 jobs', at('memory', 10_000), 'MB', 'at most', 400, 200],
    ['operator memory in a first deployment, 1,000 jobs', at('memory deploying'), 'MB', 'at most', 150],
    ['operator memory in a first deployment, 10,000 jobs', at('memory deploying', 10_000), 'MB', 'at most', 400],
    [`operator memory over ${COMMITS} commits, 1,000 jobs`, at('memory over commits'), 'MB', 'at most', 150],
    // Resident memory wanders by a few percent with the collector's timing.
    [`operator growth over ${COMMITS} commits, 1,000 jobs`, growth, '%', 'at most', 3],
    ...[1000, 10_000].flatMap((size): Row[] => {
      const jobs = `${show(size, '')} jobs`;
      return [
        [`requests in an idle pass, ${jobs}`, figures.most('idle requests', size), '', 'at most', 5],
        [`drift shown, ${jobs}`, at('drift shown', size), 'ms', 'at most', 1000],
        [`webhook to register, ${jobs}`, at('webhook to register', size), 'ms', 'at most', 1000],
        [`verdict to commit status, ${jobs}`, at('verdict to status', size), 'ms', 'at most', 500],
      ];
    }),
    ['takeover after kill -9, 1,000 jobs', at('takeover'), 'ms', 'at most', 15_000],
  ];
}

export function targetsOf(figures: Figures): Target[] {
  return [...commandRows(figures), ...operatorRows(figures)].map(([label, measured, unit, bound, limit, goal]) => ({
    label,
    ...(typeof measured === 'number' ? { value: measured, runs: [] } : measured),
    unit,
    bound,
    limit,
    goal,
  }));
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

function withRange(value: number, runs: number[], unit: Unit): string {
  const range = ` (${show(Math.min(...runs), unit)} to ${show(Math.max(...runs), unit)})`;
  return show(value, unit) + (new Set(runs).size > 1 ? range : '');
}

export function report(figures: Figures, sizes: number[]): string {
  const cell = (name: string, size: number, unit: Unit) =>
    withRange(figures.median(name, size), figures.all(name, size), unit);
  const measured = ROWS.map(([name, label, unit]) => [label, ...sizes.map((size) => cell(name, size, unit))]);
  const targets = targetsOf(figures).map((target) => {
    const { label, value, runs, unit, bound, limit, goal } = target;
    const isReached = goal !== undefined && verdictOn({ ...target, limit: goal }) === 'met';
    const reach =
      goal === undefined || Number.isNaN(value) ? '' : `${show(goal, unit)} is ${isReached ? '' : 'not '}reached`;
    return [label, withRange(value, runs, unit), `${bound} ${show(limit, unit)}`, verdictOn(target), reach];
  });
  const heading = ['Median (least to most)', ...sizes.map((size) => `${show(size, '')} jobs`)];
  const start = `drover --help: ${cell('help', 0, 'ms')}. A bare node: ${cell('node', 0, 'ms')}.`;
  return [
    table([heading, ...measured.filter(([, ...cells]) => cells.some(Boolean))]),
    ...(figures.all('help', 0).length > 0 ? [start] : []),
    table([['Target', 'Measured', 'Wanted', '', 'Goal'], ...targets]),
  ].join('\n\n');
}
