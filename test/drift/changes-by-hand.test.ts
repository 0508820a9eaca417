import test from 'ava';
import { createWorld, eventually, good, idle, REGISTER, WRITE } from '../support/index.ts';
import { byId, idleFiles, PRUNING } from './scenes.ts';

test('each kind of change by hand is told apart, and sync undoes it', async (t) => {
  const w = await createWorld(t);
  await w.deploy({
    ...idleFiles(['stopped', 'purged', 'edited', 'calm']),
    'scaled.nomad.hcl': good('scaled', { count: 0 }),
  });
  t.is((await w.drover('drift')).code, 0);

  await w.eu.scale('scaled', 'app', 1);
  await w.eu.stop('stopped');
  await w.eu.purge('purged');
  await w.eu.run(idle('edited', { memory: 64 }));
  await w.eu.run(idle('stray'));
  const proxy = await w.proxy();
  const drift = await w.drover('drift --json');

  t.is(drift.code, 2, drift.output);
  t.deepEqual(byId(drift, 'drift'), {
    scaled: 'modified',
    stopped: 'stopped',
    purged: 'missing',
    edited: 'modified',
    calm: 'in-sync',
  });
  t.like(byId(drift, 'moved'), { scaled: 'live', stopped: 'live', purged: 'live', edited: 'live', calm: null });
  t.deepEqual(drift.job('scaled').changes, [{ path: 'group "app" > count', kind: 'edited', old: '1', new: '0' }]);
  t.like(drift.job('edited').changes, [{ path: 'group "app" > task "main" > resources > memory', old: '64' }]);
  const submitted = (await w.eu.job('edited')).SubmitTime / 1e6;
  t.true(Math.abs(Date.parse(drift.job('edited').since) - submitted) < 1000);
  t.deepEqual(
    drift.json.unmanaged.filter((job) => job.namespace === w.namespace),
    [{ region: 'eu', namespace: w.namespace, id: 'stray' }],
  );
  t.is(proxy.count(WRITE), 0);

  const sync = await w.sync();
  t.is(sync.code, 0, sync.output);
  const healed = await w.drover('drift');
  t.is(healed.code, 0, healed.output);
});

test('drift says when Git moved, and when both sides did', async (t) => {
  const w = await createWorld(t);
  await w.deploy(idleFiles(['ahead', 'both', 'dropped']));
  await w.eu.run(idle('both', { memory: 64 }));
  await w.commit({
    'ahead.nomad.hcl': idle('ahead', { version: 2 }),
    'both.nomad.hcl': idle('both', { version: 2 }),
    'dropped.nomad.hcl': null,
    'new.nomad.hcl': idle('new'),
  });
  const drift = await w.drover('drift --json');
  t.is(drift.code, 2, drift.output);
  t.like(byId(drift, 'drift'), { ahead: 'git-ahead', both: 'modified', dropped: 'orphaned' });
  t.deepEqual(byId(drift, 'moved'), { ahead: 'git', both: 'both', dropped: 'git', new: 'git' });
});

test('what drift cannot check is unknown, never in sync', async (t) => {
  const w = await createWorld(t);
  await w.deploy(idleFiles(['a', 'b']));
  await w.eu.run(idle('a', { version: 2 }));
  await w.commit({ 'b.nomad.hcl': 'job "b" {' });
  (await w.proxy()).answer(/\/plan/, 403, 'Permission denied');
  const drift = await w.drover('drift --json');
  t.is(drift.code, 1, drift.output);
  t.deepEqual(Object.values(byId(drift, 'drift')), ['unknown', 'unknown']);
});

test("an autoscaler's count is kept while the image, another count and the bounds change", async (t) => {
  const job = (version: number, count: number, max: number) =>
    good('web', {
      version,
      groups: [
        { name: 'auto', count: 1, inGroup: `scaling {\n min = 1\n max = ${max}\n}`, update: { max_parallel: 3 } },
        { name: 'fixed', count },
      ],
    });
  const w = await createWorld(t);
  await w.deploy({ 'web.nomad.hcl': job(1, 1, 5) });
  await w.eu.scale('web', 'auto', 3);
  const drift = await w.drover('drift --json');
  t.is(drift.job('web').drift, 'in-sync', drift.output);

  await w.deploy({ 'web.nomad.hcl': job(2, 2, 6) });
  const [auto, fixed] = (await w.eu.job('web')).TaskGroups;
  t.deepEqual([auto.Count, fixed.Count, auto.Scaling.Max, auto.Tasks[0].Env.VERSION], [3, 2, 6, '2']);
  t.is((await w.drover('drift')).code, 0);
});

