import test from 'ava';
import { createWorld, deadAddress, good, idle, secureNomad, type Result } from '../support/index.ts';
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
  t.regex(checkOf(weak, `jobs in eu/${other}`).detail, /lacks list-jobs, .*volumes/);
  t.regex(checkOf(weak, 'ledger').detail, /write, destroy/);
  t.false(weak.output.includes(NOMAD_TOKEN));

  w.env.NOMAD_TOKEN = await w.nomad.token(weak.json.policy);
  const granted = await w.drover('doctor');
  t.is(granted.code, 0, granted.output);
  t.notRegex(granted.stdout, /policy/);
  const sync = await w.sync();
  t.is(sync.code, 0, sync.output);
});

test('doctor with no token at all says what to grant', async (t) => {
  const w = await createWorld(t, { nomad: await secureNomad(), files: idleFiles(['a']) });
  const doctor = await w.drover('doctor', { env: { NOMAD_TOKEN: undefined } });
  t.is(doctor.code, 1);
  t.regex(doctor.stdout, /lacks list-jobs, read-job[^]*events in eu +warning[^]*path "drover\/\*"/);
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
