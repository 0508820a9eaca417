// `wait` on a commit that a later one overtook, and whose job that one moved, removed or rewrote.
import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import test from 'ava';
import { entry } from '../resources/support.ts';
import { ANY, createWorld, type Files, idle, startOperator } from '../support/index.ts';
import { rpc } from './support.ts';
import { slowTest, variants } from '../support/quick.ts';

const web = (version = 1) => idle('web', { version });
const including = (path: string) => web().replace('VERSION = "1"', `VERSION = file("${path}")`);
const VARS = '[defaults]\nvar_files = ["vars.yaml"]\n';
const pack = (folder: string, version: number): Files => ({
  [`${folder}/metadata.hcl`]: 'app {\nurl = ""\n}\npack {\nname = "p"\nversion = "1"\n}\n',
  [`${folder}/variables.hcl`]: '',
  [`${folder}/templates/web.nomad.tpl`]: web(version),
  'drover.toml': `[[jobs]]\npack = "${folder}"\n`,
});
const helper = (version: number): Files => ({ 'p/templates/_h.tpl': `[[ define "h" ]]${version}[[ end ]]` });
const defaulting = (version: number) => rpc('web', 'tag').replace('type = string', `default = "${version}"`);
const shadowed = `variable "pin" {}\n${rpc('web', 'tag').replace('var.tag', 'var.pin == "" ? var.tag : var.pin')}`;
const printing = (actions: string) => web().replace('VERSION = "1"', `VERSION = "${actions}"`);
const without = (files: Files): Files => Object.fromEntries(Object.keys(files).map((path) => [path, null]));

