import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { createServer, connect } from 'node:net';
import { join } from 'node:path';
import test from 'ava';
import { nomadSettings } from '../../src/config/settings.ts';
import { createWorld, idle, privateNomad, Repo, runDrover, startOperator, tempDir } from '../support/index.ts';
import { defaults, expectOutcome, expectRefusal } from '../sync/expect.ts';
import { config, startInbox } from './helpers.ts';

const rpc = (version = 1) => ({ 'rpc.nomad.hcl': idle('rpc', { version }) });

test('one process serves several sources, and other commands choose one by name', async (t) => {
  const w = await createWorld(t, { files: rpc() });
  const other = await Repo.init(join(w.tmp, 'other'));
  const tagged = `variable "tag" {}\n${idle('tagged', { inJob: 'meta {\n  tag = var.tag\n}' })}`;
  await other.commit({ 'jobs/tagged.nomad.hcl': tagged });
  const settings = config(
    w,
    `[[sources]]\nname = "here"\ndir = "${w.dir}"
     [[sources]]\nname = "there"\nrepo = "${other.dir}"\npath = "jobs"\nvars = { tag = "blue" }
     [[sources]]\nname = "lost"\nrepo = "${w.tmp}/nowhere"`,
  );
  const operator = await startOperator(w, settings);
  await operator.job('rpc', { outcome: 'deployed', source: 'here' });
  await operator.job('tagged', { outcome: 'deployed', source: 'there' });
  t.is((await w.eu.job('tagged')).Meta.tag, 'blue');
  t.is((await operator.logged(/^the fetch failed/)).source, 'lost');
  await operator.ready();

  expectOutcome(t, await w.sync(...settings, '--source', 'there'), 'tagged', 'unchanged');
  expectRefusal(t, await w.sync(...settings), /--source with one of: here, there, lost/);
});

test('schedules make a fresh pass and a drift report, for a file and for notifications', async (t) => {
  const w = await createWorld(t, { files: { ...rpc(), ...defaults('on_drift = "report"') } });
  const inbox = await startInbox(t);
  const nomad = await w.proxy();
  // Every second of this hour and the next in that zone, which in UTC is hours away.
  const hour = new Date(Date.now() + 5.5 * 3_600_000).getUTCHours();
  const cron = `* * ${hour},${(hour + 1) % 24} * * *`;
  const settings = config(
    w,
    `sync_schedule = "${cron}"\nreport_schedule = "${cron}"\ntimezone = "Asia/Kolkata"
     report_file = "reports/{source}.json"
     [[notifications]]\nkind = "webhook"\nurl_env = "INBOX"\nevents = ["drift-report"]`,
  );
  const operator = await startOperator(w, settings, { env: { INBOX: inbox.url } });
  await operator.job('rpc', { outcome: 'deployed' });
  nomad.reset();
  await operator.until(() => nomad.count(/jobs\/parse/) > 0, 'a file that has not changed to be parsed again');

  await w.eu.stop('rpc');
  const file = join(w.tmp, 'reports', 'default.json');
  await operator.until(() => existsSync(file) && JSON.parse(readFileSync(file, 'utf8')).jobs[0].drift === 'stopped');
  await operator.until(() => inbox.messages.some(({ jobs }) => jobs[0]?.id === 'rpc'));
  t.deepEqual([...new Set(inbox.events())], ['drift-report']);
});

test('a failure is told once, also across a restart, and so is the recovery', async (t) => {
  const w = await createWorld(t, { files: { ...rpc(), 'broken.nomad.hcl': 'job "broken" {' } });
  const inbox = await startInbox(t);
  Object.assign(w.env, { INBOX: inbox.url, SIGNING: 'a-signing-secret' });
  const settings = config(w, '[[notifications]]\nkind = "webhook"\nurl_env = "INBOX"\nsecret_env = "SIGNING"');
  const first = await startOperator(w, settings);
  await first.until(() => inbox.messages.length > 0);
  await first.stop();

  // Stopping sends whatever is being gathered, so a repeat could not hide.
  const second = await startOperator(w, settings);
  await second.job('rpc', { outcome: 'deployed' });
  await second.stop();
  t.deepEqual(inbox.events(), ['failure']);

  const third = await startOperator(w, settings);
  await w.commit({ 'broken.nomad.hcl': idle('broken') });
  await third.until(() => inbox.messages.length > 1);
  t.deepEqual(inbox.events(), ['failure', 'recovery']);
  t.true(inbox.messages.every(({ signed }) => signed));
  t.notRegex(first.process.stderr + third.process.stderr, /secret-path|a-signing-secret/);
});

