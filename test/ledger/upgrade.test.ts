// Builds the released version from this repository's history, lets it deploy, and has this version take over.
import { execFileSync, spawnSync } from 'node:child_process';
import { chmodSync } from 'node:fs';
import { join } from 'node:path';
import test from 'ava';
import { byId, PRUNING, withVariable } from '../drift/scenes.ts';
import {
  bad,
  batch,
  createWorld,
  eventually,
  exec,
  good,
  idle,
  periodic,
  privateNomad,
  REGISTER,
  ROOT,
  startOperator,
  tempDir,
  WRITE,
} from '../support/index.ts';

const RELEASE = '40d3bdd';
const isAtHand = spawnSync('git', ['cat-file', '-e', `${RELEASE}^{commit}`], { cwd: ROOT }).status === 0;

async function buildRelease(dir: string): Promise<string> {
  execFileSync('tar', ['-x'], {
    cwd: dir,
    input: execFileSync('git', ['archive', RELEASE], { cwd: ROOT, maxBuffer: 1e8 }),
  });
  await exec(
    'npm',
    ['ci', '--include=dev', '--ignore-scripts', '--prefer-offline', '--no-audit', '--no-fund', '--prefix=.'],
    { cwd: dir },
  );
  await exec(process.execPath, ['scripts/build.js'], { cwd: dir });
  const program = join(dir, 'dist/cli/main.js');
  chmodSync(program, 0o755);
  return program;
}

let built: Promise<string> | undefined;
const cleanups: (() => unknown)[] = [];
const releasedProgram = () => (built ??= buildRelease(tempDir({ teardown: (one) => cleanups.push(one) })));
test.after.always(() => Promise.all(cleanups.map((one) => one())));

const withRelease = isAtHand ? test : test.skip;

withRelease(`what ${RELEASE} deployed is taken over with nothing registered or stopped`, async (t) => {
  const program = await releasedProgram();
  const w = await createWorld(t, { nomad: await privateNomad(t) });
  const flags = ['--var', 'tag=2'];
  const released = () => w.drover(['sync', '--json', ...flags], { program });
  const update = { auto_revert: true };
  await w.commit({
    'drover.toml': `${PRUNING}[defaults]\nvar_files = ["vars.yaml"]\n`,
    'vars.yaml': 'colour: blue\n',
    'web.nomad.hcl': good('web'),
    'agent.nomad.hcl': good('agent', { type: 'system' }),
    'api.nomad.hcl': good('api', { update }),
    'cron.nomad.hcl': periodic('cron'),
    'migrate.nomad.hcl': batch('migrate'),
    'seed.nomad.hcl': batch('seed'),
    'old.nomad.hcl': idle('old'),
    'report.nomad.hcl': idle('report'),
    'tagged.nomad.hcl': withVariable('tagged', 'tag', '1'),
    'coloured.nomad.hcl': withVariable('coloured', 'colour', 'red'),
    'random.nomad.hcl': idle('random', { version: 'V' }).replace('"V"', 'uuidv4()'),
    'levant.nomad': idle('levant', { version: 'V' }).replace('"V"', '"[[ .colour ]] [[ timeNow ]] ${1}"'),
  });
  t.is((await released()).code, 0);
  await w.commit({ 'seed.nomad.hcl': null, 'report.nomad.hcl': idle('report', { version: 2 }) });
  t.is((await released()).job('seed').outcome, 'pruned');
  await w.commit({ 'api.nomad.hcl': bad('api', { update }) });
  t.is((await released()).job('api').outcome, 'rolled-back');
  await eventually(() =>
    w.eu.put('/v1/system/gc').then(async () => !(await w.eu.job('migrate')) && !(await w.eu.job('seed'))),
  );

  const proxy = await w.proxy();
  const touched = () => proxy.seen(WRITE).filter(({ path }) => !path.startsWith('/v1/var/'));
  const expected = { ...byId(await w.drover(['plan', '--json', ...flags], { program }), 'id') };
  await w.commit({ 'seed.nomad.hcl': batch('seed'), 'README.md': 'Jobs.' });
  const sync = await w.sync(...flags);
  t.deepEqual(
    byId(sync, 'outcome'),
    {
      ...Object.fromEntries(Object.keys(expected).map((id) => [id, 'unchanged'])),
      seed: 'unchanged',
      api: 'rolled-back',
    },
    sync.output,
  );
  t.true(sync.job('api').held);
  const operator = await startOperator(w, flags);
  await operator.job('web', { outcome: 'deployed', drift: 'in-sync' });
  await operator.stop();
  t.deepEqual(touched(), []);

  // The revert itself makes Nomad drop the oldest of its six versions.
  for (const version of [3, 4, 5, 6]) await w.eu.run(idle('report', { version }));
  await w.eu.post('/v1/job/report/revert', { JobID: 'report', JobVersion: 0 });
  t.like((await w.sync(...flags)).job('report'), { outcome: 'rolled-back', rolledBackTo: 0 });

  await w.commit({ 'report.nomad.hcl': idle('report') });
  const last = await w.deploy({ 'api.nomad.hcl': good('api', { update }), 'old.nomad.hcl': null }, ...flags);
  t.is(last.job('old').outcome, 'pruned');
});

withRelease(
  `what ${RELEASE} took for deployed after Nomad undid it is reported, and not restarted unasked`,
  async (t) => {
    const program = await releasedProgram();
    const w = await createWorld(t);
    const revision = async () => (await w.eu.job('web')).TaskGroups[0].Tasks[0].Env.VERSION;
    await w.commit({ 'web.nomad.hcl': idle('web', { version: 'old' }), 'same.nomad.hcl': idle('same') });
    await w.drover('sync', { program });
    // This is Nomad's default, so it changes the spec and makes no version.
    await w.commit({ 'same.nomad.hcl': idle('same', { inJob: 'priority = 50' }) });
    await w.drover('sync', { program });
    await w.commit({ 'web.nomad.hcl': idle('web', { version: 'new' }) });
    const proxy = await w.proxy();
    const reply = proxy.holdReply(REGISTER, 1);
    const sync = w.spawn('sync --json', { program });
    await sync.until(async () => (await revision()) === 'new');
    const { Stable } = (await w.eu.get('/v1/job/web/versions')).Versions.at(-1);
    await w.eu.post('/v1/job/web/stable', { JobID: 'web', JobVersion: 0, Stable: !Stable });
    reply.lift();
    t.is((await sync.done).code, 0);

    t.is((await w.drover('drift --json')).job('web').drift, 'git-ahead');
    for (let pass = 0; pass < 2; pass++)
      t.deepEqual(byId(await w.sync(), 'outcome'), { web: 'unknown', same: 'unchanged' });
    t.is(await revision(), 'old');
    t.is(proxy.seen(/\/job\/same\/plan/).length, 2, 'by the drift and by the first sync');
    t.is((await w.drover('retry web')).code, 0);
    t.is((await w.sync()).job('web').outcome, 'deployed');
    t.is(await revision(), 'new');
  },
);
