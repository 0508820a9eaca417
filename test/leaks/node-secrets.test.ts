import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import test from 'ava';
import { handedSecret, nodeMessage } from '../../src/decide/node-secrets.ts';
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
  t.regex(logs.output, /withheld, since the job's tasks are given Nomad Variables/);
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

test('sync prints nothing of a task unasked, since it may have fetched a secret by itself', async (t) => {
  const w = await createWorld(t);
  writeFileSync(join(w.tmp, 'fetched'), SECRET);
  await w.commit({ 'web.nomad.hcl': bad('web', { script: `cat ${w.tmp}/fetched >&2; sleep 1; exit 3` }) });
  const { output } = await w.drover('sync');
  t.regex(output, /to read it: drover logs \S+\/web --failed/);
  t.false(output.includes(SECRET));
});

test('a slip in a --var-file that makes a value part of a name does not print it', async (t) => {
  const w = await createWorld(t, { files: { 'web.nomad': idle('web') } });
  writeFiles(w.tmp, { 'values.yaml': `{db:${SECRET}}` });
  const { output } = await w.drover(['plan', '--var-file', `${w.tmp}/values.yaml`]);
  t.regex(output, /"db:\(masked\)"/);
  t.false(output.includes(SECRET));
});

const text = (EmbeddedTmpl: string, more = {}) => ({ Templates: [{ EmbeddedTmpl, ...more }] });
const [VAULT, CONSUL, NODE] = ['secrets from Vault', 'values from Consul', 'what a template reads on the node'];
for (const [task, secret] of [
  [{}, null],
  [{ Vault: {} }, VAULT],
  [{ Secrets: [{}] }, 'a "secret" block'],
  [text('{{ with secret "kv/db" }}{{ .Data.x }}{{ end }}'), VAULT],
  [text('[[ key "db" ]]', { LeftDelim: '[[', RightDelim: ']]' }), CONSUL],
  [text('@@ 1 @@ x @@ key "db" @@', { LeftDelim: '@@', RightDelim: '@@' }), CONSUL],
  [text('{{ "}}" }}{{- range tree "db" }}{{ end }}'), CONSUL],
  [text('{{ print "{{" (key "db") "" }}'), CONSUL],
  [text('{{ print "\\"" (key "db") "" }}'), CONSUL],
  [text(`{{ print '"' (key "db") '"' }}`), CONSUL],
  [text('{{/* a ` */}}{{ key `db` }}'), CONSUL],
  [text('{{ file "/etc/db" }}'), NODE],
  [text('{{ sprig_env "DB" }}'), NODE],
  [text('', { SourcePath: 'local/a.tpl' }), NODE],
  [text('{{ range nomadVarList "db" }}{{ end }}'), 'Nomad Variables'],
  [text('{{ with nomadVar "db" }}{{ .key }}{{ $secret := .secret }}{{ end }}'), 'Nomad Variables'],
  [text('{{ range nomadService "db" }}{{ .Tags }}{{ end }}'), "services' tags"],
  [text('{{ range service "db" }}{{ . }}{{ end }}'), "services' tags"],
  [text('{{ range $one := service "db" }}{{ $one }}{{ end }}'), "services' tags"],
  [text('{{ nomadService "db" | toJSON }}'), "services' tags"],
  [text('{{ range $i, $s := nomadService "db" }}{{ if $i }},{{ end }}{{ $s.Address }}:{{ .Port }}{{ end }}'), null],
  [text('{{ sprig_genPrivateKey "rsa" }}'), 'a value that a template generates'],
  [text('key file secret nomadVar {{ env "key" }} {{/* a file */}}{{ range nomadService "tree" }}{{ end }}'), null],
  [{ Identity: { Name: 'default', Env: false, File: false }, Identities: null, Kind: '' }, null],
  [{ Identity: { Name: 'default', Env: true } }, 'a token'],
  [{ Identities: [{ Name: 'aws', File: true }] }, 'a token'],
  [{ Identities: [{ Name: 'consul_default' }] }, 'a token'],
  [{ Kind: 'connect-native:web' }, 'a token'],
] as [object, string | null][]) {
  test(`a task with ${JSON.stringify(task)} is given ${secret ?? 'no secret'}`, (t) => {
    t.is(handedSecret({ ID: 'web', TaskGroups: [{ Name: 'app', Tasks: [{ Name: 'main', ...task }] }] }), secret);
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
