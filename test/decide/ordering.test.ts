import { setImmediate as settle } from 'node:timers/promises';
import test from 'ava';
import fc from 'fast-check';
import { gate } from '../../src/decide/gate.ts';
import { obstacleFinder, resolveOrder } from '../../src/decide/order.ts';
import { NO_CONTROL } from '../../src/model/control.ts';
import { keyText } from '../../src/model/identity.ts';
import type { Outcome } from '../../src/model/outcome.ts';
import { RolloutQueue, type Turn } from '../../src/reconcile/queue.ts';
import { SEEDED } from './samples.ts';

function job(name: string, dependsOn: string[] = [], stages: string[][] | null = null) {
  const [region, namespace, id] = name.split('/');
  return { key: { region, namespace, id }, file: `${id}.nomad`, settings: { dependsOn, stages } };
}

const broken = (file: string, more = {}) =>
  ({ file, region: null, namespace: null, id: null, outcome: 'invalid', ...more }) as const;
const web = job('eu/a/web', ['db']);
const tested = { ...job('eu/a/web'), settings: { dependsOn: [], stages: null, verify: [{ name: 'a', job: 'smoke' }] } };
const staged = (stages: string[][], ...regions: string[]) => regions.map((r) => job(`${r}/a/web`, [], stages));

// The jobs, the files that gave none, and what the first job waits for.
const CASES: Record<string, [ReturnType<typeof job>[], ReturnType<typeof broken>[], string[]]> = {
  'a dependency is the one in the same region': [[web, job('us/a/db'), job('eu/a/db')], [], ['eu/a/db']],
  'a smoke test comes first, though it waits itself': [
    [tested, job('eu/a/smoke', ['db']), job('eu/a/db')],
    [],
    ['eu/a/smoke'],
  ],
  'a smoke test whose file is broken keeps the job back': [
    [tested],
    [broken('smoke.nomad', { region: 'eu', namespace: 'a', id: 'smoke' })],
    ['smoke invalid'],
  ],
  'or all of them, if it runs only elsewhere': [[web, job('us/a/db'), job('ap/a/db')], [], ['ap/a/db', 'us/a/db']],
  'the same namespace comes first': [[web, job('eu/b/db'), job('eu/a/db')], [], ['eu/a/db']],
  'unless another is named': [[job('eu/a/web', ['b/db']), job('eu/b/db'), job('eu/a/db')], [], ['eu/b/db']],
  'a broken file may be the dependency': [[web], [broken('x.nomad')], ['db invalid']],
  'a dependency that is broken here is not replaced by its copy elsewhere': [
    [web, job('us/a/db')],
    [broken('db.nomad', { region: 'eu' })],
    ['db invalid'],
  ],
  'other broken files do not matter': [[web, job('eu/a/db')], [broken('x.nomad')], ['eu/a/db']],
  'a stage waits for all earlier ones, not for its own': [
    staged([['eu'], ['ap'], ['us', 'sa']], 'us', 'sa', 'eu', 'ap'),
    [],
    ['ap/a/web', 'eu/a/web'],
  ],
  'an earlier stage that is broken still counts': [
    staged([['eu'], ['us']], 'us'),
    [broken('web.nomad', { region: 'eu' })],
    ['eu/a/web invalid'],
  ],
  '"global" is a stage like any other': [staged([['global'], ['us']], 'us', 'eu'), [], ['eu/a/web']],
};

for (const [name, [jobs, problems, expected]] of Object.entries(CASES)) {
  test(name, (t) => {
    const found = resolveOrder(jobs, problems).get(keyText(jobs[0].key))!;
    t.deepEqual(
      found.map(({ name, outcome }) => [name, outcome].join(' ').trim()),
      expected,
    );
  });
}

test('what cannot be ordered is refused', (t) => {
  const chain = (length: number) => Array.from({ length }, (_, i) => job(`eu/a/j${i}`, i ? [`j${i - 1}`] : []));
  for (const [jobs, message] of [
    [[web, job('eu/b/db'), job('eu/c/db')], /web\.nomad: "db" is ambiguous/],
    [[job('eu/a/db', ['db'])], /cycle: eu\/a\/db -> eu\/a\/db/],
    [
      [job('eu/a/web', ['db'], [['eu'], ['us']]), job('us/a/db', ['web']), job('us/a/web', [], [['eu'], ['us']])],
      /cycle/,
    ],
    [chain(501), /chain of more than 500/],
    [chain(10_000), /chain of more than 500/],
  ] as const) {
    t.throws(() => resolveOrder(jobs, []), { message });
  }
  t.like(
    obstacleFinder(resolveOrder(chain(500), []), (name) => (name === 'eu/a/j0' ? 'failed' : 'unchanged'))('eu/a/j499'),
    {
      name: 'eu/a/j0',
    },
  );
});

const REGIONS = ['eu', 'us', 'ap'];

/** Files that depend on earlier files only, each in every region. */
const anyJobs = fc
  .array(fc.record({ after: fc.uniqueArray(fc.nat(5), { maxLength: 2 }), stages: fc.boolean() }), {
    minLength: 1,
    maxLength: 6,
  })
  .map((files) =>
    files.flatMap(({ after, stages }, index) => {
      const dependsOn = after.filter((other) => other < index).map((other) => `j${other}`);
      return REGIONS.map((region) => job(`${region}/a/j${index}`, dependsOn, stages ? [['eu'], ['us', 'ap']] : null));
    }),
  );