const REPLACED: Record<string, Files[]> = {
  'moves the file': [{ 'web.nomad': web() }, { 'web.nomad': web(2) }, { 'web.nomad': null, 'svc/web.nomad': web(2) }],
  'moves the file and undoes the edit': [
    { 'web.nomad': web() },
    { 'web.nomad': web(2) },
    { 'web.nomad': null, 'svc/web.nomad': web() },
  ],
  'excludes the file': [{ 'web.nomad': web() }, { 'web.nomad': web(2) }, { 'drover.toml': 'exclude = ["web.nomad"]' }],
  'deletes a file that was added': [{}, { 'web.nomad': web() }, { 'web.nomad': null }],
  'no longer includes the file': [
    { 'web.nomad': including('a.txt'), 'a.txt': '1' },
    { 'a.txt': '2' },
    { 'web.nomad': web(3) },
  ],
  'moves the included file': [
    { 'web.nomad': including('a.txt'), 'a.txt': '1' },
    { 'a.txt': '2' },
    { 'web.nomad': including('conf/a.txt'), 'a.txt': null, 'conf/a.txt': '3' },
  ],
  'no longer uses the variable': [
    { 'web.nomad': rpc('web', 'tag'), 'drover.toml': VARS, 'vars.yaml': 'tag: 1' },
    { 'vars.yaml': 'tag: 2' },
    { 'web.nomad': web(3) },
  ],
  'only declares the variable': [
    { 'web.nomad': rpc('web', 'tag'), 'drover.toml': VARS, 'vars.yaml': 'tag: 1' },
    { 'vars.yaml': 'tag: 2' },
    { 'web.nomad': `variable "tag" {}\n${web(3)}` },
  ],
  'gives a value to a variable that shadows it': [
    { 'web.nomad': shadowed, 'drover.toml': VARS, 'vars.yaml': 'tag: 1\npin: ""' },
    { 'vars.yaml': 'tag: 2\npin: ""' },
    { 'vars.yaml': 'tag: 2\npin: 3' },
  ],
  "changes the job's settings": [
    { 'web.nomad': web() },
    { 'web.nomad': web(2) },
    { 'drover.toml': '[[jobs]]\npath = "web.nomad"\non_drift = "report"' },
  ],
  'turns off the branch that reads it': [
    {
      'web.nomad': printing('[[ if .on ]][[ .tag ]][[ end ]]'),
      'drover.toml': VARS,
      'vars.yaml': 'tag: 1\n"on": true',
    },
    { 'vars.yaml': 'tag: 2\n"on": true' },
    { 'vars.yaml': 'tag: 2\n"on": false' },
  ],
  'turns off the branch that includes it': [
    {
      'web.nomad': printing('[[ if .use ]][[ fileContents .use ]][[ end ]]'),
      'drover.toml': VARS,
      'vars.yaml': 'use: a.txt',
      'a.txt': '1',
    },
    { 'a.txt': '2' },
    { 'vars.yaml': 'use: ""' },
  ],
  "hides Levant's file behind a nearer one": [
    { 'svc/web.nomad': printing('[[ .tag ]]'), 'levant.yaml': 'tag: 1' },
    { 'levant.yaml': 'tag: 2' },
    { 'svc/levant.yaml': 'tag: 3' },
  ],
  'deletes a template that was added to a pack': [
    pack('p', 1),
    { 'p/templates/api.nomad.tpl': idle('api') },
    { 'p/templates/api.nomad.tpl': null },
  ],
  'comments out a job that was added': [{}, { 'web.hcl': web() }, { 'web.hcl': web().replace(/^/gm, '# ') }],
  'deletes a job that was added with a slip': [{}, { 'web.hcl': web().replace('job', 'jbo') }, { 'web.hcl': null }],
  'hides a job that was added in a pack': [
    {},
    { 'p/templates/web.nomad': web() },
    { 'p/metadata.hcl': pack('p', 1)['p/metadata.hcl'] },
  ],
  'prints a value that comments it out': [
    { 'web.nomad': printing('[[ .note ]]-[[ .tag ]]'), 'levant.yaml': 'tag: 1\nnote: a' },
    { 'levant.yaml': 'tag: 2\nnote: a' },
    { 'levant.yaml': `tag: 2\nnote: 'b" #'` },
  ],
  'removes a misspelt variable': [
    { 'web.nomad': defaulting(1), 'drover.toml': VARS, 'vars.yaml': 'other: 1' },
    { 'vars.yaml': 'other: 1\ntags: 2' },
    { 'vars.yaml': 'other: 1' },
  ],
  'adds a job that reads a misspelt variable': [
    { 'web.nomad': defaulting(1), 'drover.toml': VARS, 'vars.yaml': 'other: 1' },
    { 'vars.yaml': 'other: 1\ntags: 2' },
    { 'api.nomad': rpc('api', 'tags') },
  ],
  'removes a variable that the pack does not declare': [
    pack('p', 1),
    { 'drover.toml': '[[jobs]]\npack = "p"\nvars = { tag = "2" }\n' },
    pack('p', 1),
  ],
  'overrides the default': [
    { 'web.nomad': defaulting(1) },
    { 'web.nomad': defaulting(2) },
    { 'drover.toml': VARS, 'vars.yaml': 'tag: 3' },
  ],
  'names another file in a variable': [
    {
      'web.nomad': rpc('web', 'conf').replace('var.conf', 'file(var.conf)'),
      'drover.toml': VARS,
      'vars.yaml': 'conf: a.txt',
      'a.txt': '1',
    },
    { 'a.txt': '2' },
    { 'vars.yaml': 'conf: b.txt', 'b.txt': '3' },
  ],
  "makes up for Levant's file": [
    { 'web.nomad': web().replace('VERSION = "1"', 'VERSION = "[[ .tag ]]"'), 'levant.yaml': 'tag: 1' },
    { 'levant.yaml': null },
    { 'drover.toml': '[defaults.vars]\ntag = 3' },
  ],
  'no longer calls the helper': [
    {
      ...pack('p', 1),
      ...helper(1),
      'p/templates/web.nomad.tpl': web().replace('VERSION = "1"', 'VERSION = "[[ template "h" ]]"'),
    },
    helper(2),
    pack('p', 3),
  ],
  'moves the pack': [pack('old', 1), pack('old', 2), { ...without(pack('old', 2)), ...pack('new', 3) }],
};

for (const [what, [first, change, later]] of variants(Object.entries(REPLACED))) {
  test(`a change is superseded if the commit that overtakes it ${what}`, async (t) => {
    const w = await createWorld(t);
    await w.deploy({ 'other.nomad': idle('other'), ...first });
    const sha = await w.commit(change);
    await w.commit(later);
    await w.sync();
    for (const only of ['', ' --only web']) {
      const { code, json, output } = await w.drover(`wait --json --commit ${sha}${only}`);
      t.is(code, 3, output);
      t.deepEqual(
        json.jobs.map(({ outcome }) => outcome),
        ['superseded'],
      );
    }
  });
}

const LINKED: Record<
  string,
  [files: Files, link: string, target: string, edited: string, text: (n: number) => string]
> = {
  'a job file': [{ 'drover.toml': 'exclude = ["all"]' }, 'web.nomad', 'all/web.nomad', 'all/web.nomad', web],
  'an included file': [{ 'web.nomad': including('now.txt') }, 'now.txt', 'a.txt', 'a.txt', String],
  'a folder': [{ 'web.nomad': including('conf/a.txt') }, 'conf', 'shared', 'shared/a.txt', String],
};

