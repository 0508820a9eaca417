import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import test from 'ava';
import { startGitHub } from '../support/forges/index.ts';
import {
  batch,
  createWorld,
  eventually,
  good,
  idle,
  type Nomad,
  privateNomad,
  startOperator,
} from '../support/index.ts';
import { slowTest, variants } from '../support/quick.ts';

/** Gives the way back to this moment. */
async function snapshotOf({ address }: Nomad): Promise<() => Promise<void>> {
  const url = `${address}/v1/operator/snapshot`;
  const body = await (await fetch(url, { headers: { 'accept-encoding': 'identity' } })).arrayBuffer();
  return async () => {
    const reply = await fetch(url, { method: 'PUT', body });
    if (!reply.ok) throw new Error(await reply.text());
  };
}

/** A world with a forge, whose batch job has run once. Each run adds its version to the file `runs`. */
async function afterFirstMigration(t) {
  const nomad = await privateNomad(t, { servers: 1 });
  const w = await createWorld(t, { nomad });
  const github = await startGitHub(t);
  Object.assign(w.env, github.env);
  const runs = join(w.tmp, 'runs');
  const migrate = (version: number) => ({ 'migrate.nomad.hcl': batch('migrate', `echo ${version} >> ${runs}`) });
  await w.deploy(migrate(1));
  return { nomad, w, github, runs, migrate };
}

test('operators that see a snapshot restored suspend the region once, and run no batch job again unasked', async (t) => {
  const nomad = await privateNomad(t, { servers: 1 });
  const w = await createWorld(t, { nomad });
  const runs = join(w.tmp, 'runs');
  const files = (version: number) => ({
    'migrate.nomad.hcl': batch('migrate', `echo ${version} >> ${runs}`),
    'rpc.nomad.hcl': idle('rpc', { version }),
  });
  await w.commit(files(1));
  const args = '--interval 1s --lease-time 3s';
  const operators = [await startOperator(w, args), await startOperator(w, args)];
  const allShow = (id: string, fields: Record<string, unknown>) =>
    Promise.all(operators.map((one) => one.job(id, fields)));
  await allShow('migrate', { outcome: 'completed' });
  const restore = await snapshotOf(nomad);
  await w.commit(files(2));
  await allShow('migrate', { outcome: 'completed', version: 1 });
  await allShow('rpc', { outcome: 'deployed', version: 1 });

  await restore();
  for (const id of ['migrate', 'rpc']) await allShow(id, { outcome: 'waiting', summary: /ledger has gone back/ });
  const notices = () => operators.flatMap(({ logs }) => logs).filter(({ msg }) => /^region eu is suspended/.test(msg));
  await operators[0].until(() => notices().length);
  t.regex((await w.sync()).job('migrate').summary, /suspended by Drover/);
  t.is(readFileSync(runs, 'utf8'), '1\n2\n');

  await w.drover('suspend migrate');
  t.is((await w.drover('resume --region eu')).code, 0);
  await allShow('rpc', { outcome: 'deployed', version: 1 });
  await Promise.all(operators.map((one) => one.passes(2)));
  t.is(notices().length, 1);
  t.is(readFileSync(runs, 'utf8'), '1\n2\n');
});

test('of two syncs that race to suspend a restored region, only the one that did it says so', async (t) => {
  const { nomad, w, runs, migrate } = await afterFirstMigration(t);
  const restore = await snapshotOf(nomad);
  await w.deploy(migrate(2));
  await restore();
  await eventually(async () => (await w.eu.job('migrate')).Version === 0);
  const write = (await w.proxy()).hold(/PUT \/v1\/var\/drover\/control/, 1);
  const loser = w.spawn('sync');
  await loser.until(() => write.hits === 1);
  t.regex((await w.sync()).stderr, /region eu is suspended: /);
  write.lift();
  // On a slow machine its write times out instead, which is no reason to announce anything either.
  t.notRegex((await loser.done).stderr, /region eu is suspended: /);
  t.is(readFileSync(runs, 'utf8'), '1\n2\n');
});

slowTest(
  "after a restore, a batch job that comes back with the snapshot's spec is unknown until it runs",
  async (t) => {
    const { nomad, w, runs, migrate } = await afterFirstMigration(t);
    const restore = await snapshotOf(nomad);
    await w.deploy(migrate(2));
    await restore();
    await eventually(async () => (await w.eu.job('migrate')).Version === 0);
    await w.drover('suspend --all --restored');
    t.regex((await w.drover('plan --json')).job('migrate').summary, /^suspended.*; then it runs again/);
    await w.commit({ 'drover.toml': 'exclude = ["migrate.nomad.hcl"]', 'rpc.nomad.hcl': idle('rpc') });
    for (const command of ['resume', 'sync']) t.is((await w.drover(command)).code, 0);

    await w.commit({ 'drover.toml': '', ...migrate(1) });
    for (let round = 0; round < 2; round++)
      t.regex((await w.sync()).job('migrate').summary, /^this spec ran before a snapshot was restored/);
    t.is((await w.drover('retry --restart migrate')).code, 0);
    t.is((await w.sync()).job('migrate').outcome, 'completed');
    t.regex((await w.drover('retry --restart migrate')).stderr, /To run it again, change it in Git/);
    t.is(readFileSync(runs, 'utf8'), '1\n2\n1\n');
  },
);

