import test from 'ava';
import { createWorld, deadAddress, EVENT_STREAM, good, idle, secureNomad, type Result } from '../support/index.ts';
import { idleFiles } from './scenes.ts';

const checkOf = (result: Result, name: string) => result.json.checks.find((check) => check.name.startsWith(name));

test('doctor passes a sound set-up, and changes nothing', async (t) => {
  const w = await createWorld(t, { files: { 'a.nomad.hcl': idle('a'), 'b.nomad.hcl': idle('b', { region: 'us' }) } });
  await w.publish();
  const doctor = await w.drover('doctor --json');
  t.is(doctor.code, 0, doctor.output);
  const inRegion = (region: string) => [
    `region ${region}`,
    `jobs in ${region}/${w.namespace}`,
    `ledger in ${region}/${w.namespace}`,
    `events in ${region}`,
  ];
  t.deepEqual(
    doctor.json.checks.map(({ name, status }) => `${name}: ${status}`),
    ['Git', 'forge', 'job files', 'Nomad', ...inRegion('eu'), ...inRegion('us')].map((name) => `${name}: ok`),
  );
  t.regex(checkOf(doctor, 'region us').detail, /Nomad 1\.\d+\.\d+/);
  t.is(doctor.json.policy, null);
  for (const api of [w.eu, w.us]) {
    t.deepEqual([await api.jobs(), await api.variables(), await api.get('/v1/evaluations')], [[], [], []]);
  }
});

test('doctor names what a token lacks, and the policy that it prints is enough to sync', async (t) => {
  const w = await createWorld(t, { nomad: await secureNomad() });
  const other = await w.addNamespace();
  const inGroup = 'volume "v" {\n type = "host"\n source = "data"\n}';
  await w.commit({ 'web.nomad.hcl': good('web'), 'far.nomad.hcl': idle('far', { namespace: other, inGroup }) });
  const NOMAD_TOKEN = await w.nomad.token(
    `namespace "*" { policy = "read" }\nnamespace "${other}" { capabilities = ["read-job", "submit-job"] }`,
  );
  const weak = await w.drover('doctor --json', { env: { NOMAD_TOKEN } });
  t.is(weak.code, 1, weak.output);
  t.regex(checkOf(weak, `jobs in eu/${w.namespace}`).detail, /lacks plan-job, submit-job$/);
  t.regex(checkOf(weak, `jobs in eu/${other}`).detail, /lacks list-jobs, write on host_volume "data"$/);
  t.regex(checkOf(weak, 'ledger').detail, /write, destroy/);
  t.false(weak.output.includes(NOMAD_TOKEN));

  w.env.NOMAD_TOKEN = await w.nomad.token(weak.json.policy);
  const granted = await w.drover('doctor');
  t.is(granted.code, 0, granted.output);
  t.notRegex(granted.stdout, /policy/);
  const sync = await w.sync();
  t.is(sync.code, 0, sync.output);
});

test('a volume or a plugin that the token may not use is named, by doctor and by sync', async (t) => {
  const w = await createWorld(t, { nomad: await secureNomad() });
  const volume = (name: string, more: string) => `volume "${name}" {\n source = "${name}"\n${more}\n}`;
  const csi = 'type = "csi"\naccess_mode = "single-node-writer"\nattachment_mode = "file-system"';
  await w.commit({
    'host.nomad.hcl': idle('host', { inGroup: volume('certs', 'type = "host"\nread_only = true') }),
    'csi.nomad.hcl': idle('csi', { inGroup: volume('disk', csi) }),
    'plugin.nomad.hcl': idle('plugin', { inTask: 'csi_plugin {\n id = "ebs"\n type = "controller"\n}' }),
  });
  const rules = 'capabilities = ["list-jobs", "read-job", "submit-job"]';
  const ledger = 'variables {\n path "*" { capabilities = ["read", "write", "destroy"] }\n}';
  w.env.NOMAD_TOKEN = await w.nomad.token(`namespace "*" {\n${rules}\n${ledger}\n}`);
  w.env.DROVER_POLICY_OVERRIDE = 'true';
  const [weak, refused] = await Promise.all([
    w.drover('doctor --json'),
    w.drover('sync --only host', { env: { DROVER_POLICY_OVERRIDE: undefined } }),
  ]);
  t.is(
    checkOf(weak, 'jobs in').detail,
    'the token lacks csi-mount-volume with read on plugin, csi-register-plugin, read on host_volume "certs", sentinel-override',
  );
  t.regex(refused.output, /and with read on host_volume "certs"/);
  t.regex(weak.json.policyName, /^drover-[0-9a-f]{8}$/);

  w.env.NOMAD_TOKEN = await w.nomad.token(weak.json.policy);
  const sync = await w.sync();
  t.is(sync.code, 0, sync.output);
});

test('a stream that begins with HTTP/0.0 works, and a broken one is not blamed on the token', async (t) => {
  const w = await createWorld(t, { files: idleFiles(['a']) });
  const proxy = await w.proxy();
  // The real stream, under the status line that Nomad 1.11.2 gives it.
  proxy.add(EVENT_STREAM, async ({ forward, response }) => {
    const reply = await forward();
    response.socket!.write('HTTP/0.0 200 OK\r\nContent-Type: application/json\r\n\r\n');
    reply.on('error', () => undefined).pipe(response.socket!);
  });
  t.is(checkOf(await w.drover('doctor --json'), 'events in eu').status, 'ok');
  proxy.answer(EVENT_STREAM, 502);
  const doctor = await w.drover('doctor --json');
  t.regex(checkOf(doctor, 'events in eu').detail, /broken.*Bad Gateway/);
  t.is(doctor.json.policy, null);
});

test('doctor with no token at all says what to grant', async (t) => {
  const w = await createWorld(t, { nomad: await secureNomad(), files: idleFiles(['a']) });
  const doctor = await w.drover('doctor', { env: { NOMAD_TOKEN: undefined } });
  t.is(doctor.code, 1);
  t.regex(doctor.stdout, /lacks list-jobs, read-job[^]*events in eu +warning[^]*path "drover\/\*"/);
});

test('doctor fails for a folder that has no jobs', async (t) => {
  const w = await createWorld(t, { files: { 'prod/web.nomad.hcl': idle('web') } });
  const { code, stdout } = await w.drover(['doctor', '--repo', w.dir, '--path', 'prd']);
  t.is(code, 1);
  t.regex(stdout, /there are none under prd/);
});

test('each thing that is wrong fails its own check, and the others still run', async (t) => {
  const w = await createWorld(t, { files: { 'a.nomad.hcl': idle('a', { namespace: 'no-such-namespace' }) } });
  await w.publish({ private: true });
  const failures = async (flags: string, env = {}) => {
    const doctor = await w.drover(`doctor --json${flags}`, { env });
    t.is(doctor.code, 1, doctor.output);
    return doctor.json.checks.flatMap(({ name, status, detail }) => (status === 'failed' ? `${name}: ${detail}` : []));
  };
  t.regex((await failures('')).join('\n'), /^jobs in eu\/no-such-namespace: .*nomad namespace apply.*$/);
  t.regex((await failures(' nowhere')).join('\n'), /^Git: .*nowhere.*$/);
  t.regex((await failures(' --region ue')).join('\n'), /^Nomad: .*"ue".*$/);
  const env = { NOMAD_ADDR: await deadAddress(), DROVER_FORGE_TOKEN: 'wrong' };
  t.regex((await failures('', env)).join('\n'), /^forge: .*\nNomad: cannot reach.*$/);
});