for (const [what, [files, link, target, edited, text]] of variants(Object.entries(LINKED))) {
  test(`a change behind a link to ${what} is superseded by its revert`, async (t) => {
    const w = await createWorld(t);
    symlinkSync(target, join(w.dir, link));
    await w.deploy({ ...files, [edited]: text(1) });
    const sha = await w.commit({ [edited]: text(2) });
    await w.deploy({ [edited]: text(1) });
    t.like(await w.drover(`wait --json --commit ${sha}`), { code: 3, json: { jobs: [{ outcome: 'superseded' }] } });
  });
}

slowTest('a template that is added to a pack behind a link is superseded by its removal', async (t) => {
  const w = await createWorld(t);
  symlinkSync('v1', join(w.dir, 'p'));
  await w.deploy({ ...pack('v1', 1), 'drover.toml': '[[jobs]]\npack = "p"\n' });
  const sha = await w.commit({ 'v1/templates/api.nomad.tpl': idle('api') });
  await w.deploy({ 'v1/templates/api.nomad.tpl': null });
  t.like(await w.drover(`wait --json --commit ${sha}`), { code: 3, json: { jobs: [{ outcome: 'superseded' }] } });
});

slowTest('an entry for a job outside the folder is superseded by its revert', async (t) => {
  const w = await createWorld(t);
  await w.commit({ 'prod/drover.toml': '', 'prod/other.nomad': idle('other'), 'jobs/web.nomad': web() });
  await w.drover('sync prod');
  const sha = await w.commit({ 'prod/drover.toml': '[[jobs]]\npath = "../jobs/web.nomad"' });
  await w.commit({ 'prod/drover.toml': '' });
  await w.drover('sync prod');
  const waited = await w.drover(`wait prod --json --commit ${sha}`);
  t.like(waited, { code: 3, json: { jobs: [{ id: 'web', outcome: 'superseded' }] } });
});

slowTest("a change to a resource's entry is superseded by its revert", async (t) => {
  const w = await createWorld(t);
  const toml = entry('variable', 'vars');
  await w.deploy({ 'drover.toml': toml, 'vars/shop.json': '{ "a": "1" }' });
  const sha = await w.commit({ 'drover.toml': `${toml}namespace = "nowhere"` });
  await w.deploy({ 'drover.toml': toml });
  t.like(await w.drover(`wait --json --commit ${sha}`), { code: 3, json: { resources: [{ outcome: 'superseded' }] } });
});

test('a template that prints nothing is no part of an overtaken commit, and hides no slip in --only', async (t) => {
  const w = await createWorld(t);
  await w.deploy({ ...pack('p', 1), 'p/templates/off.nomad.tpl': '[[ if false ]]job "off" {}[[ end ]]' });
  const sha = await w.commit(pack('p', 2));
  await w.deploy({ 'p/templates/api.nomad.tpl': idle('api') });
  const { code, json } = await w.drover(`wait --json --commit ${sha}`);
  t.deepEqual([code, json.jobs.map(({ id, outcome }) => `${id} ${outcome}`)], [0, ['web deployed']]);
  t.regex((await w.drover(`wait --commit ${sha} --only wbe`)).stderr, /--only wbe matches no job/);
});

test('a change has the outcome of a later commit that sets a variable which the job only prints', async (t) => {
  const w = await createWorld(t);
  const job = `variable "note" {}\n${rpc('web', 'tag').replace('var.tag', '"${var.tag}-${var.note}"')}`;
  await w.deploy({ 'web.nomad': job, 'drover.toml': VARS, 'vars.yaml': 'tag: 1\nnote: a' });
  const sha = await w.commit({ 'vars.yaml': 'tag: 2\nnote: a' });
  await w.deploy({ 'vars.yaml': 'tag: 2\nnote: b' });
  t.like(await w.drover(`wait --json --commit ${sha}`), { code: 0, json: { jobs: [{ outcome: 'deployed' }] } });
});

slowTest('a commit whose name was taken back before any pass has its verdict under the name that stayed', async (t) => {
  const w = await createWorld(t);
  await w.publish();
  await w.deploy({ 'drover.toml': 'name = "shop"', 'web.nomad': web() });
  const sha = await w.commit({ 'drover.toml': 'name = "shpo"', 'web.nomad': web(2) });
  await w.deploy({ 'drover.toml': 'name = "shop"' });
  t.like(await w.drover(`wait --json --commit ${sha}`), { code: 0, json: { jobs: [{ outcome: 'deployed' }] } });
});

