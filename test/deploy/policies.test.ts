import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import test from 'ava';
import { createWorld, idle, ROOT, secureNomad, type World } from '../support/index.ts';
import { variants } from '../support/quick.ts';

const read = (...path: string[]) => readFileSync(join(ROOT, ...path), 'utf8');
const withoutOptional = (policy: string) =>
  policy.replace(/^# Optional[^]*?^\}\n/gm, '').replace(/^.*# Optional.*\n/gm, '');
const capabilitiesOf = (policy: string) => [...policy.matchAll(/^ +"([\w-]+)",/gm)].map(([, name]) => name);

const OPERATOR = withoutOptional(read('deploy', 'operator.policy.hcl'));
const PLAN = read('deploy', 'plan.policy.hcl');
const FILES = { 'drover.toml': 'name = "prod"\nprune = true\n', 'a.nomad.hcl': idle('a'), 'b.nomad.hcl': idle('b') };

async function useToken(w: World, policy: string, less = ''): Promise<void> {
  const rules = policy.replace('"default"', `"${w.namespace}"`).replace(`"${less}",`, '');
  w.env.NOMAD_TOKEN = await w.nomad.token(rules);
}

/** Deploys, prunes and releases. Returns what the first command to fail printed, or null. */
async function operate(w: World): Promise<string | null> {
  const steps = [
    () => w.sync(),
    () => w.commit({ 'b.nomad.hcl': null }).then(() => w.sync()),
    () => w.drover('release a'),
  ];
  for (const step of steps) {
    const { code, output } = await step();
    if (code !== 0) return output;
  }
  return null;
}

test('the operator policy is enough without its optional parts', async (t) => {
  const w = await createWorld(t, { nomad: await secureNomad(), files: FILES });
  t.deepEqual(capabilitiesOf(OPERATOR), ['list-jobs', 'read-job', 'submit-job', 'read', 'write', 'destroy']);
  await useToken(w, OPERATOR);
  t.is(await operate(w), null);
  t.deepEqual([(await w.eu.job('a')).Stop, (await w.eu.job('b')).Stop], [false, true]);
});

for (const capability of variants(capabilitiesOf(OPERATOR))) {
  test(`the operator policy needs ${capability}`, async (t) => {
    const w = await createWorld(t, { nomad: await secureNomad(), files: FILES });
    await useToken(w, OPERATOR, capability);
    t.regex((await operate(w)) ?? 'it worked', /Permission denied|token/i);
  });
}

test('the plan policy can plan and find drift, needs all that it has, and cannot deploy', async (t) => {
  const w = await createWorld(t, { nomad: await secureNomad() });
  await w.deploy(FILES);
  await w.commit({ 'a.nomad.hcl': idle('a', { version: 2 }) });

  await useToken(w, PLAN);
  t.is((await w.drover('plan --json')).job('a').action, 'update');
  t.is((await w.drover('drift --json')).job('a').drift, 'git-ahead');
  t.is((await w.sync()).code, 1);
  t.is((await w.eu.job('a')).Version, 0);

  for (const capability of capabilitiesOf(PLAN)) {
    await useToken(w, PLAN, capability);
    const { code, output } = await w.drover('plan');
    t.is(code, 1, `without ${capability}: ${output}`);
  }
});