for (const [witness, later] of variants([
  ['its cache', 'sync'],
  ['its cache', 'run'],
  ['the forge', 'sync'],
  ['the forge', 'run'],
])) {
  test(`"${later}" that starts after a restore learns of it from ${witness}, and runs no batch job again`, async (t) => {
    const nomad = await privateNomad(t, { servers: 1 });
    const w = await createWorld(t, { nomad });
    if (witness === 'the forge') Object.assign(w.env, (await startGitHub(t)).env);
    const runs = join(w.tmp, 'runs');
    const migrate = (version: number) => ({ 'migrate.nomad.hcl': batch('migrate', `echo ${version} >> ${runs}`) });
    await w.deploy(migrate(1));
    const restore = await snapshotOf(nomad);
    await w.deploy(migrate(2));
    await restore();
    await w.commit({ 'README.md': 'A commit that no process has seen.' });
    if (witness === 'the forge') w.env.XDG_CACHE_HOME = join(w.tmp, 'another machine');
    await eventually(async () => (await w.eu.job('migrate')).Version === 0);

    const waiting = { outcome: 'waiting', summary: /ledger has gone back/ };
    if (later === 'run') {
      const operator = await startOperator(w, '--interval 1s');
      await operator.job('migrate', waiting);
      await operator.stop();
    } else {
      t.regex((await w.sync()).stderr, /region eu is suspended/);
    }
    w.env.XDG_CACHE_HOME = join(w.tmp, 'a third machine');
    t.regex((await w.sync()).job('migrate').summary, waiting.summary);
    t.is(readFileSync(runs, 'utf8'), '1\n2\n');
    await w.drover('resume');
    delete w.env.XDG_CACHE_HOME;
    t.is((await w.sync()).job('migrate').outcome, 'completed');
  });
}

for (const when of variants(['a shallow clone, many commits later', 'a commit that was still waiting'])) {
  test(`the forge shows a restore to ${when}`, async (t) => {
    const nomad = await privateNomad(t, { servers: 1 });
    const w = await createWorld(t, { nomad });
    Object.assign(w.env, (await startGitHub(t)).env);
    const runs = join(w.tmp, 'runs');
    const migrate = (version: number) => ({ 'migrate.nomad.hcl': batch('migrate', `echo ${version} >> ${runs}`) });
    await w.repo.git('remote', 'add', 'origin', `file://${w.dir}`);
    await w.deploy(migrate(1));
    await w.commit(migrate(2));
    const waits = when.endsWith('waiting');
    for (const command of waits ? ['suspend migrate', 'sync', 'resume migrate'] : []) await w.drover(command);
    const restore = await snapshotOf(nomad);
    await w.sync();
    await restore();
    await eventually(async () => (await w.eu.job('migrate')).Version === 0);
    for (let commit = 0; commit < (waits ? 0 : 12); commit++) await w.commit({ 'README.md': String(commit) });
    const { dir: cwd } = await w.repo.clone(join(w.tmp, 'runner'), '--depth=1');
    const result = await w.drover('sync', { cwd, env: { XDG_CACHE_HOME: join(w.tmp, 'another machine') } });
    if (!waits) {
      await restore();
      await eventually(async () => !(await w.eu.variables()).some(({ Path }) => Path === 'drover/control'));
      await w.drover('sync', { cwd, env: { XDG_CACHE_HOME: join(w.tmp, 'a third machine') } });
    }
    t.regex(result.stderr, /forge has a status of commit[^]*region eu is suspended/);
    t.is(readFileSync(runs, 'utf8'), '1\n2\n');
  });
}

