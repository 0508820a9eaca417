import { readFileSync } from 'node:fs';
import test from 'ava';
import { describeChanges } from '../../src/decide/changes.ts';
import { createWorld, good, idle, periodic, type NomadApi } from '../support/index.ts';
import { variants } from '../support/quick.ts';

const MANY_BLOCKS = readFileSync(new URL('fixtures/many-blocks.nomad.hcl', import.meta.url), 'utf8');

async function changesOf(api: NomadApi, job) {
  const { Diff } = await api.post(`/v1/job/${job.ID}/plan`, { Job: job, Diff: true });
  return describeChanges(Diff, job, (await api.job(job.ID)) ?? null);
}

const told = (changes) => changes.map((change) => `${change.kind} ${change.path}: ${change.old} -> ${change.new}`);

const nowhere = (options = {}, inJob = '') => good('j', { ...options, inJob: `datacenters = ["none"]\n${inJob}` });
const SCALING = 'scaling {\n min = 1\n max = 5\n}\n';
const SPREAD = 'spread {\n attribute = "zone"\n}\n';
const TASK = 'group "app" > task "main"';
const template = (data) => `template {\n data = "${data}"\n destination = "local/a"\n}`;
const network = (port) => `network {\n port "http" {\n static = ${port}\n}\n port "admin" {}\n}`;
const check = (path) => `check {\n type = "http"\n path = "${path}"\n interval = "9s"\n timeout = "1s"\n}\n`;
const service = (path) => `${network(80)}\nservice {\n name = "s"\n port = "http"\n${check(path)}${check('/z')}}`;

const EDITS: [what: string, before: string, after: string, expected: string[]][] = [
  ['memory', nowhere(), nowhere({ memory: 32 }), [`edited ${TASK} > resources > memory: 16 -> 32`]],
  ['env', nowhere(), nowhere({ version: 2 }), [`edited ${TASK} > env > VERSION: 1 -> 2`]],
  ['an argument', nowhere({ script: 'a' }), nowhere({ script: 'b' }), [`edited ${TASK} > config > args[1]: a -> b`]],
  [
    'a duration',
    nowhere(),
    nowhere({ inTask: 'kill_timeout = "1m30.5s"' }),
    [`edited ${TASK} > kill_timeout: 5s -> 1m30s500ms`],
  ],
  [
    'a port',
    nowhere({ inGroup: network(80) }),
    nowhere({ inGroup: network(81) }),
    ['edited group "app" > network > port "http" > static: 80 -> 81'],
  ],
  [
    'a template',
    nowhere({ inTask: template('a') }),
    nowhere({ inTask: template('b') }),
    [`edited ${TASK} > template "local/a" > data: a -> b`],
  ],
  [
    'a constraint',
    nowhere(),
    nowhere({}, 'constraint {\n attribute = "a"\n value = "b"\n}'),
    ['added constraint: null -> a = b'],
  ],
  [
    'a whole group',
    nowhere(),
    nowhere({ groups: [{ name: 'other' }] }),
    ['added group "other": null -> null', 'removed group "app": null -> null'],
  ],
  [
    'one of two unnamed checks',
    nowhere({ inGroup: service('/a') }),
    nowhere({ inGroup: service('/b') }),
    ['edited group "app" > service "s" > check[0] > path: /a -> /b'],
  ],
  ['a job-level spread', nowhere(), nowhere({}, SPREAD), ['added spread "zone" > weight: null -> 50']],
  ['an empty meta value', nowhere(), nowhere({}, 'meta {\n a = ""\n}'), ['added meta > a: null -> ']],
  [
    "a system job's pace",
    nowhere({ type: 'system', update: false }, 'update {\n stagger = "5s"\n}'),
    nowhere({ type: 'system', update: false }, 'update {\n stagger = "6s"\n}'),
    ['edited update > stagger: 5s -> 6s', 'edited group "app" > update > stagger: 5s -> 6s'],
  ],
  [
    'a scaling bound',
    nowhere({ inGroup: SCALING }),
    nowhere({ inGroup: SCALING.replace('5', '6') }),
    ['edited group "app" > scaling > max: 5 -> 6'],
  ],
  [
    'a spread behind the phantom scaling diff',
    nowhere({ inGroup: SCALING }),
    nowhere({ inGroup: SCALING + SPREAD }),
    ['added group "app" > spread "zone" > weight: null -> 50'],
  ],
  [
    'a schedule',
    periodic('j'),
    periodic('j').replace('2099', '2098'),
    ['added periodic > crons: null -> 0 0 0 1 1 * 2098', 'removed periodic > crons: 0 0 0 1 1 * 2099 -> null'],
  ],
];

