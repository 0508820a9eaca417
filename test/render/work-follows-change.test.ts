import test from 'ava';
import type { DesiredJob } from '../../src/model/desired.ts';
import { eventually, sharedNomad, startProxy } from '../support/index.ts';
import { bench, keys, type Result, showing } from './setup.ts';

const V = 'variable "v" { default = "none" }\n';

/** As the ledger keeps them. */
const recorded = ({ jobs }: Result) =>
  jobs.map(({ key, file, inputs, specHash }) => structuredClone({ key, file, inputs, specHash }));

const changed = (before: Result, after: Result, hash = (job: DesiredJob) => job.inputs.hash) =>
  after.jobs
    .filter((job) => hash(job) !== hash(before.job(job.key.id, job.key.region)))
    .map(({ key }) => `${key.region}/${key.id}`);

test('a known render needs no parse, and still loads', async (t) => {
  const folder = await bench(
    t,
    {
      'a.nomad': showing('a', '"${file("a.txt")} ${var.v}"', V),
      'b.nomad': showing('b', '"[[ .w ]]"'),
      'a.txt': 'included',
      'levant.yaml': 'w: templated',
    },
    { env: { NOMAD_VAR_v: 'outside' } },
  );
  const first = await folder.render();
  folder.restart();
  const second = await folder.render({ known: recorded(first) });
  t.is(second.parses, 0);
  t.deepEqual(recorded(second), recorded(first));
  t.deepEqual(second.job('a').secrets, ['outside']);
  t.deepEqual(
    [await second.meta('a'), await second.meta('b')],
    [{ value: 'included outside' }, { value: 'templated' }],
  );
  t.is((await folder.render({ known: recorded(first), fresh: true })).parses, 2);
});

test('one renderer parses neither a job nor a broken file twice', async (t) => {
  const folder = await bench(t, {
    'a.nomad': showing('a'),
    'b.nomad': showing('b', 'file("b.txt")', '', 'nope = 1\n'),
  });
  const first = await folder.render();
  const second = await folder.render();
  t.deepEqual([second.parses, second.problems, keys(second)], [0, first.problems, ['eu/default/a']]);
  folder.write({ 'b.txt': '' });
  t.regex((await folder.render()).problems[0].summary, /"nope" is not expected/);
});

test('a change reaches exactly the jobs that read it', async (t) => {
  const folder = await bench(t, {
    'drover.toml': '[[jobs]]\npath = "vars.nomad"\nregions = ["eu", "us"]\n[jobs.region.us]\nvar_files = ["us.yaml"]',
    'literal.nomad': showing('literal', 'file("a.txt")'),
    'computed.nomad': showing('computed', 'file("${"a"}.txt")'),
    'maybe.nomad': showing('maybe', 'try(file("${"b"}.txt"), "none")'),
    'exists.nomad': showing('exists', 'fileexists("b.txt")'),
    'names.nomad': showing('names', 'join(",", fileset("conf", "*"))'),
    'set.nomad': showing('set', 'join(",", [for f in fileset(".", "conf/*") : file(f)])'),
    'vars.nomad': showing('vars', 'var.v', V),
    'a.txt': '1',
    'conf/one': '1',
    'us.yaml': 'v: 1',
  });
  let before = await folder.render();
  const steps: [Record<string, string | null>, string[]][] = [
    [{ 'a.txt': '2' }, ['eu/computed', 'eu/literal']],
    [{ 'b.txt': '1' }, ['eu/exists', 'eu/maybe']],
    [{ 'b.txt': '2' }, ['eu/maybe']],
    [{ 'conf/one': '2' }, ['eu/set']],
    [{ 'conf/two': '' }, ['eu/names', 'eu/set']],
    [{ 'us.yaml': 'v: 2' }, ['us/vars']],
    [{ 'other.txt': '' }, []],
  ];
  for (const [index, [files, readers]] of steps.entries()) {
    folder.write(files);
    if (index % 2) folder.restart();
    const after = await folder.render({ known: recorded(before) });
    t.deepEqual(changed(before, after), readers);
    t.deepEqual(
      changed(before, after, (job) => job.specHash),
      readers,
    );
    before = after;
  }
});