for (const [past, later] of variants([
  ['a restore', 'sync'],
  ['a restore', 'run'],
  ['no restore', 'sync'],
  ['no restore', 'run'],
  ['no restore', 'sync --force'],
])) {
  test(`after ${past}, a changed batch job waits for a forge that is down, and then "${later}" goes on`, async (t) => {
    const { nomad, w, github, runs, migrate } = await afterFirstMigration(t);
    await w.commit({ ...migrate(2), 'rpc.nomad.hcl': idle('rpc') });
    if (past === 'a restore') {
      const restore = await snapshotOf(nomad);
      await w.sync();
      await restore();
      await eventually(async () => (await w.eu.job('migrate')).Version === 0);
    }
    const before = readFileSync(runs, 'utf8');
    w.env.XDG_CACHE_HOME = join(w.tmp, 'another machine');
    github.fail();
    const operator = later === 'run' ? await startOperator(w, '--interval 1h') : undefined;
    const held = await (operator?.job('migrate', { outcome: 'waiting' }) ?? w.sync().then((one) => one.job('migrate')));
    t.like(held, { outcome: 'waiting', blockedBy: 'forge' });
    await eventually(() => w.eu.job('rpc'));
    t.is(readFileSync(runs, 'utf8'), before);

    if (later !== 'sync --force') github.recover();
    const wanted = past === 'a restore' ? /ledger has gone back/ : /^completed/;
    if (operator) await operator.job('migrate', { summary: wanted });
    else t.regex((await w.drover(`${later} --json`)).job('migrate').summary, wanted);
    t.is(readFileSync(runs, 'utf8'), '1\n2\n');
  });
}

for (const forge of variants(['up', 'down at first'])) {
  test(`a restore shows across a change of name, with the forge ${forge}`, async (t) => {
    const { nomad, w, github, runs, migrate } = await afterFirstMigration(t);
    const restore = await snapshotOf(nomad);
    await w.deploy(migrate(2));
    await w.deploy({ 'drover.toml': 'name = "shop"' });
    await restore();
    await eventually(async () => (await w.eu.job('migrate')).Version === 0);
    w.env.XDG_CACHE_HOME = join(w.tmp, 'another machine');
    if (forge !== 'up') {
      github.fail();
      t.is((await w.sync()).job('migrate').blockedBy, 'forge');
      github.recover();
    }
    t.regex((await w.sync()).job('migrate').summary, /ledger has gone back/);
    t.is(readFileSync(runs, 'utf8'), '1\n2\n');
  });
}

test('a forge that misses the first question lets the batch job run in the same sync', async (t) => {
  const w = await createWorld(t);
  const github = await startGitHub(t);
  Object.assign(w.env, github.env);
  await w.deploy({ 'migrate.nomad.hcl': batch('migrate', 'echo 1') });
  await w.commit({ 'migrate.nomad.hcl': batch('migrate', 'echo 2') });
  let calls = 0;
  github.fail(() => (calls++ === 0 ? { status: 503, body: {} } : undefined));
  const result = await w.sync();
  t.regex(result.stderr, /could not be asked/);
  t.is(result.job('migrate').outcome, 'completed');
});

slowTest(
  'neither another cluster that reports under the same name nor a force-push is taken for a restore',
  async (t) => {
    const w = await createWorld(t);
    const other = await createWorld(t);
    Object.assign(w.env, (await startGitHub(t)).env);
    const { NOMAD_NAMESPACE, DROVER_LEDGER_NAMESPACE } = other.env;
    const shas = [];
    for (const version of [1, 2, 3]) {
      await w.deploy({ 'rpc.nomad.hcl': idle('rpc', { version }) });
      shas.push(await w.repo.head());
      const second = await w.drover('sync', { env: { NOMAD_NAMESPACE, DROVER_LEDGER_NAMESPACE } });
      t.is(second.code, 0, second.output);
    }
    for (const sha of [shas[0], shas[2]]) {
      await w.repo.git('reset', '--hard', sha);
      const result = await w.drover('sync --force');
      t.is(result.code, 0, result.output);
    }
  },
);

for (const measures of variants([true, false])) {
  test(`after a restore, an allocation is not taken to run that its node ${measures ? 'has stopped' : 'does not measure'}`, async (t) => {
    const nomad = await privateNomad(t, { servers: 1, measures });
    const w = await createWorld(t, { nomad });
    const web = (version: number) => ({ 'web.nomad.hcl': good('web', { version }) });
    await w.deploy({ ...web(1), 'db.nomad.hcl': good('db') });
    const [[phantom], [survivor]] = [await w.eu.running('web'), await w.eu.running('db')];
    const [restore, sha] = [await snapshotOf(nomad), await w.repo.head()];
    await w.deploy(web(2));
    await restore();
    await w.commit(web(1));
    await eventually(async () => (await w.drover('suspend --all --restored')).code === 0);
    await w.drover('resume');
    t.like((await w.drover('status --json')).job('web'), { outcome: 'unknown' });
    t.like((await w.drover(`wait --json --commit ${sha}`)).job('web'), { outcome: 'unknown' });

    const ofDb = measures ? 'unchanged' : 'unknown';
    const result = await eventually(() => w.sync().then((one) => one.job('db').outcome === ofDb && one));
    t.is(result.job('web').outcome, measures ? 'failed' : 'unknown', result.output);
    t.regex(result.job('web').summary, new RegExp(`restored snapshot.*nomad alloc stop .* ${phantom.slice(0, 8)}`));
    const direct = w.env.NOMAD_ADDR;
    (await w.proxy()).answer(/\/stats/, 404, 'No path to node');
    t.regex((await w.drover('plan --json')).job('web').summary, /its node cannot be asked/);
    w.env.NOMAD_ADDR = direct;
    for (const id of measures ? [phantom] : [phantom, survivor]) await w.eu.post(`/v1/allocation/${id}/stop`);
    await eventually(async () => (await w.sync()).code === 0);
    const proxy = await w.proxy();
    t.is((await w.sync()).code, 0);
    t.is(proxy.count(/\/stats/), 0);
  });
}

