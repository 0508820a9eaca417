import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import test from 'ava';
import { holdsJob } from '../../src/render/formats/index.ts';
import { isLevantTemplate } from '../../src/render/formats/levant/actions.ts';
import { Repo, tempDir } from '../support/index.ts';
import { bench, keys, renderOnce, showing, summaries } from './setup.ts';

test('a job is known by its content, whatever its name', async (t) => {
  const json = (ID: string) => ({ ID, TaskGroups: [] });
  const result = await renderOnce(t, {
    'a.job': showing('a'),
    'deep/b': `# note\n/* job "no" {} */\n${showing('b', 'var.v', 'variable "v" { default = "1" }\n')}`,
    'c.txt': JSON.stringify(json('c')),
    'd.json': JSON.stringify({ Job: json('d') }),
    'e.json': JSON.stringify({ job: { id: 'e', taskgroups: [] } }),
    'f.tpl': '[[ $name := "f" ]]\n[[ if true ]]\njob [[ $name | quote ]] {}\n[[ end ]]',
    'README.md': `# Jobs\n\n    job "indented" {\n    }\n\n\`\`\`hcl\n${showing('fenced')}\`\`\`\n`,
    'web.nomad.md': showing('prose'),
    NOTES: `Use this:\n\n${showing('notes')}`,
    'main.tf': `resource "nomad_job" "x" {\n  jobspec = <<E\n${showing('terraform')}E\n}\n`,
    'run.sh': `#!/bin/sh\ncat <<E\n${showing('shell')}E\n`,
    'agent.hcl': 'client {\n  enabled = true # job "x" {}\n}\n',
    'package.json': '{"name": "job", "job": {"id": "x"}}',
    'large.bin': Buffer.concat([Buffer.alloc(200_000), Buffer.from(showing('binary'))]),
  });
  t.deepEqual(summaries(result), []);
  t.is(
    result.jobs
      .map(({ key }) => key.id)
      .sort()
      .join(''),
    'abcdef',
  );
  t.deepEqual(result.passedOver, ['agent.hcl', 'package.json']);
});

test('a file that is named as a job, or plainly tries to be one, is never passed over', async (t) => {
  const result = await renderOnce(t, {
    'empty.nomad': '',
    'early.hcl': `variable "v" {\n${showing('early')}`,
    'comment.json': '// note\n{"ID": "x", "TaskGroups": []}',
    'no-id.json': '{"TaskGroups": []}',
    'cut.json': '{"ID": "x", "TaskGroups": [',
    'typo.nomad.hcl': 'jbo "x" {}',
    'words.nomad': 'hello, world',
  });
  t.deepEqual(
    summaries(result).map((summary) => summary.split('. ')[0]),
    [
      'comment.json:1:1: not valid JSON: JSON has no comments',
      'cut.json:1:28: not valid JSON: a list is not closed',
      'early.hcl:1:14: this { is never closed',
      'empty.nomad: there is no job block in this file',
      'no-id.json: the job has no "ID"',
      'typo.nomad.hcl:1:1: this does not start a job block',
      'words.nomad:1:1: expected `name = value` or a block',
    ],
  );
  t.true(result.problems.every(({ outcome }) => outcome === 'invalid'));
});

test('a file that held a managed job is invalid under each of its identities', async (t) => {
  const folder = await bench(t, { web: showing('web'), 'drover.toml': '[defaults]\nregions = ["eu", "us"]' });
  const { jobs: known } = await folder.render();
  folder.write({ web: 'gone' });
  t.deepEqual(
    (await folder.render({ known })).problems.map(({ outcome, region, namespace, id }) => [
      outcome,
      region,
      namespace,
      id,
    ]),
    [
      ['invalid', 'eu', 'default', 'web'],
      ['invalid', 'us', 'default', 'web'],
    ],
  );
  t.deepEqual((await folder.render()).problems, [], 'once it is no longer managed');
});

test('variable files are not jobs, even when named like them', async (t) => {
  const result = await renderOnce(t, {
    'drover.toml': '[[jobs]]\npath = "web.nomad"\nvar_files = ["prod.nomad.hcl"]',
    'web.nomad': showing('web', 'var.v', 'variable "v" {}\n'),
    'prod.nomad.hcl': 'v = "prod"',
    'web.nomad.vars.hcl': 'v = "other"',
  });
  t.deepEqual(summaries(result), []);
  t.is((await result.meta('web')).value, 'prod');
  t.deepEqual(result.passedOver, ['web.nomad.vars.hcl']);
});

