import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import test from 'ava';
import { batch, createWorld, eventually, good, idle, periodic, secureNomad, WRITE } from '../support/index.ts';
import type { NomadApi } from '../support/index.ts';

const MANY_BLOCKS = readFileSync(new URL('../reports/fixtures/many-blocks.nomad.hcl', import.meta.url), 'utf8');
const SCALING = 'scaling {\n min = 0\n max = 5\n}';
const SPREAD = 'spread {\n attribute = "${node.datacenter}"\n}\nmeta {\n empty = ""\n}';
const TEMPLATE = 'template {\n data = "[[ -f x ]] && {{ env \\"A\\" }}\\n"\n destination = "local/a"\n splay = "0s"\n}';

/** Registers a job with its source, as the `nomad` command does. `parseWith` are the variables in effect. */
async function submit(api: NomadApi, Source: string, given = {}, parseWith = ''): Promise<void> {
  const Job = await api.post('/v1/jobs/parse', { JobHCL: Source, Variables: parseWith });
  await api.post('/v1/jobs', { Job, Submission: { Source, Format: 'hcl2', ...given } });
}

const variables = (id: string) =>
  `variable "tag" {}\nvariable "zones" {\n type = list(string)\n default = []\n}\n` +
  idle(id, { inJob: 'meta {\n tag = var.tag\n zones = join(",", var.zones)\n}' });

