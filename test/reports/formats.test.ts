import test from 'ava';
import fc from 'fast-check';
import { valueDiff } from '../../src/report/formats/diff-lines.ts';
import { formatDrift, formatPlan, FORMATS } from '../../src/report/formats/index.ts';
import { drifted, driftOf, edit, planned, planOf } from './samples.ts';

const PLAIN = { color: false };
const NASTY = '<img src=x> ]]> ``` `a` |b| @team #12 [x](http://h) \x1b[2J\x00\x9b\u202e\ufffe\n# heading\n```';

const MIXED = planOf([
  planned('calm'),
  planned('new', { action: 'create', changes: [{ path: 'job "new"', kind: 'added', old: null, new: null }] }),
  planned('web', { action: 'update', changes: [edit('group "web" > count', '1', '2')] }, { restart: 1, create: 1 }),
  planned('tuned', { action: 'update', region: 'us' }, { inPlace: 2 }),
  planned('old', { action: 'prune', region: 'us' }),
  planned('big', { action: 'create', unplaceable: ['short of memory'], warnings: ['short of memory'] }),
  planned('broken', { action: 'blocked', outcome: 'invalid', region: null, namespace: null, id: null }),
]);

function nastyPlan(text: string) {
  const changes = [edit(text, text, `${text}!`), edit('one line', 'a', text.replaceAll('\n', ''))];
  const job = planned(text, { action: 'update', region: text, file: text, summary: text, warnings: [text], changes });
  return planOf([job], { name: text, warnings: [text], passedOver: [text] });
}

test('Markdown says per region what happens to each job', async (t) => {
  const text = await formatPlan(MIXED, 'markdown', PLAIN);
  t.deepEqual(text.match(/^(###.*|\*\*[\w ]+\*\* \(\d\)|- `[^`]*`)/gm), [
    ...['### Files', '**Blocked** (1)', '- `jobs/broken.nomad.hcl`'],
    ...['### Region eu', '**Will not fit** (1)', '- `eu/shop/big`', '**Restarted** (1)', '- `eu/shop/web`'],
    ...['**Created** (1)', '- `eu/shop/new`'],
    ...['### Region us', '**Pruned** (1)', '- `us/shop/old`', '**Updated in place** (1)', '- `us/shop/tuned`'],
  ]);
  t.true(text.includes('! group "web" > count: 1 → 2'));
  t.is(text.match(/short of memory/g)?.length, 1);
  t.regex(text, /1 unchanged/);
});

test('drift lists problems first, and counts the healthy jobs that are in sync', async (t) => {
  const jobs = [
    drifted('a-calm'),
    drifted('b-ahead', { drift: 'git-ahead', moved: 'git' }),
    drifted('c-dead', { health: 'down' }),
    drifted('d-lost', { drift: 'unknown' }),
  ];
  const report = driftOf(jobs, { unmanaged: [{ region: 'eu', namespace: 'ops', id: 'stray' }] });
  const text = await formatDrift(report, 'terminal', PLAIN);
  t.deepEqual(text.match(/(?<=eu\/\w+\/)[\w-]+/g), ['d-lost', 'c-dead', 'b-ahead', 'stray']);
  t.regex(text, /1 of 4 jobs differs from Git\. 1 job could not be checked\..*1 in sync/);
  t.regex(await formatDrift(report, 'junit', PLAIN), /tests="4" failures="1" errors="1"/);
  t.deepEqual(JSON.parse(await formatDrift(report, 'json', PLAIN)), { ...report, resources: [] });
});

for (const format of FORMATS) {
  test(`${format} carries no control character`, async (t) => {
    t.notRegex((await formatPlan(nastyPlan(NASTY), format, PLAIN)).replaceAll('\n', ''), /[\p{Cc}\u202e]/u);
  });
}

for (const format of ['html', 'junit'] as const) {
  test(`text adds no tag to ${format}`, async (t) => {
    const tags = async (text: string) =>
      new Set((await formatPlan(nastyPlan(text), format, PLAIN)).match(/<\/?\w+|\]\]>| src=(?=")/g));
    t.deepEqual(await tags(`" src="${NASTY}`), await tags('a\nb'));
  });
}

test('outside code, Markdown has no live mention, reference, link or tag', async (t) => {
  const text = await formatPlan(nastyPlan(NASTY), 'markdown', PLAIN);
  const prose = text.replace(/^ {2}(`{4,})diff\n[^]*?^ {2}\1$/gm, '').replace(/(`{4,}) .*? \1/g, '');
  t.regex(prose, /team/);
  t.notRegex(prose, /@team|#12|<img|(?<!\\)[[|]|:\/\/|^\s*# |``/m);
});

test('Markdown keeps to its limit, says so, and keeps the problems', async (t) => {
  const changes = [edit('data', null, 'é line\n'.repeat(80))];
  const many = Array.from({ length: 200 }, (_, index) => planned(`job-${index}`, { action: 'update', changes }));
  const report = planOf([...many, planned('zz', { action: 'blocked', outcome: 'conflict' })]);
  t.notRegex(await formatPlan(report, 'markdown', PLAIN), /Shortened/);
  for (const limit of [65_536, 10_000, 2000, 600, 50]) {
    const text = await formatPlan(report, 'markdown', { ...PLAIN, limit });
    t.true(Buffer.byteLength(text) <= limit);
    t.regex(text, /Shortened/);
    t.is((text.match(/```/g)?.length ?? 0) % 2, 0);
    if (limit > 50) t.regex(text, /shop\/zz/);
  }
});

test('the HTML page asks for nothing from outside', async (t) => {
  t.notRegex(await formatPlan(MIXED, 'html', PLAIN), /<script|<link|src=|href=|url\(|@import/);
});

test('a multi-line value shows the changed lines and a little context', (t) => {
  const lines = (...changed: string[]) => ['a', 'b', 'c', 'd', ...changed, 'w', 'x', 'y', 'z', ''].join('\n');
  const diff = valueDiff(edit('data', lines('old', 'constructor'), lines('constructor', 'new')));
  t.is(diff.map(({ sign, text }) => sign + text).join('|'), ' …| c| d|-old| constructor|+new| w| x| …');
});

test('two values that differ always show a difference', (t) => {
  const texts = fc.string({ unit: fc.constantFrom('a', 'b', '\n', '__next') });
  const property = fc.property(texts, texts, (a, b) => {
    fc.pre(a !== b && (a + b).includes('\n'));
    return valueDiff(edit('data', a, b)).some(({ sign }) => sign !== ' ');
  });
  t.notThrows(() => fc.assert(property, { seed: 4, numRuns: 1000 }));
});
