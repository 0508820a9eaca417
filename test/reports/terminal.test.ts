import test from 'ava';
import { ProgressView, resultsTable, table, useColor } from '../../src/cli/terminal/index.ts';
import { widthOf } from '../../src/cli/terminal/width.ts';
import { eventually } from '../support/eventually.ts';

const PLAIN = { color: false };
const ROLLING = { phase: 'rolling out', healthy: 0, desired: 2, version: 1, startedAt: Date.now(), reasons: [] };

function result(id: string, outcome: string, fields = {}) {
  const job = { region: 'eu', namespace: 'shop', id, file: 'f', summary: 'so it went' };
  return { ...job, outcome, held: false, version: 3, rolledBackTo: null, reasons: [], ...fields };
}

function watch(terminal = {}) {
  const writes: string[] = [];
  const view = new ProgressView({ ...terminal, write: (text) => writes.push(text) }, { NO_COLOR: '1' });
  return { view, writes };
}

test('colour follows the terminal and the usual variables', (t) => {
  const cases: [boolean, object, boolean][] = [
    [true, {}, true],
    [false, {}, false],
    [true, { NO_COLOR: '1' }, false],
    [true, { NO_COLOR: '' }, true],
    [true, { TERM: 'dumb' }, false],
    [false, { FORCE_COLOR: '1' }, true],
    [true, { FORCE_COLOR: '0' }, false],
  ];
  for (const [isTTY, env, expected] of cases) t.is(useColor({ isTTY }, env), expected, JSON.stringify([isTTY, env]));
});

test('the lines of hundreds of rollouts are written together, and none is lost or late', async (t) => {
  const { view, writes } = watch();
  const lines = () => writes.join('').trimEnd().split('\n');
  for (let job = 0; job < 500; job++) view.progress(`eu/shop/${job}`, ROLLING);
  await eventually(() => lines().length === 500);
  view.finished(result('7', 'failed'));
  view.close();
  t.is(writes.length, 101);
  t.is(lines().at(-1), '✗ eu/shop/7: failed: so it went');
});

test('a log gets a line per change, and each reason once', (t) => {
  const { view, writes } = watch();
  const reasons = ['short of\nmemory'];
  for (const change of [{ phase: 'queued' }, {}, {}, { reasons }, { reasons, healthy: 1 }]) {
    view.progress('eu/shop/web', { ...ROLLING, ...change });
  }
  view.finished(result('calm', 'unchanged'));
  view.finished(result('web', 'failed', { reasons: [...reasons, 'exit 1'] }), ['\x1b[2Jboom']);
  view.close();
  t.deepEqual(writes.join('').split('\n'), [
    'eu/shop/web: rolling out, 0/2 healthy',
    '! eu/shop/web: short of memory',
    'eu/shop/web: rolling out, 1/2 healthy',
    '✗ eu/shop/web: failed: so it went',
    '  ↳ exit 1',
    '  stderr │ \ufffd[2Jboom',
    '',
  ]);
});

test('thousands of rollouts fit a small terminal, in one redraw', async (t) => {
  const { view, writes } = watch({ isTTY: true, columns: 50, rows: 10 });
  for (let index = 0; index < 5000; index++) {
    view.progress(`${'日本語'.repeat(20)}${index}`, { ...ROLLING, phase: index < 30 ? 'rolling out' : 'queued' });
  }
  t.deepEqual(writes, []);
  const lines = (await eventually(() => writes[0])).trimEnd().split('\n');
  view.close();
  t.is(lines.length, 8);
  t.true(lines.every((line) => widthOf(line) < 50));
  t.regex(lines[0], /… +0\/2 +rolling out +\d/);
  t.is(lines[7], '  23 more in flight, 4970 queued');
  t.is(writes.at(-1), '\r\x1b[8A\x1b[J');
});

test('the closing table puts failures first, with reasons, and counts many unchanged jobs', (t) => {
  const calm = Array.from({ length: 11 }, (_, index) => result(`calm-${index}`, 'unchanged'));
  const failed = result('web', 'rolled-back', { held: true, reasons: ['exit 1'] });
  t.deepEqual(resultsTable([...calm, result('api', 'deployed'), failed], PLAIN).split('\n'), [
    'JOB          OUTCOME             VERSION  SUMMARY',
    'eu/shop/web  rolled-back (held)  v3       so it went',
    '  ↳ exit 1',
    'eu/shop/api  deployed            v3       so it went',
    '',
    '13 jobs: 1 rolled-back, 1 deployed, 11 unchanged',
    '',
  ]);
});

test('a table lines up wide characters, and keeps each row on one line', (t) => {
  const rows = [
    ['日本', 'x'],
    ['a\nb', 'y'],
  ];
  t.is(table(['A', 'B'], rows, PLAIN), 'A     B\n日本  x\na b   y\n');
});