test('keep_count keeps only the groups that it names', async (t) => {
  const w = await createWorld(t);
  const job = (count: number) => idle('j', { count, groups: [{ name: 'kept' }, { name: 'other' }] });
  await w.deploy({ 'drover.toml': '[defaults]\nkeep_count = ["kept"]\n', 'j.nomad.hcl': job(1) });
  await w.eu.run(job(4));
  t.deepEqual(
    (await w.drover('drift --json')).job('j').changes.map(({ path }) => path),
    ['group "other" > count'],
  );
  await w.sync();
  t.like((await w.eu.job('j')).TaskGroups, [{ Count: 4 }, { Count: 1 }]);
});

test('a job whose allocations died is in sync, and down', async (t) => {
  const w = await createWorld(t);
  await w.deploy({ 'web.nomad.hcl': good('web') });
  t.is((await w.drover('drift --json')).job('web').health, 'healthy');
  const [alloc] = await w.eu.running('web');
  await w.eu.crash(alloc);
  await eventually(async () => (await w.eu.running('web')).length === 0);
  const drift = await w.drover('drift --json');
  t.like(drift.job('web'), { drift: 'in-sync', health: 'down' }, drift.output);
  t.is(drift.code, 0);
  t.regex((await w.drover('drift')).stdout, /^unhealthy .*web/m);
});

test('on_drift = "report" leaves a change by hand until Git changes the job', async (t) => {
  const w = await createWorld(t);
  await w.deploy({ 'drover.toml': '[defaults]\non_drift = "report"\n', ...idleFiles(['j']) });
  await w.eu.run(idle('j', { version: 'by hand' }));
  const left = await w.deploy({ 'README.md': 'Another commit.' });
  t.is(left.job('j').outcome, 'drifted');
  t.is((await w.eu.job('j')).Version, 1);
  t.is((await w.drover('drift --json')).job('j').drift, 'modified');

  t.is((await w.deploy({ 'j.nomad.hcl': idle('j', { version: 2 }) })).job('j').outcome, 'deployed');
  t.is((await w.eu.job('j')).TaskGroups[0].Tasks[0].Env.VERSION, '2');
});

test('a job that still differs once applied is reported, and not applied again', async (t) => {
  const w = await createWorld(t, { files: idleFiles(['j']) });
  const proxy = await w.proxy();
  proxy.add(REGISTER, async ({ request, response }) => {
    const body = JSON.parse(request.body);
    body.Job.Meta = { admitted: 'by a proxy' };
    const reply = await w.eu.request(request.method, request.path, body);
    response.writeHead(reply.status).end(reply.text);
  });
  await w.sync();
  for (let pass = 0; pass < 2; pass++) t.regex((await w.sync()).output, /converg/);
  t.is(proxy.count(REGISTER), 1);
  const drift = await w.drover('drift --json');
  t.is(drift.code, 2, drift.output);
  t.like(drift.job('j').changes, [{ path: 'meta > (masked)', kind: 'removed' }]);
});

test("a job whose file now declares another file's job keeps its row, and is left running", async (t) => {
  const w = await createWorld(t);
  await w.deploy({ 'drover.toml': PRUNING, 'a.nomad.hcl': idle('a'), 'b.nomad.hcl': idle('b') });
  await w.commit({ 'a.nomad.hcl': idle('b') });
  const drift = await w.drover('drift --json');
  t.like(drift.job('a'), { drift: 'unknown', file: 'a.nomad.hcl' }, drift.output);
  t.like((await w.sync()).job('a'), { outcome: 'unknown' });
  t.false((await w.eu.job('a')).Stop);
});
