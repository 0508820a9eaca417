import test from 'ava';
import {
  createWorld,
  eventually,
  good,
  idle,
  type JobOptions,
  service,
  type World,
  REGISTER,
} from '../support/index.ts';

const VARIABLE = 'variable "preview" {\n default = ""\n}\n';
const idIn = (id: string) => `id = var.preview == "" ? "${id}" : "${id}-\${var.preview}"`;
const job = (id: string, make = idle, options: JobOptions = {}) => ({
  [`${id}.nomad.hcl`]: VARIABLE + make(id, { inJob: idIn(id), ...options }),
});
const SETTINGS = 'name = "shop"\nprune = true\n[[jobs]]\npath = "web.nomad.hcl"\ndepends_on = ["task"]\n';

/** Each job and Variable, with the index of its last change. */
async function everything(w: World): Promise<string[]> {
  const jobs = (await w.eu.jobs()).map(({ ID, JobModifyIndex }) => `${ID} ${JobModifyIndex}`);
  return [...jobs, ...(await w.eu.variables()).map(({ Path, ModifyIndex }) => `${Path} ${ModifyIndex}`)].sort();
}

test('two previews run beside the main environment, and destroying one leaves nothing of it', async (t) => {
  const w = await createWorld(t);
  const remote = await w.publish();
  await w.deploy({ 'drover.toml': SETTINGS, ...job('web', good), ...job('task'), ...job('old') });
  const main = await w.eu.running('web');
  await w.repo.git('checkout', '-qb', 'one');
  await w.deploy({ 'old.nomad.hcl': null, ...job('web', good, { version: 2 }) }, '--preview', 'pr-1');
  const withOne = await everything(w);

  await w.repo.git('checkout', '-qb', 'two', 'main');
  const two = await w.deploy(job('web', good, { version: 3 }), '--preview', 'pr-2');
  t.deepEqual(
    two.json.jobs.map(({ id }) => id),
    ['old-pr-2', 'task-pr-2', 'web-pr-2'],
  );
  t.like(await remote.status(two.json.commit, 'drover/shop@pr-2'), { state: 'success' });
  t.is(await remote.status(two.json.commit, 'drover/shop'), undefined);
  await w.eu.post('/v1/job/task-pr-2/dispatch');

  await w.repo.git('checkout', '-q', 'main');
  t.is(
    (await w.drover('destroy --previews-older-than 1h')).stdout,
    `No preview to destroy in the ledger of namespace "${w.namespace}". This folder has: pr-1, pr-2.\n`,
  );
  const destroyed = await w.drover('destroy --preview pr-2');
  t.is(destroyed.code, 0, destroyed.output);
  t.deepEqual(await everything(w), withOne);
  t.deepEqual(
    (await w.sync()).json.jobs.map(({ outcome }) => outcome),
    ['unchanged', 'unchanged', 'unchanged'],
  );
  t.deepEqual(await w.eu.running('web'), main);
  t.is((await w.eu.running('web-pr-1')).length, 1);

  await eventually(async () =>
    (await w.drover('destroy --previews-older-than 1s --json')).json.previews.includes('pr-1'),
  );
  t.deepEqual(
    (await w.eu.jobs()).map(({ ID }) => ID),
    ['old', 'task', 'web'],
  );
});

test("a preview takes no job that is the main environment's or is there, and plan says what it shares", async (t) => {
  const w = await createWorld(t);
  const inGroup = `network {\n port "http" {\n static = 8123\n }\n}\n${service('web', 'consul', 'http://127.0.0.1:1/')}`;
  await w.commit({ 'db.nomad.hcl': idle('db'), ...job('task'), ...job('web', idle, { inGroup }) });
  await w.eu.run(idle('task-x'));
  const plan = await w.drover('plan --preview x --json');
  t.deepEqual(
    plan.json.warnings.filter((one) => one.includes('shares')).map((one) => /shares (.*) with/.exec(one)![1]),
    ['the static port 8123', 'the Consul service "web"'],
  );
  const result = await w.sync('--preview', 'x');
  t.like(result.job('db'), { outcome: 'invalid' });
  t.regex(result.job('task-x').summary, /is in Nomad already/);
  await w.drover('destroy --preview x');
  t.deepEqual(
    (await w.eu.jobs()).map(({ ID }) => ID),
    ['task-x'],
  );
  t.regex((await w.drover('sync', { env: { DROVER_PREVIEW: '' } })).stderr, /--preview is ""/);
  t.regex((await w.drover('destroy')).stderr, /needs either --preview/);
  t.regex((await w.drover('sync --preview ../x')).stderr, /letters, digits and hyphens/);
});

test('a sync that destroy overtakes starts nothing more, and leaves nothing', async (t) => {
  const w = await createWorld(t);
  await w.commit({ 'drover.toml': SETTINGS, ...job('old'), ...job('task'), ...job('web') });
  const before = await everything(w);
  const proxy = await w.proxy();
  const held = proxy.holdReply(REGISTER, 1);
  const sync = w.spawn('sync --json --preview pr-1 --concurrency 1');
  await sync.until(() => held.hits > 0);
  const destroy = w.spawn('destroy --preview pr-1');
  await destroy.until(async () => !(await w.eu.variables()).some(({ Path }) => Path.startsWith('drover/heads')));
  held.lift();
  const [synced, destroyed] = await Promise.all([sync.done, destroy.done]);
  t.is(destroyed.code, 0, destroyed.output);
  t.not(synced.code, 0, synced.output);
  t.deepEqual(await everything(w), before);
});
