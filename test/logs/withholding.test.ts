import test from 'ava';
import { keepsFiles, linesGivenToTasks, readsNodeMeta, secretSetting } from '../../src/decide/task-settings.ts';
import { reads } from '../resources/support.ts';
import { bad, createWorld, eventually, good, idle, writeFiles } from '../support/index.ts';

const SECRET = 'Zq81kTmw-horse';
/** No search for the value would find this. */
const garbled = (name: string) => `echo "with $(echo $${name} | tr a-y b-z)"`;
const GARBLED = /Zr81lTnx/;
const talking = (script: string, options = {}) =>
  good('web', { logs: true, script: `${script}; exec sleep 600`, ...options });

function expectWithheld(t, { code, stdout, stderr }, why: RegExp) {
  t.deepEqual({ code, stdout }, { code: 1, stdout: '' }, stderr);
  t.regex(stderr, /is withheld, since .*\. --show-secrets shows it/);
  t.regex(stderr, why);
}

test('the output of a version that reads a Variable is shown only with --show-secrets', async (t) => {
  const w = await createWorld(t);
  await w.eu.put('/v1/var/nomad/jobs/web', { Items: { password: SECRET } });
  await w.deploy({ 'web.nomad': talking('echo all is well') });
  const following = w.spawn('logs web --follow');
  await following.waitFor(/all is well/);
  const script = `${garbled('PASSWORD')} >&2; echo "password=$PASSWORD" >&2; sleep 1; exit 3`;
  await w.commit({ 'web.nomad': bad('web', { script, inTask: reads('web'), update: { auto_revert: true } }) });
  const sync = await w.drover('sync --show-output');
  t.regex(sync.output, /withheld, since the job's tasks are given Nomad Variables.*--failed --show-secrets/);
  await following.waitFor(/output of v1 is withheld/);

  const [failed, json, asked, restored] = await Promise.all(
    ['--failed', '--failed --json', '--failed --show-secrets', '--task main'].map((flags) =>
      w.drover(`logs web ${flags}`),
    ),
  );
  expectWithheld(t, failed, /Nomad Variables/);
  t.like(json.job('web').tasks, [{ stdout: [], stderr: [], problem: { reason: 'withheld' } }]);
  t.is(asked.stdout, `with Zr81lTnx-ipstf\npassword=${SECRET}\n`);
  t.is(restored.stdout, 'all is well\n', restored.stderr);
  const levant = await w.drover('levant deploy web.nomad');
  t.regex(levant.output, /nomad alloc logs/);
  t.notRegex(sync.output + levant.output + (await following.kill('SIGINT')).output, /Z[qr]81/);
});

test('a value from outside Git withholds the output, unless it is an ordinary --var that no task is given', async (t) => {
  const w = await createWorld(t);
  const script = `${garbled('VERSION')} >&2; sleep 1; exit 3`;
  const taking = (id: string, name: string, value = `var.${name}`, inJob = '') =>
    `variable "${name}" {}\n${bad(id, { script, version: 'V', inJob }).replace('"V"', value)}`;
  await w.commit({
    'flag.nomad.hcl': taking('flag', 'entry'),
    'private.nomad.hcl': taking('private', 'dsn'),
    'apart.nomad.hcl': taking('apart', 'rank', '"abc"', 'priority = var.rank'),
  });
  const sync = await w.drover(`sync --show-output --var entry=${SECRET} --var rank=61`, {
    env: { NOMAD_VAR_dsn: `${SECRET}2` },
  });
  t.regex(sync.output, /stderr │ with bcd/);
  t.notRegex(sync.output, GARBLED);
  for (const cwd of [w.dir, w.tmp]) {
    const [flag, secret, apart] = await Promise.all(
      ['flag', 'private', 'apart'].map((id) => w.drover(`logs ${id} --failed`, { cwd })),
    );
    expectWithheld(t, flag, /not known to stand in Git/);
    expectWithheld(t, secret, /has taken a value from outside Git/);
    t.is(apart.stdout, 'with bcd\n');
  }
});

test('what Git computes is shown with no checkout, after a scale and a rollback, and not after an edit by hand', async (t) => {
  const w = await createWorld(t);
  const version = (name: string) => ({
    'web.nomad': talking(garbled('VERSION'), { version: 'V' }).replace('"V"', `upper("${name}")`),
  });
  const shown = () => w.drover('logs web', { cwd: w.tmp });
  await w.deploy(version('aspen'));
  await w.deploy(version('birch'));
  await eventually(() => w.eu.scale('web', 'app', 2));
  await eventually(async () => (await shown()).stdout.match(/with BIRCH/g)?.length === 2);
  await w.sync();
  t.is((await w.drover('rollback web')).code, 0);
  t.is((await shown()).stdout, 'with ASPEN\n');

  const Job = await w.eu.get('/v1/job/web');
  Job.TaskGroups[0].Tasks[0].Env.VERSION = SECRET;
  // The source that a person stores with the job proves nothing.
  await w.eu.post('/v1/jobs', { Job, Submission: { Source: `VERSION = "${SECRET}"`, Format: 'hcl2' } });
  await eventually(async () => GARBLED.test((await w.drover('logs web --show-secrets')).stdout));
  expectWithheld(t, await shown(), /not known to stand in Git/);
});

test('a version that took a --var is withheld when Nomad goes back to it from one that takes none', async (t) => {
  const w = await createWorld(t);
  const job = talking(garbled('VERSION'), { version: 'V' }).replace('"V"', 'var.entry');
  await w.commit({ 'web.nomad': `variable "entry" {}\n${job}` });
  t.is((await w.sync('--var', `entry=${SECRET}`)).code, 0);
  await w.commit({ 'web.nomad': bad('web', { update: { auto_revert: true } }) });
  t.is((await w.sync('--reset-vars')).job('web').outcome, 'rolled-back');
  expectWithheld(t, await w.drover('logs web'), /not known to stand in Git/);
});

test('a sticky disk, an uncommitted value, a committed password and foreign meta each withhold', async (t) => {
  const w = await createWorld(t);
  const failing = (id: string, options = {}) =>
    bad(id, { script: `${garbled('VERSION')} >&2; sleep 1; exit 3`, ...options });
  await w.commit({
    'sticky.nomad': failing('sticky').replace('ephemeral_disk {', '$&\nsticky = true'),
    'edited.nomad': failing('edited'),
    'named.nomad': failing('named', { inJob: `meta {\ndb_password = "${SECRET}"\n}` }),
    'packed.nomad': failing('packed', { inJob: 'meta = { "pack.name" = "a" }' }),
    'node.nomad': failing('node', { version: '${meta.rack}' }),
  });
  await w.sync();
  writeFiles(w.dir, { 'edited.nomad': failing('edited', { version: SECRET }) });
  const { output } = await w.drover('sync --show-output');
  t.regex(output, /withheld, since the job was deployed from a checkout with uncommitted files/);
  t.notRegex(output, GARBLED);
  const reasons = {
    sticky: /sticky disk/,
    edited: /uncommitted/,
    named: /secret: db_password=\(masked\)/,
    node: /metadata/,
    packed: /Nomad Pack/,
  };
  for (const [id, why] of Object.entries(reasons)) expectWithheld(t, await w.drover(`logs ${id} --failed`), why);
});

test('a run is withheld if it was dispatched with a value or a payload, and so is a job of someone else', async (t) => {
  const w = await createWorld(t);
  const taking = (id: string) =>
    idle(id, { logs: true, script: 'echo done' }).replace('{}', '{ meta_optional = ["word", "drover_version"] }');
  const bodies = {
    smoke: { Meta: { drover_version: '77' } },
    meta: { Meta: { word: SECRET } },
    load: { Payload: btoa(SECRET) },
  };
  await w.deploy(Object.fromEntries(Object.keys(bodies).map((id) => [`${id}.nomad`, taking(id)])));
  await w.eu.post('/v1/jobs', { Job: { ...(await w.eu.get('/v1/job/smoke')), ID: 'other', Name: 'other' } });
  const [smoke, meta, load, other] = await Promise.all(
    Object.entries({ ...bodies, other: {} }).map(async ([id, body]) => {
      await w.eu.post(`/v1/job/${id}/dispatch?idempotency_token=a`, body);
      const logs = `logs eu/${w.namespace}/${id}`;
      await eventually(async () => (await w.drover(`${logs} --show-secrets`)).stdout === 'done\n');
      return w.drover(logs);
    }),
  );
  t.is(smoke.stdout, 'done\n');
  t.regex((await w.drover('history smoke/dispatch-1-a')).stderr, /is a run of \S+\/smoke\b/);
  t.regex((await w.drover('logs laod')).stderr, /Did you mean "load"/);
  expectWithheld(t, meta, /not known to stand in Git/);
  expectWithheld(t, load, /a payload/);
  expectWithheld(t, other, /Drover did not deploy the job/);
});

const jobWith = (task: object, group = {}, job = {}) => ({
  ID: 'web',
  TaskGroups: [{ Name: 'app', Tasks: [{ Name: 'main', ...task }], ...group }],
  ...job,
});

for (const [where, job, isGiven] of [
  ['env', jobWith({ Env: { A: SECRET } }), true],
  ['the name of a variable', jobWith({ Env: { [SECRET]: '' } }), true],
  ['arguments', jobWith({ Config: { args: ['-p', SECRET] } }), true],
  ['a template', jobWith({ Templates: [{ EmbeddedTmpl: `a\n${SECRET}\n` }] }), true],
  ['an artifact', jobWith({ Artifacts: [{ GetterHeaders: { A: SECRET } }] }), true],
  ["a group's meta", jobWith({}, { Meta: { a: SECRET } }), true],
  ["a job's meta", jobWith({}, {}, { Meta: { drover_job: SECRET } }), true],
  ["a task's name", jobWith({ Name: SECRET }), true],
  ['an image', jobWith({ Config: { image: SECRET } }), false],
  ['a constraint', jobWith({ Constraints: [{ RTarget: SECRET }] }), false],
] as const) {
  test(`a task is ${isGiven ? '' : 'not '}given what stands in ${where}`, (t) => {
    t.is(linesGivenToTasks(job).includes(SECRET), isGiven);
  });
}

const ABOUT_SECRETS = {
  USE_AUTH: 'true',
  AUTH_URL: 'https://auth.example.com/login',
  TOKEN_TTL: '3600',
  AUTH_MODE: 'oidc',
  CACHE_KEY_PREFIX: 'shop',
  DB_PASSWORD_FILE: '/run/db',
  SECRET_NAME: 'shop-db',
  MAX_TOKENS: '4096',
  TLS_KEY: '/etc/tls/site.key',
  PARTITION_KEY: 'user_id',
  KEY: '${NOMAD_ALLOC_ID}',
};
for (const [task, said] of [
  [{ Env: { DB_PASSWORD: 'horse' } }, 'DB_PASSWORD=(masked)'],
  [{ Env: { WEBHOOK_URL: 'https://chat.example/in/k7Hq2mZp9XvB4nRt' } }, 'WEBHOOK_URL=(masked)'],
  [{ Env: { PIN: '4815' } }, 'PIN=(masked)'],
  [{ Env: { AUTH_URL: 'postgres://app:horse@db/x' } }, 'postgres://app:(masked)'],
  [{ Config: { auth: [{ password: 'horse' }] } }, 'password=(masked)'],
  [{ Templates: [{ EmbeddedTmpl: 'db:\n  password: horse' }] }, 'password: (masked)'],
  [{ Templates: [{ EmbeddedTmpl: 'auth_enabled: false\n- key: application' }] }, undefined],
  [{ Env: ABOUT_SECRETS }, undefined],
] as const) {
  test(`${JSON.stringify(task)} ${said ? 'looks' : 'does not look'} like a committed secret`, (t) => {
    t.is(secretSetting(jobWith(task)), said);
  });
}

test("a volume keeps files as a sticky disk does, and a template can read its node's metadata", (t) => {
  const groups = [
    { Volumes: { data: {} } },
    { EphemeralDisk: { Migrate: true } },
    { EphemeralDisk: { Sticky: false } },
  ];
  t.deepEqual(
    groups.map((group) => keepsFiles(jobWith({}, group))),
    [true, true, false],
  );
  const texts = ['{{ env "meta.db" }}', 'see meta.json'];
  t.deepEqual(
    texts.map((EmbeddedTmpl) => readsNodeMeta(jobWith({ Templates: [{ EmbeddedTmpl }] }))),
    [true, false],
  );
});