slowTest('a change in place to an allocation that has no process since a restore is not deployed', async (t) => {
  const nomad = await privateNomad(t, { servers: 1 });
  const w = await createWorld(t, { nomad });
  const web = (options: object) => ({ 'web.nomad.hcl': good('web', { update: { max_parallel: 0 }, ...options }) });
  await w.deploy(web({}));
  const [phantom] = await w.eu.running('web');
  const restore = await snapshotOf(nomad);
  await w.deploy(web({ version: 2 }));
  await restore();
  await eventually(async () => (await w.drover('suspend --all --restored')).code === 0);
  await w.drover('resume');
  await w.commit(web({ inJob: 'priority = 60' }));
  for (let pass = 0; pass < 2; pass++) {
    const result = await w.sync();
    t.is(result.job('web').outcome, 'unknown', result.output);
    t.regex(result.job('web').summary, /restored snapshot/);
  }
  await w.eu.post(`/v1/allocation/${phantom}/stop`);
  await eventually(async () => (await w.sync()).code === 0);
  t.is((await w.eu.job('web')).Version, 1);
});

test('one stale answer is not taken for a restore', async (t) => {
  const w = await createWorld(t, { files: { 'rpc.nomad.hcl': idle('rpc') } });
  const proxy = await w.proxy();
  const operator = await startOperator(w, '--interval 1s');
  await operator.job('rpc', { outcome: 'deployed' });
  const { Path } = (await w.eu.variables()).find((one) => one.Path.startsWith('drover/heads/'))!;
  const old = JSON.stringify(await w.eu.get(`/v1/var/${Path}`));
  await w.commit({ 'rpc.nomad.hcl': idle('rpc', { version: 2 }) });
  await operator.job('rpc', { outcome: 'deployed', version: 1 });
  await operator.passes(2);
  const fault = proxy.answer(/GET \/v1\/var\/drover\/heads\//, 200, old, 1);
  await operator.passes(4);
  t.is(fault.hits, 1);
  await w.commit({ 'rpc.nomad.hcl': idle('rpc', { version: 3 }) });
  await operator.job('rpc', { outcome: 'deployed', version: 2 });
});

slowTest('what was under way at the snapshot is unknown, and the advice lets a rollout end well', async (t) => {
  const nomad = await privateNomad(t, { servers: 1 });
  const w = await createWorld(t, { nomad });
  const [runs, gate] = [join(w.tmp, 'runs'), join(w.tmp, 'gate')];
  await w.commit({
    'migrate.nomad.hcl': batch('migrate', `echo 1 >> ${runs}; until [ -e ${gate} ]; do sleep 0.1; done`),
    'web.nomad.hcl': good('web', {
      update: { min_healthy_time: '5s', healthy_deadline: '1m', progress_deadline: '5m' },
    }),
  });
  const first = w.spawn('sync');
  await first.until(async () => (await w.eu.running('web')).length + (await w.eu.running('migrate')).length === 2);
  const restore = await snapshotOf(nomad);
  writeFileSync(gate, '');
  t.is((await first.done).code, 0);
  await restore();
  await w.drover('suspend --all --restored');

  for (const command of ['plan', 'sync', 'status']) {
    const result = await w.drover(`${command} --json`);
    for (const id of ['migrate', 'web']) t.like(result.job(id), { outcome: 'unknown' }, `${command} ${id}`);
    t.regex(result.job('migrate').summary, /was running at the snapshot/);
  }
  const [alloc] = await w.eu.running('web');
  t.regex((await w.drover('plan --json')).job('web').summary, new RegExp(`nomad alloc stop .* ${alloc.slice(0, 8)}`));
  await w.eu.post(`/v1/allocation/${alloc}/stop`, {});
  await w.drover('resume --all');
  await w.commit({ 'drover.toml': 'exclude = ["migrate.nomad.hcl"]' });
  await eventually(async () => (await w.sync()).code === 0);
  const status = await w.drover('status --exit-code');
  t.is(status.code, 0, status.output);
  t.is(readFileSync(runs, 'utf8'), '1\n');
});
