import test from 'ava';
import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { idProblem } from '../../src/model/job-id.ts';
import { holdsJob } from '../../src/render/formats/index.ts';
import { FilePattern } from '../../src/render/glob.ts';
import { isTypoOf } from '../../src/render/typos.ts';
import { readVarText } from '../../src/render/var-files.ts';
import { idle, tempDir } from '../support/index.ts';
import { bench, keys, renderOnce, showing, summaries } from './setup.ts';

const BODY = idle('web').replace(/.*\n/, '');
const declare = (...names: string[]) => names.map((name) => `variable "${name}" { default = "" }\n`).join('');

test('a slip in the first line does not hide a job', (t) => {
  // prettier-ignore
  const lines = [
    'job web" {', 'job "web {', 'jbo "web" {', 'Job "web" {', 'jobs "web" {', 'ob "web" {', 'job {', 'job = "web" {',
    'job "web"', 'job "a" "b" {', "job 'web' {", 'job “web” {', 'job: "web" {', 'jobweb {', '"web" {', 'service "web" {',
    '# job "web" {', 'xjob "web" {', ':wjob "web" {', '', 'job\u00a0"web" {', 'jbo "[[ .name ]]" {',
  ];
  for (const head of ['', '# About.\n\n', declare('a')]) {
    for (const line of lines) t.true(holdsJob('web.hcl', `${head}${line}\n${BODY}`, null), head + line);
  }
  t.true(holdsJob('web', `jbo "web" {\n${BODY}`, null));
  t.true(holdsJob('web.json', '{"Jbo": {"ID": "web", "TaskGroups": []}}', null));
});

test('files of other kinds are still passed over', (t) => {
  const group = BODY.slice(BODY.indexOf('  group'), -2);
  const others = {
    'vars.hcl': 'job = "web"\njobs = {\n  group = "a"\n}\n',
    'agent.hcl': 'client {\n  enabled = true\n}\nplugin "raw_exec" {\n  config {}\n}\n',
    'policy.hcl': 'namespace "default" {\n  capabilities = ["submit-job"]\n}\n',
    'volume.hcl': 'id = "job"\ntype = "csi"\ncapability {\n  access_mode = "single-node-writer"\n}\n',
    'main.hcl': `resource "nomad_job" "web" {\n  jobspec = <<EOT\n${idle('web')}EOT\n}\n`,
    'sync.hcl': 'driver "terraform" {}\ntask {\n  name = "job"\n}\n',
    'bake.hcl': 'group "default" {\n  targets = ["job"]\n}\n',
    'group.tpl': group,
    '_helpers.tpl': `[[ define "group" ]]\n[[ .extra ]]\n${group}[[ end ]]\n`,
    'run.sh': `#!/bin/sh\nnomad job run - <<EOF\n${idle('web')}EOF\n`,
    'set.sh': `JOB="web"\ncat <<EOF\n${idle('web')}EOF\n`,
    'ci.yml': `jobs:\n  a:\n    run: |\n${group}`,
    'old.hcl': idle('web').replace(/^/gm, '# '),
  };
  for (const [file, text] of Object.entries(others)) t.false(holdsJob(file, text, null), file);
});

test('a file with a job-like name that cannot be read is invalid', async (t) => {
  const b = await bench(t, {});
  for (const name of ['web.hcl', 'notes.txt']) symlinkSync(join(tempDir(t), name), join(b.dir, name));
  const { problems } = await b.render();
  t.like(problems, [{ file: 'web.hcl', outcome: 'invalid' }]);
  t.is(problems.length, 1);
  t.regex(problems[0].summary, /exclude it/);
});

test('a typo is told from another name', (t) => {
  const holds = (pair: string) => isTypoOf(...(pair.split(' ') as [string, string]));
  for (const pair of ['vv v', 'imgae image', 'Image image', 'imageTag image_tag', 'replica replicas', 'tog tag']) {
    t.true(holds(pair), pair);
  }
  for (const pair of ['a b', 'db dc', 'min_count max_count', 'port1 port2', 'db_port db_host', 'api_tag web_tag']) {
    t.false(holds(pair), pair);
  }
});

test('a mistyped variable is found wherever it is given', async (t) => {
  const hcl = showing('web', 'var.image', declare('image'));
  const cases = {
    'drover.toml:3': { 'drover.toml': '[[jobs]]\npath = "."\nvars = { imgae = 1 }' },
    'drover.toml:2': { 'drover.toml': '[defaults.region.eu.vars]\nimgae = 1' },
    'eu.json': { 'drover.toml': 'defaults.region.eu.var_files = ["eu.json"]', 'eu.json': '{"imgae": 1}' },
    'levant.yaml:1:8': { 'levant.yaml': 'imgae: 1', 'web.nomad': showing('web', '"[[ or .image "a" ]]"') },
    'drover.toml:4': {
      'drover.toml': '\n[[jobs]]\npath = "web.nomad"\nvars = { imgae = 1 }',
      'gets-nothing.nomad': showing('other', '"x"', declare('imgae')),
    },
  };
  for (const [place, files] of Object.entries(cases)) {
    t.deepEqual(
      summaries(await renderOnce(t, { 'web.nomad': hcl, ...files })).map((text) => text.split(',')[0]),
      [`web.nomad: ${place}: no job uses the variable "imgae"`],
    );
  }
  const varFiles = [{ path: 'given.hcl', bytes: Buffer.from('imgae = 1') }];
  t.regex(summaries(await renderOnce(t, { 'web.nomad': hcl }, { varFiles })).join(), /given.hcl:1:1: .*"imgae"/);
});