for (const [what, before, after, expected] of variants(EDITS)) {
  test(`a change to ${what} is told in the words of the job file`, async (t) => {
    const { eu } = await createWorld(t);
    await eu.run(before);
    t.deepEqual(told(await changesOf(eu, await eu.parse(after))), expected);
  });
}

test('a new job is one change, and no change once it is registered', async (t) => {
  const { eu } = await createWorld(t);
  const updates = [
    '',
    'update {}',
    'update {\n max_parallel = 0\n}',
    'update {\n stagger = "3s"\n max_parallel = 2\n}',
  ];
  const jobs = [
    MANY_BLOCKS,
    idle('j'),
    periodic('j'),
    nowhere({ type: 'sysbatch' }),
    nowhere({ inGroup: SCALING }, `migrate {\n max_parallel = 3\n}\n${SPREAD}`),
    nowhere({ inGroup: 'migrate {\n health_check = "task_states"\n}' }, 'migrate {\n max_parallel = 3\n}'),
    ...['service', 'system'].flatMap((type) =>
      updates.flatMap((inJob) => [false, {}, { stagger: '7s' }].map((update) => nowhere({ type, update }, inJob))),
    ),
  ];
  for (const [index, hcl] of jobs.entries()) {
    const job = { ...(await eu.parse(hcl)), ID: `job-${index}` };
    t.deepEqual(told(await changesOf(eu, job)), [`added job "${job.ID}": null -> null`]);
    await eu.post('/v1/jobs', { Job: job });
    t.deepEqual(told(await changesOf(eu, job)), [], hcl);
  }
});

/** Every way to edit one value of a job, or to leave out one block. */
function* edits(value, path: string[] = []): Generator<[string[], unknown]> {
  for (const [key, child] of Object.entries(value)) {
    const here = [...path, key];
    if (!child || key === 'ID') continue;
    if (typeof child === 'object') {
      if (!Array.isArray(value)) yield [here, null];
      yield* edits(child, here);
    } else {
      yield [here, typeof child === 'string' ? `${child}x` : typeof child === 'number' ? child * 2 : false];
    }
  }
}

test('there is a change exactly when registering makes a new version', async (t) => {
  const { eu } = await createWorld(t);
  const base = await eu.parse(MANY_BLOCKS);
  const register = async (Job) => eu.post('/v1/jobs', { Job }).then(async () => (await eu.job(Job.ID)).Version);
  await register(base);
  let accepted = 0;
  for (const [path, value] of edits(base)) {
    const job = structuredClone(base);
    path.slice(0, -1).reduce((parent, key) => parent[key], job)[path.at(-1)!] = value;
    // The second registration settles the phantom diff, which alone would make a new version.
    const before = await register(base).then(() => register(base));
    const { status, text } = await eu.request('POST', '/v1/job/rich/plan', { Job: job, Diff: true });
    if (status !== 200) continue;
    const changes = describeChanges(JSON.parse(text).Diff, job, await eu.job('rich'));
    t.is(changes.length > 0, (await register(job)) !== before, path.join('.'));
    t.deepEqual(told(await changesOf(eu, job)), [], path.join('.'));
    accepted++;
  }
  t.true(accepted > 100);
});