test('a variable from outside touches only the jobs where it wins', async (t) => {
  const folder = await bench(t, {
    'drover.toml': '[[jobs]]\npath = "pinned.nomad"\nvars = { v = "git" }',
    'open.nomad': showing('open', 'var.v', V),
    'pinned.nomad': showing('pinned', 'var.v', V),
    'plain.nomad': showing('plain'),
    'template.nomad': showing('template', '"[[ or .v "none" ]]"'),
    'whole.nomad': showing('whole', '"[[ range . ]][[ . ]][[ end ]]"'),
  });
  const first = await folder.render();
  folder.restart({ env: { NOMAD_VAR_v: 'env' } });
  t.deepEqual(changed(first, await folder.render({ known: recorded(first) })), ['eu/open', 'eu/template', 'eu/whole']);
  folder.restart({ vars: { v: 'flag' } });
  t.deepEqual(changed(first, await folder.render({ known: recorded(first) })), [
    'eu/open',
    'eu/pinned',
    'eu/template',
    'eu/whole',
  ]);
});

test('a known render does not outlive what placed it', async (t) => {
  const folder = await bench(t, {
    'free.nomad': showing('free'),
    'own.nomad': showing('own', '"x"', '', 'region = "eu"\nnamespace = "mine"\n'),
  });
  const known = recorded(await folder.render());
  const moved = await folder.render({ known, defaults: { region: 'us', namespace: 'shop' } });
  t.deepEqual([keys(moved), moved.parses], [['eu/mine/own', 'us/shop/free'], 1]);
  folder.write({ 'drover.toml': '[defaults]\nregions = ["us"]' });
  const listed = await folder.render({ known });
  t.deepEqual([keys(listed), listed.problems.length], [['us/default/free'], 1]);
});

test('time and randomness are not inputs, on a fresh pass either', async (t) => {
  const folder = await bench(t, { 'a.nomad': showing('a', 'uuidv4()'), 'b.nomad': showing('b', '"[[ uuidv4 ]]"') });
  const first = await folder.render();
  t.regex((await first.job('a').load()).warnings[0], /^a\.nomad: uuidv4 gives another result/);
  t.regex((await first.job('b').load()).warnings[0], /^b\.nomad: uuidv4 gives another result/);
  t.deepEqual(recorded(await folder.render({ fresh: true })), recorded(first));
  for (const fresh of [false, true]) {
    folder.restart();
    t.deepEqual(recorded(await folder.render({ known: recorded(first), fresh })), recorded(first));
  }
  folder.write({ 'a.nomad': showing('a', 'uuidv4()', '# again\n') });
  t.deepEqual(
    changed(first, await folder.render({ known: recorded(first) }), (job) => job.specHash),
    ['eu/a'],
  );
});

test('what is recorded stays small however many files are read', async (t) => {
  const many = Array.from({ length: 400 }, (_, n) => [`a-folder-with-a-long-name/${n}`, `${n}`]);
  const folder = await bench(t, {
    ...Object.fromEntries(many),
    'set.nomad': showing('set', 'join("", [for f in fileset(".", "a-folder*/*") : file(f)])'),
    'each.nomad': showing('each', 'join("", [for n in range(400) : file("a-folder-with-a-long-name/${n}")])'),
  });
  const first = await folder.render();
  t.true(first.jobs.every(({ inputs }) => JSON.stringify(inputs).length < 300));
  t.is((await folder.render({ known: recorded(first) })).parses, 0);
  folder.write({ 'a-folder-with-a-long-name/399': 'new' });
  folder.restart();
  t.deepEqual(changed(first, await folder.render({ known: recorded(first) })), ['eu/each', 'eu/set']);
});

test('a file that changes after it was recognised does not load under the old hash', async (t) => {
  const folder = await bench(t, { 'a.nomad': showing('a', 'file("a.txt")'), 'a.txt': 'old' });
  await folder.render();
  const recognised = await folder.render();
  folder.write({ 'a.txt': 'new' });
  await t.throwsAsync(recognised.job('a').load(), { message: /changed while it was being read/ });
});

test('with Nomad down, files are unknown, few are tried, and nothing is remembered', async (t) => {
  const proxy = await startProxy(t, (await sharedNomad()).address);
  const files = Object.fromEntries(Array.from({ length: 200 }, (_, n) => [`${n}.nomad`, showing(`j${n}`)]));
  const folder = await bench(t, files, { address: proxy.url });
  const fault = proxy.outage();
  const down = await folder.render();
  t.deepEqual([down.problems.length, [...new Set(down.problems.map(({ outcome }) => outcome))]], [200, ['unknown']]);
  t.true(down.parses <= 32);
  fault.lift();
  await eventually(async () => (await folder.render()).jobs.length === 200);
});