test("inside an allocation it uses the task's socket and token file, and follows the token as it rotates", async (t) => {
  const nomad = await privateNomad(t, { acl: true, client: false });
  const w = await createWorld(t, { nomad, files: rpc() });
  const newToken = () => nomad.api.post('/v1/acl/token', { Type: 'management' });
  const [old, next] = [await newToken(), await newToken()];
  const secrets = tempDir(t);
  const { hostname, port } = new URL(nomad.address);
  const socket = createServer((near) => {
    const far = connect(Number(port), hostname);
    for (const end of [near, far]) end.on('error', () => [near, far].forEach((each) => each.destroy()));
    near.pipe(far).pipe(near);
  });
  await new Promise<void>((listening) => socket.listen(join(secrets, 'api.sock'), listening));
  t.teardown(() => void socket.close());
  writeFileSync(join(secrets, 'nomad_token'), old.SecretID);

  const task = { NOMAD_ALLOC_ID: 'an-allocation', NOMAD_SECRETS_DIR: secrets, DROVER_NAMESPACE: w.namespace };
  // The address is worked out here and then given, so that a mistake cannot send the command to the default one.
  const addressIn = (env) => nomadSettings({ options: {}, flags: {}, file: {}, env }).endpoint.address;
  const address = `unix://${secrets}/api.sock`;
  t.is(addressIn(task), address);
  t.is(addressIn({ ...task, NOMAD_ADDR: nomad.address }), nomad.address);
  const operator = await startOperator(w, [], { env: { ...task, NOMAD_ADDR: address, NOMAD_TOKEN: undefined } });
  await operator.job('rpc', { outcome: 'deployed' });

  writeFileSync(join(secrets, 'nomad_token'), `${next.SecretID}\r\n`);
  await nomad.api.delete(`/v1/acl/token/${old.AccessorID}`);
  await w.commit(rpc(2));
  await operator.job('rpc', { outcome: 'deployed', version: 1 });
  for (const { SecretID } of [old, next]) t.false(operator.process.stderr.includes(SecretID));

  const refused = await w.drover('run --listen 127.0.0.1:0', { env: { NOMAD_TOKEN: old.SecretID } });
  expectRefusal(t, refused, /token/i);
});

const SOURCE = '[[sources]]\nname = "a"\ndir = "."\n';
const MISTAKES: [args: string, toml: string, message: RegExp][] = [
  ['--interval soon', '', /--interval is "soon"/],
  ['--lease-time 5ms', '', /at least 1000ms/],
  ['--sync-schedule daily', '', /--sync-schedule is not a cron line/],
  ['--timezone Mars/Olympus', '', /--timezone is "Mars\/Olympus"/],
  ['--source b', SOURCE, /no source "b"[^]*one of: a/],
  ['missing-folder', '', /missing-folder/],
  ['', SOURCE + SOURCE, /operator\.toml:5: sources\[2\]\.name is used by an earlier source/],
  ['', '[[sources]]\nname = "a"\n', /needs either repo or dir/],
  ['', `${SOURCE}forge_ulr = "x"`, /Did you mean "forge_url"/],
  ['', `${SOURCE}git_token_env = "UNSET"`, /UNSET, which is not set/],
  ['', `${SOURCE}git_token_env = "ghp_pasted"`, /^(?![^]*pasted)[^]*_env names no variable/],
  ['', `report_schedule = "0 8 * * *"\nreport_file = "r.md"\n${SOURCE}${SOURCE.replace('"a"', '"b"')}`, /\{source\}/],
  ['', '[[notifications]]\nkind = "slack"\nurl_env = "PATH"', /URL of notifications\[1\] is not a URL/],
  ['', '[[notifications]]\nkind = "slack"\nurl_env = "NOMAD_ADDR"\nevents = ["failur"]', /Did you mean failure/],
];

test('a bad setting is refused at once, even while Nomad is down', async (t) => {
  const dir = tempDir(t);
  for (const [args, toml, message] of MISTAKES) {
    writeFileSync(join(dir, 'operator.toml'), toml);
    const line = `run --listen 127.0.0.1:0 --config operator.toml ${args}`.trim();
    expectRefusal(t, await runDrover(t, line, { cwd: dir }), message);
  }
});