test('two files with one identity are both invalid', async (t) => {
  const result = await renderOnce(t, {
    'a.nomad': showing('web'),
    'b.nomad': showing('other', '"x"', '', 'id = "web"\n'),
    'c.nomad': showing('web', '"x"', '', 'region = "us"\n'),
  });
  t.deepEqual(keys(result), ['us/default/web']);
  t.like(result.problems, [
    { outcome: 'invalid', file: 'a.nomad', id: 'web' },
    { outcome: 'invalid', file: 'b.nomad', id: 'web' },
  ]);
  t.regex(result.problems[0].summary, /eu\/default\/web is also in b\.nomad/);
});

test('a job file that links out of the repository is not read', async (t) => {
  const elsewhere = await bench(t, { 'web.nomad': showing('web') });
  const folder = await bench(t, {});
  symlinkSync(join(elsewhere.dir, 'web.nomad'), join(folder.dir, 'web.nomad'));
  const result = await folder.render();
  t.deepEqual(result.jobs, []);
  t.regex(result.problems[0].summary, /outside the repository/);
});

test('only the uncommitted files that bear on a job are reported', async (t) => {
  const repo = await Repo.init(tempDir(t));
  await repo.commit({
    '.gitignore': '*.secret',
    'web.nomad': showing('web', 'join("", concat([file("a.txt"), file("key.secret")], sort(fileset(".", "conf/*"))))'),
    'old.nomad': showing('old'),
    'a.txt': 'tracked',
    'conf/gone': '',
    'notes.txt': '',
  });
  const changes = {
    'a.txt': 'edited',
    'conf/gone': null,
    'old.nomad': null,
    'notes.txt': 'x',
    'key.secret': 'hunter2',
  };
  const result = await renderOnce(t, changes, { dir: repo.dir });
  t.deepEqual(result.uncommitted, ['a.txt', 'conf/gone', 'key.secret', 'old.nomad']);
  const { publicText } = await result.job('web').load();
  t.deepEqual([publicText.has('edited'), publicText.has('hunter2')], [true, false]);
});

test('"[[" alone does not make a template', (t) => {
  const not = [
    'if [[ -f /x ]]; then',
    '[[ "$a" == b || $c =~ ^.*$ ]]',
    '[[ ! -d $dir ]] && [[ $n -gt 3 ]]',
    '[[ ( -f a ) ]]',
    '[[inputs.cpu]]\n[[runners]]',
    "tr '[[:upper:]]'",
    'a = [[1, 2], ["b"]]\nb = [[for x in var.y : x]]\nc = [[upper("a")]]\nd = [[var.a, var.b]]',
    'left_delimiter = "[["\ndata = "[[ env \\"A\\" ]] [[ .Name ]]"',
  ];
  const templates = [
    '[[.a]]',
    '[[- .a.b | quote -]]',
    '[[ $x := 1 ]]',
    '[[ consulKeyOrDefault "a" "1" ]]',
    '[[ timeNow ]]',
    '[[ if eq .a 1 ]]',
    '[[ range $i := loop 3 ]]',
    '[[ (index .a 0).b ]]',
    '[[ "a" | upper ]]',
    '[[/* note */]]',
    'if [[ -f x ]]; then echo [[ $.a ]]',
  ];
  t.deepEqual(not.filter(isLevantTemplate), []);
  t.deepEqual(templates.filter(isLevantTemplate), templates);
});

test('a saved allocation is no job', (t) => {
  t.false(holdsJob('a.json', JSON.stringify({ ID: 'a', JobID: 'j', Job: { ID: 'j', TaskGroups: [] } }), null));
});

test('a template that only includes its job is a job, and one that includes into other text is not', async (t) => {
  const result = await renderOnce(t, {
    'drover.toml': 'exclude = ["parts/**"]',
    'parts/web.txt': showing('web'),
    'web.tpl': '# The job is elsewhere.\r\n[[ $part := "parts/web.txt" ]]\r\n[[ fileContents $part ]]\r\n',
    'motd.tpl': 'Hello, [[ fileContents "parts/web.txt" ]]',
  });
  t.deepEqual([result.jobs.map(({ file }) => file), result.problems], [['web.tpl'], []]);
});
