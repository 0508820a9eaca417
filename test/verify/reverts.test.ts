// `nomad job revert`, which counts as a rollback.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import test from 'ava';
import { startGitHub } from '../support/forges/index.ts';
import { createWorld, eventually, FOREVER, idle, privateNomad, startOperator, type World } from '../support/index.ts';
import { count, hasSucceeded, idleWeb, liveVersion, plainWeb as web, scale } from './support.ts';
import { slowTest, variants } from '../support/quick.ts';

test('nomad job revert counts as a rollback, and retry undoes it', async (t) => {
  const w = await createWorld(t);
  const remote = await w.publish();
  await w.deploy(web(1));
  const sha = await w.commit(web(2));
  const operator = await startOperator(w, '--interval 1s');
  await operator.job('web', { outcome: 'deployed', version: 1 });
  await w.eu.post('/v1/job/web/revert', { JobID: 'web', JobVersion: 0 });
  await operator.job('web', { outcome: 'rolled-back', held: true });
  await operator.passes(2);
  t.is((await w.eu.job('web')).Version, 2);
  await operator.until(async () => (await remote.status(sha))?.state === 'failure');
  t.is((await w.drover('retry web')).code, 0);
  await operator.job('web', { outcome: 'deployed' });
  t.is(await liveVersion(w), 2);
});

const revert = (w: World, JobVersion: number) => w.eu.post('/v1/job/web/revert', { JobID: 'web', JobVersion });

/** Leaves the record as Drover wrote it before it kept a list of earlier versions. */
async function forgetEarlierVersions(w: World): Promise<void> {
  const { Path } = (await w.eu.variables()).find((one) => one.Path.startsWith('drover/jobs/'))!;
  const { Items } = await w.eu.get(`/v1/var/${Path}`);
  const json = JSON.stringify({ ...JSON.parse(Items.json), earlierVersions: undefined });
  await w.eu.put(`/v1/var/${Path}`, { Items: { ...Items, json } });
}

/** Reverts to v0, and goes to and fro until Nomad has dropped that version. Gives the live version. */
async function revertAndDrop(w: World): Promise<number> {
  for (let version = (await w.eu.job('web')).Version, to = 0; ; to = version++) {
    await revert(w, to);
    const { Versions } = await w.eu.get('/v1/job/web/versions');
    if (Versions.at(-1).Version > 0 && (await liveVersion(w)) === 1) return Versions[0].Version;
  }
}

test('a revert counts by its commit if the record has the version only in its history, and Nomad has dropped it', async (t) => {
  const w = await createWorld(t);
  for (const version of [1, 2]) await w.deploy(idleWeb(version));
  await forgetEarlierVersions(w);
  const version = await revertAndDrop(w);
  for (const held of [false, true])
    t.like((await w.sync()).job('web'), { outcome: 'rolled-back', held, rolledBackTo: 0 });
  t.is((await w.eu.job('web')).Version, version);

  await w.deploy(idleWeb(3));
  await w.eu.run(idle('web', { version: 9 }));
  t.is((await w.sync()).job('web').outcome, 'deployed');
  t.is(await liveVersion(w), 3);
});