/** Worked out apart from the code under test. */
function mustPrecede({ key, settings }: ReturnType<typeof job>): string[] {
  const stage = settings.stages && key.region !== 'eu' ? [`eu/a/${key.id}`] : [];
  return [...settings.dependsOn.map((id) => `${key.region}/a/${id}`), ...stage];
}

test('the order of the files does not matter', (t) => {
  const shuffled = anyJobs.chain((jobs) =>
    fc.tuple(fc.constant(jobs), fc.shuffledSubarray(jobs, { minLength: jobs.length })),
  );
  const text = (jobs) => JSON.stringify([...resolveOrder(jobs, [])].sort());
  t.notThrows(() =>
    fc.assert(
      fc.property(shuffled, ([a, b]) => text(a) === text(b)),
      SEEDED,
    ),
  );
});

type Move = 'deployed' | 'failed' | 'pause or go on' | 'newer spec';

/** Runs the real queue and order, with `moves` in place of Nomad. Returns the rules that were broken. */
async function simulate(
  jobs: ReturnType<typeof job>[],
  overall: number,
  perRegion: number | null,
  moves: [number, Move][],
) {
  const queue = new RolloutQueue();
  queue.setLimits({ overall, perRegion });
  const order = resolveOrder(jobs, []);
  const outcomes = new Map<string, Outcome>();
  const asked = new Set<string>();
  const started = new Map<string, { one: (typeof jobs)[0]; turn: Turn; busy: boolean; end(): void }>();
  const faults: string[] = [];
  const launch = (one: (typeof jobs)[0]) =>
    void queue.run(one.key, async (turn) => {
      const name = keyText(one.key);
      started.delete(name);
      await turn.acquire();
      const busy = [...started.values()].filter((other) => other.busy);
      const local = busy.filter((other) => other.one.key.region === one.key.region);
      // A newer spec replaces a rollout that is in flight, and so adds none.
      if (!replacing.delete(name) && (busy.length >= overall || local.length >= (perRegion ?? Infinity))) {
        faults.push(`${name} passed a limit`);
      }
      if (mustPrecede(one).some((other) => outcomes.get(other) !== 'deployed')) faults.push(`${name} went early`);
      await new Promise<void>((end) => {
        started.set(name, { one, turn, busy: true, end });
        turn.signal.addEventListener('abort', () => end());
      });
    });
  const replacing = new Set<string>();
  for (let step = 0; ; step++) {
    const find = obstacleFinder(order, (name) => outcomes.get(name) ?? null);
    for (const one of jobs.filter(({ key }) => !asked.has(keyText(key)))) {
      const bar = gate(
        { do: 'apply', key: one.key, file: one.file, obstacle: find(keyText(one.key)) },
        { control: NO_CONTROL, windows: [], now: 0 },
      );
      if (!bar) launch(one);
      else if (bar.outcome === 'skipped') outcomes.set(keyText(one.key), 'skipped');
      else continue;
      asked.add(keyText(one.key));
    }
    await settle();
    if (started.size === 0) break;
    const [pick, move] = moves[step] ?? [0, 'deployed'];
    const [name, rollout] = [...started][pick % started.size];
    if (move === 'pause or go on') {
      rollout.busy = !rollout.busy;
      rollout.turn[rollout.busy ? 'claim' : 'release']();
    } else if (move === 'newer spec') {
      if (rollout.busy) replacing.add(name);
      launch(rollout.one);
    } else {
      outcomes.set(name, move);
      started.delete(name);
      rollout.end();
    }
  }
  for (const one of jobs) {
    const outcome = outcomes.get(keyText(one.key));
    const free = mustPrecede(one).every((other) => outcomes.get(other) === 'deployed');
    if (!outcome || free === (outcome === 'skipped')) faults.push(`${keyText(one.key)} ended ${outcome}`);
  }
  return queue.inFlight + queue.waiting === 0 ? faults : [...faults, 'a slot was never given back'];
}

test('no job starts before its dependencies or past a limit, and every job comes to an end', async (t) => {
  const move = fc.constantFrom<Move>(
    'deployed',
    'deployed',
    'failed',
    'pause or go on',
    'pause or go on',
    'newer spec',
  );
  const moves = fc.array(fc.tuple(fc.nat(5), move), { minLength: 10, maxLength: 40 });
  const limits = [fc.integer({ min: 1, max: 4 }), fc.constantFrom(null, 1, 2)] as const;
  const property = fc.asyncProperty(anyJobs, ...limits, moves, async (...args) => {
    const faults = await simulate(...args);
    if (faults.length > 0) throw new Error(faults.join('; '));
  });
  await t.notThrowsAsync(fc.assert(property, SEEDED));
});

test('a smoke test that waits for the job that it tests is a cycle', (t) => {
  t.throws(() => resolveOrder([tested, job('eu/a/smoke', ['web'])], []), { message: /smoke/ });
});

test('smoke tests that a glob gives the same checks wait neither for themselves nor for each other', (t) => {
  const settings = { ...tested.settings, verify: ['one', 'two'].map((name) => ({ name, job: name })) };
  const order = resolveOrder(
    ['web', 'one', 'two'].map((id) => ({ ...job(`eu/a/${id}`), settings })),
    [],
  );
  t.deepEqual(
    [...order.values()].map(({ length }) => length),
    [2, 0, 0],
  );
});