test('a name in a shared file is no typo if some other job may use it', async (t) => {
  const shared = {
    'drover.toml': 'exclude = ["later", "none"]\n[defaults]\nvar_files = ["all.yaml"]',
    'all.yaml': 'images: a',
    'web.nomad': showing('web', 'var.image', declare('image')),
  };
  const users = [
    { 'api.nomad': showing('api', 'var.images', declare('images')) },
    { 'api.nomad': showing('api', '"[[ if false ]][[ .images ]][[ end ]]"') },
    { 'api.nomad': `${declare('images')}job "api" {` },
    { 'later/api.nomad': showing('api', 'var.images', declare('images')) },
  ];
  for (const user of users) {
    const result = await renderOnce(t, { ...shared, ...user });
    t.true(keys(result).includes('eu/default/web'), summaries(result).join());
    t.deepEqual(result.warnings, []);
  }
});

test('the rules hold for a job that is recognised by its inputs, with no parse', async (t) => {
  const b = await bench(t, { 'drover.toml': 'defaults.namespace = "shop"', 'web.nomad': showing('web') });
  const job = (await b.render()).job('web');
  for (const [key, says] of [
    [{ ...job.key, namespace: 'other' }, /own namespace "other"/],
    [{ ...job.key, id: 'web/plan' }, /own routes/],
  ] as const) {
    b.restart();
    const result = await b.render({ known: [{ ...job, key }] });
    t.is(result.parses, 0);
    t.like(result.problems, [{ ...key, outcome: 'invalid' }]);
    t.regex(result.problems[0].summary, says);
  }
});

test('a job that an earlier release rendered otherwise stands until its own inputs change', async (t) => {
  const b = await bench(t, {
    'script.nomad': showing('script', '"${1} [[ .a ]]"'),
    'random.nomad': showing('random', '"[[ .a ]] [[ uuidv4 ]]"'),
    'levant.yaml': 'a: 1\nb: 1',
  });
  const old = (await b.render()).jobs.map(({ key, file, inputs: { hash, reads, outside } }) => {
    return { key, file, inputs: { hash, reads, outside }, specHash: 'old' };
  });
  b.restart();
  const [upgraded, forced] = [await b.render({ known: old }), await b.render({ known: old, fresh: true })];
  t.is(upgraded.parses, 0);
  t.true([...upgraded.jobs, ...forced.jobs].every(({ specHash }) => specHash === 'old'));

  b.restart();
  b.write({ 'levant.yaml': 'a: 1\nb: 2' });
  t.is((await b.render({ known: upgraded.jobs })).job('random').specHash, 'old');
  b.write({ 'levant.yaml': 'a: 2\nb: 2' });
  t.false((await b.render({ known: upgraded.jobs })).jobs.some(({ specHash }) => specHash === 'old'));
});

test("a template's text for other programs stays as written, and its HCL is evaluated", async (t) => {
  // prettier-ignore
  const foreign = [
    '${1}', '${10}:${2}', "${SITE:''}", '${1:-a}', '${1-2}', '${true}', '${!name}', '${a=b}', '${a/b/c}', '${@:2}', '${?}',
    '${a + b}', '${a.b:local.host}', '${var}', '${Math.round(x)}', '%{http_code}', '${NOMAD_PORT_http}', '${A:-${1}}',
  ];
  const hcl = {
    '${var.a}': 'A',
    '${upper("b")}': 'B',
    '${2 * 3}': '6',
    '${var.a == "A" ? 1 : 2}': '1',
    '%{ for i, x in [5] }${i + x}%{ endfor }': '5',
    '$${1}': '${1}',
  };
  const lines = [...foreign, ...Object.keys(hcl)].join('\n');
  const head = '[[/* a template */]]variable "a" { default = "A" }\n';
  const result = await renderOnce(t, { 'web.nomad': showing('web', `<<EOT\n${lines}\nEOT`, head) });
  t.deepEqual((await result.meta('web')).value.trim().split('\n'), [...foreign, ...Object.values(hcl)]);
});

test('SOPS files are known in every format, and a value that holds one is not', async (t) => {
  const enc = 'ENC[AES256_GCM,data:Zg==,iv:aXY=,tag:dGFn,type:str]';
  const json = JSON.stringify({ data: enc, sops: { mac: enc } });
  const files = { 'a.json': json, 'a.hcl': json, 'a.env': `a=${enc}\nsops_mac=${enc}`, 'a.yml': `a: ${enc}\nsops: {}` };
  for (const [file, text] of Object.entries(files)) await t.throwsAsync(readVarText(file, text), { message: /SOPS/ });
  await t.notThrowsAsync(readVarText('a.json', JSON.stringify({ file: json })));
  await t.notThrowsAsync(readVarText('a.yaml', `file: |\n  a: ${enc}\n  sops:\n    mac: ${enc}\n`));
});

test('a pattern reaches a folder if it could match a file in it', (t) => {
  const reaching = ['a/sub/*', 'a/sub/x/y', '**', 'a/**/*.conf', 'a/*/x', '*/s?b/x', '{a/sub,b}/x', '{a,b}/sub/x'];
  for (const pattern of [...reaching, 'a/*', 'a/sub', 'b/**', 'a/x*/y', '*.conf']) {
    t.is(new FilePattern(pattern).reaches('a/sub'), reaching.includes(pattern), pattern);
  }
});

test('only the ids that Nomad misreads are refused', (t) => {
  for (const id of ['a/tag', 'a/dispatch/payload', 'a/periodic/force', '..', 'a//b', 'a/', '/a', 'a/./b']) {
    t.truthy(idProblem(id), id);
  }
  for (const id of ['plan', 'periodic/force', 'a/plans', 'a/Plan', 'a/plan/b', 'a.b', 'a?b'])
    t.falsy(idProblem(id), id);
});