test('wait gives up on a commit that a force-push removed before the operator came to it', async (t) => {
  const w = await createWorld(t);
  const remote = await w.publish();
  const first = await w.commit({ 'web.nomad': web() });
  await w.commit({ 'web.nomad': web(2) });
  await w.repo.git('push', '-q', '--force', remote.pushUrl, `${first}:refs/heads/main`);
  const operator = await startOperator(w, ['--repo', remote.cloneUrl]);
  await operator.job('web', { outcome: 'deployed' });
  const { code, stderr } = await w.drover('wait');
  t.is(code, 1);
  t.regex(stderr, /is not on the origin's "main": it has not been pushed, or a force-push has removed it/);
});

for (const [what, later] of Object.entries({ reverted: { 'vars.yaml': 'tag: 1' }, removed: { 'web.nomad': null } })) {
  test(`a change is superseded if it is ${what} in the very checkout in which wait runs`, async (t) => {
    const w = await createWorld(t);
    const files = { 'other.nomad': idle('other'), 'web.nomad': rpc('web', 'tag'), 'vars.yaml': 'tag: 1' };
    await w.deploy({ ...files, 'drover.toml': `name = "shop"\nprune = true\n${VARS}` });
    await w.commit({ 'vars.yaml': 'tag: 2' });
    const waiting = w.spawn('wait --json');
    await waiting.waitFor(/waiting for the operator/);
    await w.deploy(later);
    t.like(await waiting.done, { code: 3, json: { jobs: [{ outcome: 'superseded' }] } });
  });
}

slowTest(
  'commits that set the variables of different templates in one levant.yaml each have their outcome',
  async (t) => {
    const w = await createWorld(t);
    const other = printing('[[ .b ]]').replace('"web"', '"other"');
    await w.deploy({ 'svc/web.nomad': printing('[[ .a ]]'), 'other.nomad': other, 'levant.yaml': 'a: 1\nb: 1' });
    const sha = await w.commit({ 'levant.yaml': 'a: 2\nb: 1' });
    await w.deploy({ 'levant.yaml': 'a: 2\nb: 2' });
    const { code, json } = await w.drover(`wait --json --commit ${sha}`);
    t.deepEqual([code, json.jobs.map(({ id, outcome }) => `${id} ${outcome}`)], [0, ['web deployed']]);
  },
);

const LATER_FAULTS: Record<string, Files> = {
  'adds a job that is invalid': { 'api.nomad': 'job "api" {' },
  'adds a job that Nomad refuses': { 'api.nomad': 'job "api" {\n}' },
  'breaks another job': { 'other.nomad': 'job "other" {' },
  'sends another job to a namespace that does not exist': {
    'drover.toml': '[[jobs]]\npath = "other.nomad"\nnamespace = "nowhere"',
  },
};

for (const [what, later] of variants(Object.entries(LATER_FAULTS))) {
  test(`an overtaken commit is not blamed for one that ${what}`, async (t) => {
    const w = await createWorld(t);
    await w.deploy({ 'other.nomad': idle('other'), 'web.nomad': web() });
    const sha = await w.commit({ 'web.nomad': web(2) });
    await w.commit(later);
    t.not((await w.sync()).code, 0);
    const { code, json } = await w.drover(`wait --json --commit ${sha}`);
    t.deepEqual([code, json.jobs.map(({ id, outcome }) => `${id} ${outcome}`)], [0, ['web deployed']]);
  });
}

const PRUNING = 'name = "shop"\nprune = true\n';
const CANCELLED: Record<string, Files> = {
  'turns prune off': { 'drover.toml': 'name = "shop"' },
  'puts the file back and excludes it': { 'drover.toml': `${PRUNING}exclude = ["web.nomad"]`, 'web.nomad': web() },
  'puts the file into an excluded folder': { 'drover.toml': `${PRUNING}exclude = ["old"]`, 'old/web.nomad': web() },
  'changes the name': { 'drover.toml': PRUNING.replace('shop', 'store') },
};

for (const [what, later] of variants(Object.entries(CANCELLED))) {
  for (const when of ['at once', 'while it waits']) {
    test(`a removal is superseded if the next commit ${what} ${when}`, async (t) => {
      const w = await createWorld(t);
      await w.deploy({ 'drover.toml': PRUNING, 'other.nomad': idle('other'), 'web.nomad': web() });
      const sha = await w.commit({ 'web.nomad': null });
      if (when !== 'at once') for (const command of ['suspend web', 'sync', 'resume web']) await w.drover(command);
      await w.commit(later);
      await w.sync('--adopt');
      t.false((await w.eu.job('web')).Stop);
      t.like(await w.drover(`wait --json --commit ${sha}`), { code: 3, json: { jobs: [{ outcome: 'superseded' }] } });
    });
  }
}

test('an overtaken commit has the prune of the job that it removed, and no outcome for one that it excluded', async (t) => {
  const w = await createWorld(t);
  const files = { 'other.nomad': idle('other'), 'kept.nomad': idle('kept'), 'web.nomad': web() };
  await w.deploy({ 'drover.toml': PRUNING, ...files });
  const sha = await w.commit({ 'web.nomad': null, 'drover.toml': `${PRUNING}exclude = ["kept.nomad"]` });
  await w.deploy({ 'notes.txt': 'a' });
  const { code, json } = await w.drover(`wait --json --commit ${sha}`);
  t.is(code, 0);
  t.like(json.jobs, [{ id: 'web', outcome: 'pruned' }]);
});

slowTest('an overtaken commit has the prune of the pack that it removed, and nothing else', async (t) => {
  const w = await createWorld(t);
  await w.deploy({ ...pack('p', 1), 'drover.toml': `${PRUNING}[[jobs]]\npack = "p"`, 'other.nomad': idle('other') });
  const sha = await w.commit({ 'drover.toml': PRUNING });
  await w.deploy({ 'notes.txt': 'a' });
  const { code, json } = await w.drover(`wait --json --commit ${sha}`);
  t.deepEqual([code, json.jobs.map(({ id, outcome }) => `${id} ${outcome}`)], [0, ['web pruned']]);
});

test('a commit that changed no job has nothing to do with a job that the next one moves', async (t) => {
  const w = await createWorld(t);
  await w.deploy({ 'web.nomad': web(), 'notes.txt': 'a' });
  const sha = await w.commit({ 'notes.txt': 'b' });
  await w.deploy({ 'web.nomad': null, 'svc/web.nomad': web(2), 'notes.txt': null });
  t.like(await w.drover(`wait --commit ${sha}`), { code: 0, stdout: `Commit ${sha.slice(0, 7)} changes no job.\n` });
});

slowTest('a change that waited is superseded once a later commit has moved and edited its file', async (t) => {
  const w = await createWorld(t);
  await w.deploy({ 'web.nomad': web() });
  await w.drover('suspend web');
  const sha = await w.commit({ 'web.nomad': web(2) });
  await w.sync();
  await w.drover('resume web');
  await w.deploy({ 'web.nomad': null, 'svc/web.nomad': web(3) });
  t.like((await w.drover(`wait --json --commit ${sha}`)).json.jobs, [{ outcome: 'superseded' }]);
});

slowTest('a commit that is overtaken by a change of name has its conflict', async (t) => {
  const w = await createWorld(t);
  await w.deploy({ 'drover.toml': 'name = "old"', 'web.nomad': web(), 'other.nomad': idle('other') });
  const sha = await w.commit({ 'web.nomad': web(2) });
  await w.commit({ 'drover.toml': 'name = "new"' });
  await w.sync();
  const { jobs } = (await w.drover(`wait --json --commit ${sha}`)).json;
  t.deepEqual(
    jobs.map(({ id, outcome }) => `${id} ${outcome}`),
    ['web conflict'],
  );
});

slowTest('an operator still knows the commits of an earlier name, and hears at once of a takeover', async (t) => {
  const w = await createWorld(t);
  await w.publish();
  const sha = await w.commit({ 'drover.toml': 'name = "old"', 'web.nomad': web() });
  await w.sync();
  await w.commit({ 'drover.toml': 'name = "new"' });
  const operator = await startOperator(w, '--interval 1h');
  await operator.job('web', { outcome: 'conflict' });
  await w.sync('--adopt');
  await operator.job('web', { outcome: 'deployed' });
  const commit = () => operator.fetch(`/api/v1/commits/${sha}`).then((reply) => reply.json());
  await operator.until(async () => (await commit()).jobs?.length === 1);
  t.like(await commit(), { verdict: { state: 'success' }, jobs: [{ outcome: 'deployed' }] });
});

test('--timeout holds while Nomad does not answer', async (t) => {
  const w = await createWorld(t);
  await w.commit({ 'web.nomad': web() });
  (await w.proxy()).hold(ANY);
  const result = await w.drover('wait --timeout 1s --nomad-timeout 1h');
  t.is(result.code, 1);
  t.regex(result.stderr, /could not be read within 1s/);
});
