import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import test from 'ava';
import { isHandedSecrets, nodeMessage, unseenSource } from '../../src/decide/node-secrets.ts';
import { otherVariables } from '../resources/support.ts';
import {
  bad,
  batch,
  createWorld,
  eventually,
  good,
  idle,
  startOperator,
  startProxy,
  writeFiles,
} from '../support/index.ts';

const SECRET = 'Zq81kTmw-horse';
const template = (data: string) =>
  `template {\ndata = ${JSON.stringify(data)}\ndestination = "local/env"\nenv = true\n}`;
const computed = (use: string) =>
  template(`{{ with nomadVar (printf "nomad/jobs/%s" (env "NOMAD_JOB_NAME")) }}DB={{ ${use} }}{{ end }}`);

test('what a node or a task makes of a secret that Drover cannot look up is in no output', async (t) => {
  const w = await createWorld(t);
  const changed = '.db.Value | replaceAll "1" "2" | replaceAll "-" "_"';
  const files = {
    'prints.nomad': bad('prints', { script: 'echo "with $DB" >&2; sleep 1; exit 3', inTask: computed(changed) }),
    'parses.nomad': bad('parses', { inTask: computed(`${changed} | parseInt`) }),
    'runs.nomad': bad('runs', { inTask: computed(changed) }).replace('"/bin/sh"', '"/no/$${DB}"'),
  };
  for (const id of ['prints', 'parses', 'runs']) await w.eu.put(`/v1/var/nomad/jobs/${id}`, { Items: { db: SECRET } });
  await w.commit(files);
  const sync = await w.drover('sync');
  t.regex(sync.output, /prints: failed.*exit code 3/);
  t.regex(sync.output, /parses: failed.*error calling parseInt \(masked\)/);
  t.regex(sync.output, /runs: failed.*driver failure: withheld/);
  const logs = await w.drover('logs prints --failed');
  t.regex(logs.output, /cannot be masked, since the job reads Variables that it does not name/);
  const stored = await otherVariables(w.eu, 'nomad/jobs/prints', 'nomad/jobs/parses', 'nomad/jobs/runs');
  t.notRegex(sync.output + logs.output + stored, /Zq82/);
  t.regex((await w.drover('logs prints --failed --show-secrets')).stdout, /with Zq82kTmw_horse/);
});

test('a node that quotes a piece of a secret, or of what it fetched, publishes neither', async (t) => {
  const w = await createWorld(t);
  const server = await startProxy(t, w.nomad.address);
  server.answer(/app\.tpl/, 200, 'password = a{{ZqFetched}}b');
  const fetching = (source: string) => `artifact {\nsource = "${source}"\nmode = "file"\ndestination = "local/a"\n}`;
  const { host } = new URL(server.url);
  await w.commit({
    'cut.nomad': `variable "pw" {}\n${batch('cut', 'true', { inTask: fetching(`http://ci:\${var.pw}@${host}/a`) })}`,
    'raw.nomad': batch('raw', 'true', { inTask: fetching(`http://ci:ZqRaw/x@${host}/a`) }),
    'tpl.nomad': batch('tpl', 'true', {
      inTask: `${fetching(`${server.url}/app.tpl`)}\ntemplate {\nsource = "local/a"\ndestination = "local/b"\n}`,
    }),
  });
  const { output } = await w.drover('sync', { env: { NOMAD_VAR_pw: 'ZqC#ut-and-more' } });
  for (const id of ['cut', 'raw']) t.regex(output, new RegExp(`${id}: failed.*artifact.*: invalid port`));
  t.regex(output, /tpl: failed.*:1: no such function/);
  t.notRegex(output + (await otherVariables(w.eu)), /Zq(C|Raw|Fetched)/);
});