/** Thirty jobs, of which eight have a task running. Gives the format that each must come out in. */
async function populate(places: NomadApi[]): Promise<Record<string, string>> {
  const formats = {};
  let turn = 0;
  const add = async (id: string, format: string, register: (api: NomadApi, id: string) => Promise<unknown>) => {
    formats[id] = format;
    await register(places[turn++ % places.length], id);
  };
  const kinds = {
    service: (id) => good(id, { inTask: TEMPLATE, inJob: SPREAD, inGroup: 'network {\n port "http" {}\n}' }),
    system: (id) => good(id, { type: 'system' }),
    dispatched: (id) => batch(id, 'true', { inJob: 'parameterized {}' }),
    cron: (id) => periodic(id),
    zero: (id) => good(id, { count: 0, inGroup: SCALING, update: { canary: 1, auto_revert: true } }),
    unpaced: (id) => good(id, { count: 0, update: false, inJob: 'update {\n max_parallel = 0\n}' }),
    blocks: (id) =>
      MANY_BLOCKS.replace('"rich"', `"${id}"`).replace(/(group "\w+" \{\n)( +count += 1\n)?/g, '$1count = 0\n'),
  };
  for (const [kind, job] of Object.entries(kinds)) {
    await add(`${kind}-hcl`, 'hcl', (api, id) => submit(api, job(id)));
    await add(`${kind}-json`, 'json', (api, id) => api.run(job(id)));
  }
  for (const id of ['Web', 'web', 'WEB']) await add(id, 'json', () => places[0].run(idle(id)));
  for (const id of ['a/b\\c', 'con', '.hidden*[é]', 'x'.repeat(120)])
    await add(id, 'hcl', (api) => submit(api, idle(id)));
  const flags = { VariableFlags: { tag: 'a "b" ${c}', zones: '["x", "y"]' } };
  await add('flags', 'hcl', (api, id) =>
    submit(api, variables(id), flags, 'tag = "a \\"b\\" $${c}"\nzones = ["x", "y"]'),
  );
  await add('var-file', 'hcl', (api, id) => submit(api, variables(id), { Variables: 'tag = "1"' }, 'tag = "1"'));
  await add('lost-variable', 'json', (api, id) => submit(api, variables(id), {}, 'tag = "1"'));
  await add('stale-source', 'json', (api, id) => submit(api, idle(id), { Source: idle(id, { version: 0 }) }));
  await add('other-region', 'json', (api, id) =>
    submit(api, idle(id, { region: api.access.region === 'eu' ? 'us' : 'eu' })),
  );
  for (const [id, format, inGroup] of [
    ['autoscaled', 'hcl', SCALING],
    ['scaled-by-hand', 'json', ''],
  ]) {
    await add(id, format, (api) => submit(api, good(id, { count: 0, inGroup })).then(() => api.scale(id, 'app', 1)));
  }
  await add('twin-hcl', 'hcl', (api, id) => submit(api, good(id)));
  await add('twin-json', 'json', (api, id) =>
    api.run(good(id, { update: false, inJob: 'update {\n min_healthy_time = "1s"\n}' })),
  );
  return formats;
}

async function stateOf(places: NomadApi[]) {
  const states = places.map(async (api) => ({
    jobs: (await api.jobs()).map(({ ID, JobModifyIndex }) => `${ID} ${JobModifyIndex}`),
    allocations: (await api.get('/v1/allocations')).map((one) => `${one.ID} ${one.ClientStatus} ${one.DesiredStatus}`),
  }));
  return Promise.all(states);
}

test('30 jobs are imported, and taking them over changes no version and no allocation', async (t) => {
  const w = await createWorld(t);
  const other = await w.addNamespace();
  const places = [w.eu, w.us.with({ namespace: other }), w.eu.with({ namespace: other }), w.us];
  const formats = await populate(places);
  t.is(Object.keys(formats).length, 30);
  await w.eu.run(idle('stopped')).then(() => w.eu.stop('stopped'));
  await w.eu.post('/v1/job/web/dispatch', { JobID: 'web' });
  const before = await eventually(async () => {
    const jobs = (await Promise.all(places.map((api) => api.jobs()))).flat();
    const state = await stateOf(places);
    const settled = jobs.every(({ Type, Status, ParameterizedJob, Periodic }) =>
      Type === 'batch' && !ParameterizedJob && !Periodic ? Status === 'dead' : Status !== 'pending',
    );
    return settled && JSON.stringify(state).match(/ running run/g)?.length === 8 && state;
  });

  const proxy = await w.proxy();
  const imported = await w.drover(['import', '.', '--json', '--only', `${w.namespace}/**`, '--only', `${other}/**`]);
  t.is(imported.code, 0, imported.output);
  t.is(proxy.count(WRITE), 0);
  t.deepEqual(Object.fromEntries(imported.json.jobs.map(({ id, format }) => [id, format])), formats);
  t.true(imported.json.jobs.every(({ verified }) => verified));
  const files = imported.json.jobs.map(({ file }) => file);
  t.is(new Set(files.map((file) => file.toLowerCase())).size, 30);
  for (const file of files) t.regex(file, /^(eu|us)\/[\w-]+\/\w[\w~-]{0,80}\.nomad\.(hcl|json)$/);
  for (const { id, file } of imported.json.jobs.filter(({ format }) => format === 'json')) {
    t.notRegex(readFileSync(join(w.dir, file), 'utf8'), /null|ModifyIndex/, id);
  }

  await w.commit();
  const sync = await w.sync();
  t.is(sync.code, 0, sync.output);
  t.is(sync.json.jobs.length, 30);
  t.deepEqual(await stateOf(places), before);
  const drift = await w.drover('drift');
  t.is(drift.code, 0, drift.output);
});

test('import warns of secrets without showing them, and overwrites nothing', async (t) => {
  const w = await createWorld(t);
  await w.eu.run(idle('db', { inJob: 'meta {\n db_password = "hunter2"\n billing = "sk_live_hunter2hunter2"\n}' }));
  await w.eu.run(idle('plain'));
  const run = (dir: string) => w.drover(['import', dir, '--only', `${w.namespace}/*`]);
  const first = await run('new');
  t.is(first.code, 0, first.output);
  t.regex(first.stderr, /db\.nomad\.json.*billing, db_password/);
  t.notRegex(first.stderr, /hunter2|plain\.nomad/);

  const mine = `taken/eu/${w.namespace}/plain.nomad.json`;
  w.repo.write({ [mine]: 'mine' });
  for (const dir of ['new', 'taken', `${mine}/below`]) {
    const again = await run(dir);
    t.is(again.code, 1);
    t.regex(again.stderr, /Import into a new folder/);
  }
  t.is(readFileSync(join(w.dir, mine), 'utf8'), 'mine');
  t.deepEqual(readdirSync(join(w.dir, 'taken'), { recursive: true }).length, 3);
});

test('import writes nothing when it finds no job, or cannot read one', async (t) => {
  const w = await createWorld(t);
  const args = ['import', 'new', '--only', `${w.namespace}/*`];
  t.regex((await w.drover(args)).stderr, /no job/);
  await w.eu.run(idle('a'));
  (await w.proxy()).answer(/^GET \/v1\/job\/a\?/, 403, 'Permission denied');
  const refused = await w.drover(args);
  t.is(refused.code, 1);
  t.regex(refused.stderr, /read-job/);
  t.false(existsSync(join(w.dir, 'new')));
});

test('a token that may only read gets full JSON, is told that it is unchecked, and it matches', async (t) => {
  const w = await createWorld(t, { nomad: await secureNomad() });
  await submit(w.eu, good('web', { count: 0, inGroup: SCALING, inJob: SPREAD }));
  await w.eu.run(periodic('cron'));
  const NOMAD_TOKEN = await w.nomad.token(`namespace "${w.namespace}" { policy = "read" }`);
  const imported = await w.drover('import . --json', { env: { NOMAD_TOKEN } });
  t.like(imported.job('web'), { format: 'json', verified: false });
  t.regex(imported.stderr, /could not be checked/);
  t.is((await w.drover('plan --exit-code')).code, 0);
});

test('a job id that climbs out of the folder is written inside it', async (t) => {
  const w = await createWorld(t, { nomad: await secureNomad() });
  await w.eu.run(idle('..\\..\\b'));
  await w.eu.run(idle('a/../../../b'));
  const NOMAD_TOKEN = await w.nomad.token(`namespace "${w.namespace}" { policy = "write" }`);
  const imported = await w.drover('import . --json', { env: { NOMAD_TOKEN } });
  t.regex(imported.job('..\\..\\b').file, /^eu\/[\w-]+\/b~\w+\.nomad\.json$/);
  t.regex(imported.output, /can misread the id/);
});