for (const [pass, tag] of variants([
  ['changes nothing', 2],
  ['changes the job', 3],
] as const)) {
  test(`a first pass that ${pass} notes the versions in a record's history, so a revert counts with no commit to go by`, async (t) => {
    const w = await createWorld(t);
    await w.commit({
      'web.nomad.hcl': `variable "tag" {}\n${idle('web', { version: 'V' }).replace('"V"', 'var.tag')}`,
    });
    const sync = (value: number) => w.sync('--var', `tag=${value}`);
    for (const value of [1, 2]) await sync(value);
    await forgetEarlierVersions(w);
    await sync(tag);
    t.is((await w.eu.job('web')).Version, tag - 1);
    const proxy = await w.proxy();
    t.is((await sync(tag)).job('web').outcome, 'unchanged');
    t.deepEqual(proxy.seen(/\/v1\/job\//), []);

    const version = await revertAndDrop(w);
    t.like((await sync(tag)).job('web'), { outcome: 'rolled-back', rolledBackTo: 0 });
    t.is((await w.eu.job('web')).Version, version);
  });
}

test('a change from before the first pass that may be a revert to a dropped version is left alone until a retry', async (t) => {
  const w = await createWorld(t);
  await w.commit({ 'web.nomad.hcl': `variable "tag" {}\n${idle('web', { version: 'V' }).replace('"V"', 'var.tag')}` });
  const sync = (value: number) => w.sync('--var', `tag=${value}`);
  for (const value of [1, 2]) await sync(value);
  await forgetEarlierVersions(w);
  const version = await revertAndDrop(w);
  for (let pass = 0; pass < 2; pass++) {
    const result = await sync(2);
    t.is(result.job('web').outcome, 'unknown', result.output);
    t.regex(result.job('web').summary, /perhaps by a revert/);
  }
  t.is((await w.eu.job('web')).Version, version);
  t.is((await w.drover('retry web')).code, 0);
  t.is((await sync(2)).job('web').outcome, 'deployed');
  t.is(await liveVersion(w), 2);
});

for (const [then, change] of variants(
  Object.entries({
    scaled: (w: World) => w.eu.post('/v1/job/web/scale', { Count: 2, Target: { Group: 'app' } }),
    stopped: (w: World) => w.eu.delete('/v1/job/web'),
    edited: async (w: World) => w.eu.post('/v1/jobs', { Job: { ...(await w.eu.job('web')), Meta: { by: 'hand' } } }),
  }),
)) {
  test(`a revert counts though the job was ${then} before any pass saw it`, async (t) => {
    const w = await createWorld(t);
    for (const version of [1, 2]) await w.deploy(web(version));
    await revert(w, 0);
    await hasSucceeded(w, 2);
    await change(w);
    const { Version } = await w.eu.job('web');
    for (let pass = 0; pass < 2; pass++) {
      const { outcome, summary } = (await w.sync()).job('web');
      t.is(outcome, 'failed');
      t.regex(summary, /^(it is stopped now|v3 is live now, and was changed by hand); before that: rolled back to v0/);
    }
    t.is((await w.eu.job('web')).Version, Version);

    await w.deploy(web(3));
    t.is((await w.drover('rollback web')).code, 0);
    t.like(await w.eu.job('web'), { Stop: false, Meta: null });
    t.is(await liveVersion(w), 1);
  });
}

test('a pass that adopts a job and is the first to see its revert does both', async (t) => {
  const w = await createWorld(t, { files: { 'drover.toml': 'name = "old"' } });
  for (const version of [1, 2]) await w.deploy(web(version));
  await revert(w, 0);
  await w.commit({ 'drover.toml': 'name = "new"' });
  t.is((await w.drover('sync --adopt --json')).job('web').outcome, 'rolled-back');
  t.is((await w.deploy(web(3))).job('web').outcome, 'deployed');
});

test('a purge may hide a revert that no pass saw, and hides none after a mere scale', async (t) => {
  const w = await createWorld(t);
  for (const version of [1, 2]) await w.deploy(web(version));
  await revert(w, 0);
  await hasSucceeded(w, 2);
  await w.eu.purge('web');
  const result = await w.sync();
  t.is(result.job('web').outcome, 'unknown', result.output);
  t.regex(result.job('web').summary, /perhaps by a revert, and then purged/);
  // As once Nomad has collected them.
  const fault = (await w.proxy()).answer(/GET \/v1\/job\/web\/evaluations/, 200, '[]');
  t.is((await w.sync()).job('web').outcome, 'unknown');
  fault.lift();
  t.falsy(await w.eu.job('web'));
  t.is((await w.drover('retry web')).code, 0);
  t.is((await w.sync()).job('web').outcome, 'deployed');

  await scale(w, 2);
  await hasSucceeded(w, 1);
  await w.eu.purge('web');
  t.is((await w.sync()).job('web').outcome, 'deployed');
  t.is(await liveVersion(w), 2);
});

test('a revert that was stopped and collected before any pass still shows in the events', async (t) => {
  const w = await createWorld(t, { nomad: await privateNomad(t) });
  const vanish = () =>
    eventually(async () => {
      await w.eu.put('/v1/system/gc');
      return (await w.eu.get('/v1/evaluations')).length === 0;
    });
  for (const version of [1, 2]) await w.deploy(web(version));
  await revert(w, 0);
  await hasSucceeded(w, 2);
  await w.eu.stop('web');
  await vanish();
  t.regex((await w.sync()).job('web').summary, /perhaps by a revert/);
  t.falsy(await w.eu.job('web'));
  await w.drover('retry web');
  t.is((await w.sync()).job('web').outcome, 'deployed');
  await w.eu.stop('web');
  await vanish();
  t.is((await w.sync()).job('web').outcome, 'deployed');
});

test('the sync that is the first to see a revert turns the commit red, however old that is', async (t) => {
  const w = await createWorld(t);
  const github = await startGitHub(t);
  Object.assign(w.env, github.env);
  for (const version of [1, 2]) await w.deploy(web(version));
  const sha = await w.repo.head();
  await w.deploy({ 'README.md': 'A later commit.' });
  await revert(w, 0);
  await w.sync();
  t.is(github.status(sha)?.state, 'failure');
  t.is((await w.drover(`wait --commit ${sha}`)).code, 3);
});

for (const [way, name] of variants([
  ['nomad job revert', 'old'],
  ['nomad job revert', 'new'],
  ['a rollback with no forge', 'old'],
  ['a rollback while the forge is down', 'new'],
])) {
  test(`after ${way}, the sync of a fix under the ${name} name turns each undone commit red`, async (t) => {
    const w = await createWorld(t, { files: { 'drover.toml': 'name = "old"' } });
    const github = await startGitHub(t);
    Object.assign(w.env, github.env);
    const shas: string[] = [];
    for (const version of [1, 2, 3]) shas.push(await w.deploy(web(version)).then(() => w.repo.head()));
    if (way.endsWith('down')) github.fail();
    if (way === 'nomad job revert') await revert(w, 0);
    else await w.drover('rollback web --to v0', { env: way.endsWith('down') ? {} : { DROVER_FORGE_TOKEN: '' } });
    github.recover();
    const fix = await w.commit({ ...web(4), 'drover.toml': `name = "${name}"` });
    t.is((await w.drover('sync --adopt')).code, 0);
    t.deepEqual(
      shas.map((sha) => github.status(sha, 'drover/old')?.state),
      ['success', 'failure', 'failure'],
    );
    t.is(github.status(fix, `drover/${name}`)?.state, 'success');
    t.is((await w.drover(`wait --commit ${shas[2]}`)).code, 3);
    const { Path } = (await w.eu.variables()).find((one) => one.Path.startsWith('drover/jobs/'))!;
    t.falsy(JSON.parse((await w.eu.get(`/v1/var/${Path}`)).Items.json).undoneCommits);
  });
}

for (const next of variants(['a new id', 'a new id, with prune', 'a purge and a fix', 'a release'])) {
  test(`an undone commit does not stay green through ${next}`, async (t) => {
    const w = await createWorld(t, { files: { 'drover.toml': `name = "shop"\nprune = ${next.endsWith('prune')}` } });
    const github = await startGitHub(t);
    Object.assign(w.env, github.env);
    for (const version of [1, 2]) await w.deploy(web(version));
    const sha = await w.repo.head();
    if (next === 'a release') {
      await w.drover('rollback web', { env: { DROVER_FORGE_TOKEN: '' } });
      t.is((await w.drover('release web')).code, 0);
    } else await revert(w, 0).then(() => hasSucceeded(w, 2));
    if (next.includes('purge')) await w.eu.purge('web');
    await w.commit(next.includes('id') ? { 'web.nomad.hcl': idle('shop') } : web(3));
    await w.drover('sync --adopt');
    t.is(github.status(sha, 'drover/shop')?.state, next.includes('purge') ? 'error' : 'failure');
    t.not((await w.drover(`wait --commit ${sha}`)).code, 0);
  });
}

slowTest(
  'a version that someone reverted away from is not gone back to, though the fix came before any pass',
  async (t) => {
    const w = await createWorld(t);
    for (const version of [1, 2]) await w.deploy(web(version));
    await revert(w, 0);
    await w.deploy(web(3));
    t.is((await w.drover('rollback web')).code, 0);
    t.is(await liveVersion(w), 1);
  },
);

test('"wait" on the newest commit follows a rollback, and its undoing, with no pass between', async (t) => {
  const w = await createWorld(t);
  for (const version of [1, 2]) await w.deploy(web(version));
  await w.deploy({ 'README.md': 'It changes no job.' });
  await w.drover('rollback web');
  t.is((await w.drover('wait')).code, 3);
  await w.drover('retry web');
  await w.sync();
  t.is((await w.drover('wait')).code, 0);
});

slowTest('a scale to the count of an earlier version turns no commit red when Git changes the job next', async (t) => {
  const w = await createWorld(t);
  const github = await startGitHub(t);
  Object.assign(w.env, github.env);
  for (const count of [1, 2]) await w.deploy(web(1, { count }));
  const sha = await w.repo.head();
  await scale(w, 1);
  await w.deploy(web(2));
  t.is(github.status(sha)?.state, 'success');
});

slowTest(
  'a value from outside Git that a rollback has brought back is not dropped by reverting the commit',
  async (t) => {
    const w = await createWorld(t);
    const tagged = (tag: string) => ({
      'web.nomad.hcl': `variable "tag" { default = "none" }\n${idle('web').replace('{', `{\nmeta { tag = ${tag} }`)}`,
    });
    await w.commit(tagged('var.tag'));
    t.is((await w.drover('sync --var tag=cli')).code, 0);
    await w.deploy(tagged('"fixed"'));
    t.is((await w.drover('rollback web')).code, 0);
    await w.commit(tagged('var.tag'));
    t.regex((await w.sync()).job('web').summary, /deployed with "tag" from outside Git/);
    t.is((await w.eu.job('web')).Meta.tag, 'cli');
  },
);

for (const way of variants(['nomad job revert', 'drover rollback'])) {
  test(`"${way}" after a change of name turns the commit red under the name that deployed it`, async (t) => {
    const w = await createWorld(t, { files: { 'drover.toml': 'name = "old"' } });
    const github = await startGitHub(t);
    Object.assign(w.env, github.env);
    for (const version of [1, 2]) await w.deploy(web(version));
    const sha = await w.repo.head();
    for (const name of ['second', 'third']) {
      await w.commit({ 'drover.toml': `name = "${name}"` });
      t.is((await w.drover('sync --adopt')).code, 0);
    }
    t.is(github.status(sha, 'drover/old')?.state, 'success');
    await (way === 'drover rollback' ? w.drover('rollback web') : revert(w, 0).then(() => w.sync()));
    t.like(github.status(sha, 'drover/old'), { state: 'failure' });
    t.is(github.status(sha, `drover/old/eu/${w.namespace}/web`)?.state, 'failure');
  });
}

slowTest(
  'a commit of the new name turns red under that name, though a purge has numbered the versions anew',
  async (t) => {
    const w = await createWorld(t);
    const github = await startGitHub(t);
    Object.assign(w.env, github.env);
    for (const version of [1, 2, 3]) await w.deploy(idleWeb(version));
    await w.deploy({ 'drover.toml': 'name = "new"' });
    await w.eu.purge('web');
    await w.sync();
    await w.deploy(idleWeb(4));
    const sha = await w.repo.head();
    await w.deploy({ 'README.md': 'A later commit.' });
    await w.drover('rollback web');
    t.is(github.status(sha, 'drover/new')?.state, 'failure');
  },
);

slowTest('a change of name during a rollout leaves nothing pending under the old one', async (t) => {
  const w = await createWorld(t, { files: { 'drover.toml': 'name = "old"' } });
  const github = await startGitHub(t);
  Object.assign(w.env, github.env);
  await w.deploy(web(1, { update: { canary: 1 } }));
  const sha = await w.commit(web(2, { update: { canary: 1 } }));
  t.is((await w.sync()).job('web').outcome, 'awaiting-promotion');
  t.is(github.status(sha, 'drover/old')?.state, 'pending');
  const middle = await w.commit({ 'drover.toml': 'name = "middle"' });
  await w.drover('sync --adopt');
  await w.commit({ 'drover.toml': 'name = "new"' });
  await w.drover('sync --adopt');
  t.regex(github.status(middle, 'drover/middle')!.description, /^superseded by/);
  t.regex(github.status(sha, 'drover/old')!.description, /^superseded by/);
  await w.drover('abort web');
  await w.sync();
  t.is(github.status(sha, 'drover/old')?.state, 'failure');
  for (const commit of [sha, middle]) {
    const { code, stdout, output } = await w.drover(`wait --commit ${commit}`);
    t.is(code, 3, output);
    t.regex(stdout, /web +failed/);
  }
});

slowTest(
  "a commit that an earlier one's canaries kept pending has their verdict, though a later one has come",
  async (t) => {
    const w = await createWorld(t);
    await w.deploy(web(1, { update: { canary: 1 } }));
    const shas = [];
    for (const files of [web(2, { update: { canary: 1 } }), { 'a.md': 'a' }, { 'b.md': 'b' }]) {
      shas.push(await w.commit(files));
      await w.sync();
    }
    await w.drover('abort web');
    await w.sync();
    for (const sha of shas) t.is((await w.drover(`wait --commit ${sha}`)).code, 3);
  },
);

for (const [how, flags] of variants([
  ['changed', '--adopt'],
  ['mistyped', ''],
])) {
  test(`wait gives the verdict of a rollout that ended after the name was ${how}`, async (t) => {
    const w = await createWorld(t, { files: { 'drover.toml': 'name = "old"' } });
    await w.deploy(web(1, { update: { canary: 1 } }));
    const sha = await w.commit(web(2, { update: { canary: 1 } }));
    t.is((await w.sync()).job('web').outcome, 'awaiting-promotion');
    await w.commit({ 'drover.toml': 'name = "new"' });
    await w.drover(`sync ${flags}`.trim());
    await startOperator(w);
    await w.drover('promote web');
    const waited = await w.drover(`wait --commit ${sha}`);
    t.is(waited.code, 0, waited.output);
    t.regex(waited.stdout, /web +deployed/);
  });
}

slowTest(
  'a commit turns red under what it called a job with a withheld id, though the file was renamed since',
  async (t) => {
    const w = await createWorld(t);
    const github = await startGitHub(t);
    Object.assign(w.env, github.env, { NOMAD_VAR_id: 'hidden' });
    const job = (version: number) => `variable "id" {}\n${idle('web', { version, inJob: 'id = var.id' })}`;
    await w.deploy({ 'a.nomad': job(1) });
    await w.deploy({ 'a.nomad': job(2) });
    const sha = await w.repo.head();
    const contexts = () => github.statuses(sha).filter(({ context }) => context.includes('.nomad'));
    const [{ context }] = contexts();
    await w.deploy({ 'a.nomad': null, 'b.nomad': job(2) });
    await w.drover('rollback hidden');
    t.deepEqual([...new Set(contexts().map((one) => one.context))], [context]);
    t.is(github.status(sha, context)?.state, 'failure');
  },
);

slowTest(
  'more changes by hand than Nomad remembers may hide a revert, unless they left only the count changed',
  async (t) => {
    const w = await createWorld(t);
    for (const version of [1, 2]) await w.deploy(idleWeb(version));
    const edit = async (change: (job, round: number) => void) => {
      for (let round = 2; round < 9; round++) {
        const Job = await w.eu.job('web');
        change(Job, round);
        await w.eu.post('/v1/jobs', { Job });
      }
    };
    await edit((job, round) => (job.TaskGroups[0].Count = round));
    t.is((await w.sync()).job('web').outcome, 'deployed');
    await w.eu.run(idle('web', { version: 1 }));
    await edit((job, round) => (job.Meta = { round: String(round) }));
    const result = await w.sync();
    t.is(result.job('web').outcome, 'unknown', result.output);
    t.regex(result.job('web').summary, /too often for Nomad to remember.*drover retry/);
    t.is(await liveVersion(w), 1);
    await w.drover('retry web');
    t.is((await w.sync()).job('web').outcome, 'deployed');
    t.is(await liveVersion(w), 2);
  },
);

for (const isUpgraded of variants([false, true])) {
  test(`a revert to a version that had failed is left alone and red${isUpgraded ? ', after an upgrade too' : ''}`, async (t) => {
    const w = await createWorld(t);
    const remote = await w.publish();
    await w.deploy(web(1));
    await w.commit(web(2, { bad: true }));
    await w.sync();
    const sha = await w.commit(web(3));
    await w.sync();
    if (isUpgraded) await forgetEarlierVersions(w);
    await revert(w, 1);
    t.like((await w.sync()).job('web'), { outcome: 'rollback-failed' });
    t.like((await w.sync()).job('web'), { outcome: 'rollback-failed', held: true });
    t.is((await w.eu.job('web')).Version, 3);
    t.regex((await remote.status(sha))!.description, /the rollback to v1 failed/);
    t.is((await remote.status(sha))?.state, 'failure');
    t.is((await w.drover('rollback web')).code, 0);
    t.is(await liveVersion(w), 1);
  });
}

test('scaling to the count of an earlier version is healed, and a revert to that version is not', async (t) => {
  const w = await createWorld(t);
  for (const count of [0, 1]) await w.deploy(web(1, { count }));
  await scale(w, 0);
  t.is((await w.sync()).job('web').outcome, 'deployed');
  t.is(await count(w), 1);
  await revert(w, 0);
  t.is((await w.sync()).job('web').outcome, 'rolled-back');
  t.is(await count(w), 0);
});

slowTest('a version that failed when it was restored is not chosen again', async (t) => {
  const w = await createWorld(t);
  const flag = join(w.repo.dir, '..', 'broken');
  await w.deploy(web(1));
  await w.deploy(web(2, { script: `test -e ${flag} && exit 1; ${FOREVER}` }));
  await w.deploy(web(3));
  writeFileSync(flag, '');
  await revert(w, 1);
  t.is((await w.sync()).job('web').outcome, 'rollback-failed');
  await w.deploy(web(4));
  t.is((await w.drover('rollback web')).code, 0);
  t.is(await liveVersion(w), 1);
});

slowTest(
  'a revert to a version that was rolled back is failed though it is healthy, and rollback leads out of it',
  async (t) => {
    const w = await createWorld(t);
    for (const version of [1, 2]) await w.deploy(idleWeb(version));
    await w.drover('rollback web');
    await w.deploy(idleWeb(3));
    await revert(w, 1);
    const { outcome, summary } = (await w.sync()).job('web');
    t.is(outcome, 'failed');
    t.regex(summary, /^reverted to v1, which is no good version/);
    t.is((await w.drover('rollback web')).code, 0);
    t.is(await liveVersion(w), 1);
  },
);

slowTest('the status of a held job says what is live after a revert to a version that had failed', async (t) => {
  const w = await createWorld(t);
  const remote = await w.publish();
  await w.deploy(web(1));
  await w.commit(web(2, { bad: true }));
  await w.sync();
  const sha = await w.commit(web(3, { bad: true }));
  await w.sync();
  const expectStatus = async (outcome: string, text: RegExp) => {
    const result = await w.sync();
    t.like(result.job('web'), { outcome, held: true }, result.output);
    t.like(await remote.status(sha), { state: 'failure' });
    t.regex((await remote.status(sha))!.description, text);
    t.like((await w.drover('status --json')).job('web'), { outcome, summary: result.job('web').summary });
  };
  await revert(w, 1);
  await expectStatus('failed', /^web: v3 is live now, .*before that: v2 failed/);
  t.like((await w.drover('drift --json')).job('web'), { drift: 'modified', moved: 'live' });
  t.is((await w.drover('rollback web')).code, 0);
  t.regex((await remote.status(sha))!.description, /^web: rolled back to v0/);
  // The commit that was undone is kept true also once it is no longer the newest.
  await w.commit({ 'README.md': 'Jobs.' });
  await expectStatus('rolled-back', /^web: rolled back to v0/);
  await revert(w, 1);
  await expectStatus('failed', /^web: v5 is live now, .*before that: rolled back to v0/);
  t.is((await w.eu.job('web')).Version, 5);
});

slowTest(
  'a revert to a version that had failed leaves green the older commit that a rollback had restored',
  async (t) => {
    const w = await createWorld(t);
    const remote = await w.publish();
    const first = await w.commit(idleWeb(1));
    await w.sync();
    await w.deploy(idleWeb(2));
    await w.drover('rollback web');
    const last = await w.commit(idleWeb(3));
    await w.sync();
    await revert(w, 1);
    await w.sync();
    t.deepEqual([(await remote.status(first))?.state, (await remote.status(last))?.state], ['success', 'failure']);
  },
);

test('wait and status see a revert that no pass has seen', async (t) => {
  const w = await createWorld(t);
  const first = (await w.deploy(idleWeb(1))).json.commit;
  const second = (await w.deploy(idleWeb(2))).json.commit;
  await w.deploy({ 'api.nomad.hcl': idle('api') });
  await w.eu.run(idle('web', { version: 9 }));
  t.is((await w.drover('wait')).code, 0);
  await revert(w, 0);
  for (const command of ['wait', `wait --commit ${second}`, 'status --exit-code']) {
    const result = await w.drover(`${command} --json`);
    t.is(result.code, 3, command);
    t.regex(result.job('web').summary, /^reverted to v0 by someone in Nomad/);
  }
  t.is((await w.drover(`wait --commit ${first}`)).code, 0);

  await w.eu.purge('web');
  for (const command of ['wait', 'status --exit-code'])
    t.is((await w.drover(`${command} --json`)).job('web').outcome, 'unknown');
  t.regex((await w.drover('status --exit-code --only api --only wbe')).stderr, /wbe matches no job/);
});

slowTest('a revert that no pass has seen outlasts the versions that an autoscaler makes', async (t) => {
  const w = await createWorld(t);
  await w.commit({ 'drover.toml': '[defaults]\nkeep_count = ["*"]' });
  for (const version of [1, 2]) await w.deploy(web(version, { update: { max_parallel: 0 } }));
  await revert(w, 0);
  for (const to of [0, 1, 0, 1, 0, 1]) await scale(w, to);
  t.like((await w.drover('wait --json')).job('web'), { outcome: 'failed' });
});

slowTest('with a token that may not read a job, neither wait nor status --exit-code succeeds', async (t) => {
  const w = await createWorld(t);
  for (const version of [1, 2]) await w.deploy(idleWeb(version));
  (await w.proxy()).answer(/^GET \/v1\/job/, 403, 'Permission denied');
  for (const [command, code] of Object.entries({ status: 0, 'status --exit-code': 1, wait: 1 })) {
    const result = await w.drover(command);
    t.is(result.code, code);
    t.regex(result.output, /give it list-jobs and read-job/);
  }
});