test('a rollout that is taken up after Git has dropped its variable does not show the value', async (t) => {
  const w = await createWorld(t);
  const server = await startProxy(t, w.nomad.address);
  const held = server.holdReply(/\/dl\//);
  const inTask = `artifact {\nsource = "${server.url}/v1/dl/\${var.token}/f"\n}`;
  await w.commit({ 'web.nomad': `variable "token" {}\n${good('web', { inTask })}` });
  const sync = w.spawn('sync', { env: { NOMAD_VAR_token: SECRET } });
  await sync.until(async () => held.hits > 0 && (await otherVariables(w.eu)).includes('jobModifyIndex'));
  await sync.kill('SIGKILL');
  await w.drover('suspend web');
  await w.commit({ 'web.nomad': good('web') });
  const operator = await startOperator(w);
  held.lift();
  const history = await operator.until(async () => {
    const { output } = await w.drover('history web');
    return /failed to download/.test(output) && output;
  });
  t.notRegex(history + (await otherVariables(w.eu)), /Zq81/);
});

test('an earlier version that Nomad goes back to and cannot place does not show its value', async (t) => {
  const w = await createWorld(t);
  const [{ ID: NodeID }] = await w.eu.get('/v1/nodes');
  const name = w.namespace.replace('-', '_');
  const label = (value: string | null) => w.eu.post(`/v1/client/metadata`, { NodeID, Meta: { [name]: value } });
  const isLabelled = async () => name in (await w.eu.get(`/v1/node/${NodeID}`)).Meta;
  await label(SECRET);
  await eventually(isLabelled);
  const update = { auto_revert: true };
  const inTask = `constraint {\nattribute = "\${meta.${name}}"\nvalue = var.token\n}`;
  await w.commit({
    'web.nomad': `variable "token" {}\n${good('web', { inTask, update })}`,
    'drover.toml': '[defaults]\nplacement_timeout = "2s"',
  });
  t.is((await w.drover('sync', { env: { NOMAD_VAR_token: SECRET } })).code, 0);
  await label(null);
  await eventually(async () => !(await isLabelled()));
  await w.commit({ 'web.nomad': bad('web', { update }) });
  // Nomad goes back between two of Drover's reads: after the job, and before its evaluations.
  const held = (await w.proxy()).hold(/GET \/v1\/job\/web\/evaluations/);
  const sync = w.spawn('sync --reset-vars');
  await sync.until(
    async () => held.hits > 0 && (await w.eu.get('/v1/job/web/evaluations')).some((one) => one.FailedTGAllocs),
  );
  held.lift();
  const { output } = await sync.done;
  t.regex(output, /cannot place.*\(masked\)/);
  t.notRegex(output + (await otherVariables(w.eu)), /Zq81/);
});

test('--follow withholds the output once a Variable changes, and that of a later task that reads a file', async (t) => {
  const w = await createWorld(t);
  const put = (db: string) => w.eu.put('/v1/var/nomad/jobs/web', { Items: { db } });
  await put(SECRET);
  const reading = (data: string) => ({
    'web.nomad': good('web', {
      logs: true,
      script: 'while true; do echo "with $(cat local/db)"; sleep 0.1; done',
      inTask: `template {\ndata = ${JSON.stringify(data)}\ndestination = "local/db"\nchange_mode = "noop"\n}`,
    }),
  });
  await w.deploy(reading('{{ with nomadVar "nomad/jobs/web" }}{{ .db }}{{ end }}'));
  const following = w.spawn('logs web --follow');
  await following.waitFor(/with \(masked\)/);
  following.child.kill('SIGSTOP');
  await put('Mid5xq');
  await eventually(async () => /Mid5xq/.test((await w.drover('logs web --show-secrets')).stdout));
  await put('Last7w');
  following.child.kill('SIGCONT');
  await following.waitFor(/has changed while the allocation was there/);

  await w.deploy(reading('{{ if false }}{{ file "local/x" }}{{ end }}{{ "Node4s" | toUpper }}'));
  await following.waitFor(/the job reads a file on its node/);
  t.notRegex((await following.kill('SIGINT')).stdout, /Mid5xq|Last7w|NODE4S/);
});

test('the output of a task whose Variable was deleted and made anew is withheld', async (t) => {
  const w = await createWorld(t);
  await w.eu.put('/v1/var/nomad/jobs/web', { Items: { db: SECRET } });
  const inTask = template('{{ with nomadVar "nomad/jobs/web" }}DB={{ .db }}{{ end }}');
  await w.commit({ 'web.nomad': bad('web', { script: 'echo "with $DB" >&2; sleep 1; exit 3', inTask }) });
  await w.sync();
  await w.eu.request('DELETE', '/v1/var/nomad/jobs/web');
  const deleted = await w.drover('logs web --failed');
  t.regex(deleted.output, /the Variable nomad\/jobs\/web is not there now/);
  t.false(deleted.output.includes(SECRET));
  const following = w.spawn('logs web --follow');
  await following.waitFor(/is not there now/);
  await w.eu.put('/v1/var/nomad/jobs/web', { Items: { db: 'another' } });
  const { output } = await w.drover('logs web --failed');
  t.regex(output, /has changed while the allocation was there/);
  t.false(output.includes(SECRET));
});

test("logs masks a password that a task has cut out of a Variable's value, whatever its syntax", async (t) => {
  const w = await createWorld(t);
  const values = {
    Xk29fLq0Zr71: 'postgres://app:Xk29fLq0Zr71@db/x',
    r3dPw: 'redis://:r3dPw@cache',
    innerP2: JSON.stringify({ user: 'app', pw: 'innerP2' }),
    'Ye7&Ub2,Nx9@Wm': 'Server=db;Password=Ye7&Ub2,Nx9@Wm;Encrypt=true',
    'blue otter lamp': "host=db password='blue otter lamp' dbname=shop",
    'Gu5&dWq7&Kc2s': '<Resource password="Gu5&amp;dWq7&amp;Kc2s" />',
    Wl4hZi9qCs2d: `Basic ${btoa('app:Wl4hZi9qCs2d')}`,
    qzHwkTmbRvXe: 'scott/qzHwkTmbRvXe@db:1521/orcl',
    'Qe3:Ky6=Br9': 'spring.datasource.password=Qe3\\:Ky6\\=Br9',
    'Grüße-München7': Buffer.from('# für\npassword: Grüße-München7\n').toString('base64'),
    "qGj&fbt:hd9'r3R}TO": '<password>qGj&amp;fbt:hd9&#x27;r3R}TO</password>',
    [btoa('svc:T02&fLP:FlD')]: 'postgres://app:T02%26fLP%3AFlD@db/x',
    Uh7Tq2Lm9Xc4Rz: Buffer.from('# Zugänge für alle\ndb.password=Uh7Tq2Lm9Xc4Rz\n', 'latin1').toString('base64'),
    Oe4Jx9Sb2Hv7Tn: Buffer.from('\ufeffpassword=Oe4Jx9Sb2Hv7Tn\r\n', 'utf16le').toString('base64'),
    "Ru4'Pk7'Md2": "secret: 'Ru4''Pk7''Md2'",
    Tg5r8q: 'jdbc:oracle:thin:scott/Tg5r8q@db:1521/X',
    'Ny 8c4d': "host=db password='Ny 8c4d' dbname=x",
    'Jr;6y}b': 'UID=sa;PWD={Jr;6y}}b};',
    Na8yFp5vTg3m: '-pNa8yFp5vTg3m',
    Vb7q: 'svc^Vb7q^db',
  };
  await w.eu.put('/v1/var/nomad/jobs/web', {
    Items: Object.fromEntries(Object.values(values).map((one, at) => [`v${at}`, one])),
  });
  const lines = [...Object.keys(values).map((part) => `with~${part}~`), 'my password=Yellow42', 'disk full'];
  writeFileSync(join(w.tmp, 'said'), `${lines.join('\n')}\n`);
  const inTask = template('{{ with nomadVar "nomad/jobs/web" }}DB={{ .v0 }}{{ end }}');
  await w.commit({ 'web.nomad': bad('web', { script: `cat ${w.tmp}/said >&2; sleep 1; exit 3`, inTask }) });
  await w.sync();
  const shown = (await w.drover('logs web --failed')).stdout.split('\n');
  t.deepEqual(shown.slice(0, -3), Array(lines.length - 2).fill('with~(masked)~'));
  t.regex(shown.at(-3)!, /^my ?\(masked\)$/);
  t.is(shown.at(-2), 'disk full');
  t.regex((await w.drover('logs web --failed --show-secrets')).stdout, /with~Vb7q~/);
});

test('sync prints nothing of a task unasked, since it may have fetched a secret by itself', async (t) => {
  const w = await createWorld(t);
  writeFileSync(join(w.tmp, 'fetched'), SECRET);
  await w.commit({ 'web.nomad.hcl': bad('web', { script: `cat ${w.tmp}/fetched >&2; sleep 1; exit 3` }) });
  const { output } = await w.drover('sync');
  t.regex(output, /to read it: drover logs \S+\/web --failed/);
  t.false(output.includes(SECRET));
});

test('sync --show-output prints the stderr of a job with an ordinary --var, and not of one with a private value', async (t) => {
  const w = await createWorld(t);
  const script = 'echo "with $(echo $VERSION | tr a-y b-z)" >&2; sleep 1; exit 3';
  const taking = (id: string, name: string) =>
    `variable "${name}" {}\n${bad(id, { script, version: 'V' }).replace('"V"', `var.${name}`)}`;
  await w.commit({ 'a.nomad.hcl': taking('a', 'tag'), 'b.nomad.hcl': taking('b', 'dsn') });
  const { output } = await w.drover('sync --show-output --var tag=abc', { env: { NOMAD_VAR_dsn: 'klmnopq' } });
  t.regex(output, /stderr │ with bcd/);
  t.notRegex(output, /lmnopqr/);
});

test('logs masks a Variable that a shell has quoted or a task has cut short, and levant prints no output', async (t) => {
  const w = await createWorld(t);
  await w.eu.put('/v1/var/nomad/jobs/web', { Items: { db: "Zq81'kTmwGrün24" } });
  const inTask = template('{{ with nomadVar "nomad/jobs/web" }}DB={{ .db.Value | toJSON }}{{ end }}');
  const script = `bash -xc 'true "$DB"'; echo "starts with $DB" | cut -c -21 >&2; sleep 1; exit 3`;
  await w.commit({ 'web.nomad': bad('web', { script, inTask }) });
  const levant = await w.drover('levant deploy web.nomad');
  t.regex(levant.output, /nomad alloc logs/);
  await w.sync();
  const { stdout } = await w.drover('logs web --failed');
  t.regex(stdout, /true \$?'\(masked\)'\nstarts with \(masked\)\n/);
  t.notRegex(levant.output + stdout, /Zq81/);
});

test('a slip in a --var-file that makes a value part of a name does not print it', async (t) => {
  const w = await createWorld(t, { files: { 'web.nomad': idle('web') } });
  writeFiles(w.tmp, { 'values.yaml': `{db:${SECRET}}` });
  const { output } = await w.drover(['plan', '--var-file', `${w.tmp}/values.yaml`]);
  t.regex(output, /"db:\(masked\)"/);
  t.false(output.includes(SECRET));
});

const text = (EmbeddedTmpl: string, more = {}) => ({ Templates: [{ EmbeddedTmpl, ...more }] });
for (const [task, source, isHanded = source !== null] of [
  [{}, null],
  [{ Vault: {} }, 'Vault'],
  [{ Secrets: [{}] }, 'a "secret" block'],
  [text('{{ with secret "kv/db" }}{{ .Data.x }}{{ end }}'), 'Vault'],
  [text('[[ key "db" ]]', { LeftDelim: '[[', RightDelim: ']]' }), 'Consul'],
  [text('{{ "}}" }}{{- range tree "db" }}{{ end }}'), 'Consul'],
  [text('{{ file "/etc/db" }}'), 'a file on its node'],
  [text('', { SourcePath: 'local/a.tpl' }), 'a file on its node'],
  [text('{{ range nomadVarList "db" }}{{ end }}'), 'Variables that it does not name'],
  [text('{{ with nomadVar "db" }}{{ .key }}{{ $secret := .secret }}{{ end }}'), null, true],
  [text('key file secret {{ env "key" }} {{ range nomadService "tree" }}{{ end }}'), null],
] as [object, string | null, boolean?][]) {
  test(`${JSON.stringify(task)} reads ${source ?? 'nothing unseen'}`, (t) => {
    const job = { ID: 'web', TaskGroups: [{ Name: 'app', Tasks: [{ Name: 'main', ...task }] }] };
    t.deepEqual([unseenSource(job), isHandedSecrets(job)], [source, isHanded]);
  });
}

for (const [said, shown] of [
  ['1:3: executing "" at <index 1 `Zq`>: error calling index: no', '1:3: error calling index (masked)'],
  [`1:15: executing "" at <.Zq>: can't evaluate field Zq in type int`, "1:15: can't evaluate field (masked)"],
  ['2: unexpected 48151623 in operand', '2: (masked)'],
  ['2: unclosed action', '2: unclosed action (masked)'],
]) {
  test(`of a template's error "${said}", only the place and the kind are kept`, (t) => {
    t.is(
      nodeMessage(`Template failed: execute: template: :${said}`, { ID: 'j' }),
      `Template failed: execute: template: :${shown}`,
    );
  });
}
