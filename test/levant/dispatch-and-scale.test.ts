import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import test from 'ava';
import { batch, createWorld, good, idle } from '../support/index.ts';

test('dispatch hands over metadata and a payload, and gives the result of the run', async (t) => {
  const w = await createWorld(t);
  const out = join(w.tmp, 'out');
  const inJob = 'parameterized {\n  meta_required = ["code"]\n}';
  const script = `cat "$NOMAD_TASK_DIR/in" >> '${out}'; exit $NOMAD_META_code`;
  await w.eu.run(batch('report', script, { inJob, inTask: 'dispatch_payload {\n  file = "in"\n}' }));
  w.repo.write({ payload: 'é from a file\r\n' });

  const fine = await w.drover('levant dispatch -meta code=0 report payload');
  t.is(fine.code, 0, fine.output);
  const broken = await w.drover('levant dispatch -meta=code=7 report -', { input: 'from stdin' });
  t.is(broken.code, 1, broken.output);
  t.regex(broken.stderr, /code:? 7/i);
  t.is(readFileSync(out, 'utf8'), 'é from a file\r\nfrom stdin');

  t.regex((await w.drover('levant dispatch report')).stderr, /required meta/);
  t.regex((await w.drover('levant dispatch absent')).stderr, /there is no job "absent"/);
});

test('a dispatch whose reply is lost is not made twice', async (t) => {
  const w = await createWorld(t);
  await w.eu.run(idle('report'));
  (await w.proxy()).loseReply(/\/dispatch/, 1);
  const result = await w.drover('levant dispatch report');
  t.is(result.code, 1, result.output);
  t.regex(result.stderr, /may have started/);
  t.is((await w.eu.jobs()).filter((job) => job.ParentID).length, 1);
});

test('scaling changes counts by a number or a percentage, and restarts nothing', async (t) => {
  const w = await createWorld(t);
  w.repo.write({ 'web.nomad': good('web', { groups: [{ name: 'a' }, { name: 'b' }] }) });
  const countsAfter = async (args, code = 0) => {
    const result = await w.drover(`levant ${args}`);
    t.is(result.code, code, result.output);
    return (await w.eu.job('web')).TaskGroups.map((group) => group.Count);
  };
  t.deepEqual(await countsAfter('deploy'), [1, 1]);
  const first = await w.eu.running('web');

  t.deepEqual(await countsAfter('scale-out -count=2 -task-group=a web'), [3, 1]);
  const running = await w.eu.running('web');
  t.is(running.length, 4);
  t.true(first.every((id) => running.includes(id)));
  t.deepEqual(await countsAfter('scale-in -percent=40 web'), [2, 1]);
  t.deepEqual(await countsAfter('scale-in -count=2 web', 1), [2, 1]);
  t.deepEqual(await countsAfter('scale-out -count=1 -task-group=c web', 1), [2, 1]);
  t.is((await w.eu.job('web')).Version, 2);
});

test('scaling does not start a stopped job', async (t) => {
  const w = await createWorld(t);
  await w.eu.run(good('web', { count: 0 }));
  await w.eu.stop('web');
  const result = await w.drover('levant scale-out -count=1 web');
  t.is(result.code, 1);
  t.regex(result.stderr, /is not running/);
  t.true((await w.eu.job('web')).Stop);
});
