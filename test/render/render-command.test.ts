import { join } from 'node:path';
import test from 'ava';
import { createWorld, idle, WRITE } from '../support/index.ts';
import { showing } from './setup.ts';

const IMAGE = 'variable "image" { type = string }\n';

test('render prints each job for each region, names what is broken, and writes nothing', async (t) => {
  const w = await createWorld(t, {
    files: {
      'drover.toml':
        '[[jobs]]\npath = "web.nomad"\nregions = ["eu", "us"]\nvars = { image = "web:1" }\n[jobs.region.us]\nvars = { image = "web:2" }',
      'web.nomad': showing('web', 'var.image', IMAGE),
      'stamp.nomad': showing('stamp', '"[[ timeNow ]]"'),
      'broken.nomad': showing('broken', 'nope()'),
    },
  });
  const proxy = await w.proxy();
  const [text, json] = await Promise.all([w.drover(['render']), w.drover(['render', '--json'])]);
  t.deepEqual([text.code, json.code], [1, 1], text.output);
  t.true(
    text.stdout.includes(
      `# us/${w.namespace}/web, from web.nomad\nvariable "image" {\n  type = string\n  default = "web:2"\n}`,
    ),
  );
  t.regex(text.stderr, /^warning: stamp\.nomad: timeNow/m);
  t.regex(text.stderr, /^invalid: broken\.nomad:3:13: Call to unknown function/m);
  t.like(json.json, { schema: 1, commit: await w.repo.head() });
  t.like(json.job('web', 'eu'), { file: 'web.nomad', job: { Namespace: w.namespace, Meta: { value: 'web:1' } } });
  t.like(json.job('broken'), { outcome: 'invalid', job: null });
  t.is(proxy.count(WRITE), 0);
});

test('render FILE uses the settings above it, and looks at no other job', async (t) => {
  const w = await createWorld(t, {
    files: {
      'prod/drover.toml': '[defaults]\nvars = { tag = "1" }',
      'prod/mes tâches/web.job': showing('web', '"[[ .name ]]:[[ .tag ]]"'),
      'prod/broken.nomad': '{',
      'notes.txt': 'no job here',
    },
  });
  const [one, typo, none] = await Promise.all([
    w.drover(['render', 'web.job', '--var', 'name=web'], { cwd: join(w.dir, 'prod/mes tâches') }),
    w.drover(['render', 'prod/mes tâches/web.job', '--var', 'nmae=web']),
    w.drover(['render', 'notes.txt']),
  ]);
  t.deepEqual([one.code, one.stdout, one.stderr], [0, showing('web', '"web:1"'), '']);
  t.deepEqual([typo.code, none.code], [1, 1]);
  t.regex(typo.stderr, /--var nmae: no selected job[^]*Did you mean "name"/);
  t.regex(none.stderr, /found no job in notes\.txt/);
});

const withMeta = (id: string, value: string) => idle(id, { inJob: `meta { value = ${value} }` });

test('a changed included file redeploys exactly the jobs that read it', async (t) => {
  const w = await createWorld(t);
  await w.deploy({
    'literal.nomad': withMeta('literal', 'file("conf/a.txt")'),
    'set.nomad': withMeta('set', 'join("", [for f in fileset(".", "conf/*") : file(f)])'),
    'other.nomad': withMeta('other', 'file("conf/b.txt")'),
    'random.nomad': withMeta('random', '"[[ uuidv4 ]]"'),
    'conf/a.txt': '1',
    'conf/b.txt': '1',
  });
  await w.deploy({ 'conf/a.txt': '2' });
  const live = await Promise.all(['literal', 'set', 'other', 'random'].map((id) => w.eu.job(id)));
  t.deepEqual(
    live.map(({ Version }) => Version),
    [1, 1, 0, 0],
  );
  t.deepEqual([live[0].Meta.value, live[1].Meta.value], ['2', '21']);
});

test('Nomad keeps the source without the values from outside Git', async (t) => {
  const w = await createWorld(t);
  const source = `${IMAGE}variable "key" {}\nvariable "zone" {}\n${withMeta('web', '"${var.image} ${var.key} ${var.zone}"')}`;
  w.env.NOMAD_VAR_key = 'hunter2';
  await w.deploy({ 'web.nomad': source, 'drover.toml': '[defaults]\nvars = { zone = "a" }' }, '--var', 'image=web:2');
  t.is((await w.eu.job('web')).Meta.value, 'web:2 hunter2 a');
  const stored = await w.eu.get('/v1/job/web/submission?version=0');
  t.like(stored, { Source: source, Variables: 'zone = "a"\n' });
  t.notRegex(JSON.stringify(stored), /hunter2|web:2/);
});
