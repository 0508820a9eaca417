import test from 'ava';
import { createWorld, eventually, FOREVER, good, idle, type JobOptions } from '../support/index.ts';

const NOWHERE = 'constraint {\n attribute = "${node.unique.name}"\n value = "no-such-node"\n}';

/** Runs `before`, and gives what a plan says of each change to it. */
async function planned(t, before: JobOptions, changes: JobOptions[]): Promise<{ summary: string; effect: object }[]> {
  const w = await createWorld(t);
  await w.eu.run(good('web', before));
  await eventually(async () => (await w.eu.running('web')).length === (before.count ?? 1));
  const entries = [];
  for (const change of changes) {
    w.repo.write({ 'web.nomad.hcl': good('web', { ...before, version: 2, ...change }) });
    const { summary, effect } = (await w.drover('plan --json --adopt')).job('web');
    entries.push({ summary: summary.replace(/^.*?: |; .*/g, ''), effect });
  }
  return entries;
}

test("plan counts a service's whole rollout, and says how fast it goes", async (t) => {
  const cases: [JobOptions, string][] = [
    [{}, 'restarts 3, 1 at a time'],
    [{ update: false, inJob: 'update {\n max_parallel = 2\n}' }, 'restarts 3, 2 at a time'],
    [{ update: { max_parallel: 0 } }, 'restarts 3 allocations at once'],
    [{ count: 5 }, 'restarts 3, 1 at a time, starts 2 allocations'],
    [{ count: 5, version: 1 }, 'updates 3 allocations in place, starts 2 allocations'],
    [{ count: 2 }, 'restarts 2, 1 at a time, stops 1 allocation'],
    [{ count: 4, update: { canary: 1 } }, 'starts 1 canary, restarts 3, 1 at a time, starts 1 allocation'],
    [{ update: { canary: 3 } }, 'starts 3 canaries, restarts 3 allocations at once'],
  ];
  const entries = await planned(
    t,
    { count: 3 },
    cases.map(([change]) => change),
  );
  t.deepEqual(
    entries.map(({ summary }) => summary),
    cases.map(([, summary]) => summary),
  );
  t.deepEqual(entries[0].effect, { create: 0, restart: 3, atATime: 1, inPlace: 0, canary: 0, stop: 0 });
});

for (const type of ['system', 'sysbatch'] as const) {
  test(`plan counts each node of a ${type} job once`, async (t) => {
    const changes = [{}, { version: 1, inTask: 'kill_timeout = "9s"' }, { inGroup: NOWHERE }];
    const [restarted, inPlace, dropped] = await planned(t, { type, script: FOREVER }, changes);
    t.is(restarted.summary, 'restarts 1 allocation');
    t.is(inPlace.summary, 'updates 1 allocation in place');
    t.like(dropped.effect, { create: 0, restart: 0, stop: 1 });
  });
}

test('plan says that a running batch job is restarted all at once', async (t) => {
  const [{ summary }] = await planned(t, { type: 'batch', script: FOREVER, count: 2 }, [{}]);
  t.is(summary, 'restarts 2 allocations at once');
});

test("plan refuses the very changes of kind that Nomad's register call refuses", async (t) => {
  const w = await createWorld(t);
  const schedule = (more = '') => `periodic {\n cron = "0 0 0 1 1 * 2099"\n${more}}`;
  const kinds: Record<string, (id: string) => string> = {
    service: (id) => good(id, { count: 0 }),
    untyped: (id) => good(id, { count: 0 }).replace('type = "service"', ''),
    batch: (id) => good(id, { type: 'batch', count: 0 }),
    periodic: (id) => good(id, { type: 'batch', inJob: schedule() }),
    paused: (id) => good(id, { type: 'batch', inJob: schedule('enabled = false\n') }),
    parameterized: (id) => idle(id),
    both: (id) => idle(id, { inJob: schedule() }),
    sysbatch: (id) => idle(id, { type: 'sysbatch' }),
  };
  const ids = Object.keys(kinds).flatMap((from) => Object.keys(kinds).map((to) => `${from}-${to}`));
  const wanted = (id: string) => kinds[id.split('-')[1]](id).replace('VERSION = "1"', 'VERSION = "2"');
  for (const id of ids) await w.eu.run(kinds[id.split('-')[0]](id));
  w.repo.write(Object.fromEntries(ids.map((id) => [`${id}.nomad.hcl`, wanted(id)])));
  const plan = await w.drover('plan --json --adopt');

  const refused = [];
  for (const id of ids) await w.eu.run(wanted(id)).catch(() => refused.push(id));
  t.deepEqual(
    ids.filter((id) => plan.job(id).outcome === 'invalid'),
    refused,
  );
  t.regex(plan.job('parameterized-both').summary, /cannot add a periodic block.*new id/);
});
