// DROVER_TEST_RACES sets how many races the last test runs.
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import test from 'ava';
import fc from 'fast-check';
import { idleFiles, liveVersion, PRUNING, standing, without } from '../drift/scenes.ts';
import { createWorld, type Files, idle, REGISTER, type Repo, startProxy, type World } from '../support/index.ts';
import { expectOutcome } from './expect.ts';
import { variants } from '../support/quick.ts';

const RECORD_WRITE = /^PUT \/v1\/var\/drover\/jobs\//;
const RECORD_READ = /^GET \/v1\/var\/drover\/jobs\//;
const STOP = /^DELETE \/v1\/job\//;
const versionOfA = (version: string) => ({ 'a.nomad.hcl': idle('a', { version }) });

/** Commits `older` and then its revert. Starts the older commit's sync, and returns when `call` has been held up. */
async function heldUp(t, older: Files, call: RegExp, ...flags: string[]) {
  const w = await createWorld(t);
  await w.deploy({ 'drover.toml': PRUNING, ...versionOfA('A'), ...idleFiles(['b', 'c']) });
  await w.commit(older);
  const late = await w.repo.clone(join(w.tmp, 'late'));
  await w.repo.revert();
  const proxy = await startProxy(t, w.nomad.address);
  const held = proxy.hold(call, 1);
  const old = w.spawn(['sync', '--json', ...flags], { cwd: late.dir, env: { NOMAD_ADDR: proxy.url } });
  await old.until(() => held.hits);
  return { w, old, held, proxy };
}

/** Starts the newest commit's sync, and returns once it has ended or keeps asking about a record. */
async function startNewest(w: World) {
  const proxy = await w.proxy();
  const sync = w.spawn('sync --json');
  let ended = false;
  void sync.done.then(() => (ended = true));
  await sync.until(() => ended || proxy.count(RECORD_READ) > 8);
  return sync;
}

const CHANGES: Record<string, [Files, RegExp]> = {
  'changes a job': [versionOfA('B'), REGISTER as RegExp],
  'prunes a job': [without('a'), STOP],
  'adds a job': [idleFiles(['d']), REGISTER as RegExp],
};

for (const [what, [files, call]] of variants(Object.entries(CHANGES))) {
  test(`a revert of a commit that ${what} waits for that commit's call, and then undoes it`, async (t) => {
    const { w, old, held } = await heldUp(t, files, call, '--nomad-timeout', '1m');
    const newest = await startNewest(w);
    held.lift();
    const [result] = await Promise.all([newest.done, old.done]);
    t.is(result.code, 0, result.output);
    t.deepEqual([await liveVersion(w.eu, 'a'), await standing(w.eu)], ['A', ['a', 'b', 'c']]);
  });

  test(`a commit that ${what}, and whose record is written after its revert has ended, gives way`, async (t) => {
    const { w, old, held, proxy } = await heldUp(t, files, RECORD_WRITE, '--nomad-timeout', '1m');
    t.is((await w.sync()).code, 0);
    held.lift();
    t.not((await old.done).code, 0);
    t.is(proxy.count(call), 0);
    t.deepEqual(
      (await w.drover('status --json')).json.jobs.map((job) => job.outcome),
      Array(3).fill('deployed'),
    );
  });
}

test('the intent of an older sync that was killed is withdrawn, and nothing is registered', async (t) => {
  const { w, old } = await heldUp(t, versionOfA('B'), REGISTER as RegExp, '--nomad-timeout', '3s');
  await old.kill('SIGKILL');
  t.like(expectOutcome(t, await w.sync(), 'a', 'unchanged'), { version: 0 });
});

test('a call that lands after its time, from a process that was frozen, is undone by that process', async (t) => {
  const { w, old, held } = await heldUp(t, versionOfA('B'), REGISTER as RegExp, '--nomad-timeout', '3s');
  old.child.kill('SIGSTOP');
  expectOutcome(t, await w.sync(), 'a', 'unchanged');
  held.lift();
  await old.until(async () => (await liveVersion(w.eu, 'a')) === 'B');
  old.child.kill('SIGCONT');
  expectOutcome(t, await old.done, 'a', 'superseded');
  t.is(await liveVersion(w.eu, 'a'), 'A');
});

const RACES = Number(process.env.DROVER_TEST_RACES ?? 8);
const IDS = Array.from({ length: 12 }, (_, index) => `job-${index}`);
const anyRace = fc.record({
  /** When each commit's sync starts, oldest first. */
  delays: fc.array(fc.noBias(fc.integer({ min: 0, max: 150 })), { minLength: 2, maxLength: 3, size: 'max' }),
  changesBack: fc.boolean(),
});

test('of syncs that race, the newest commit is green and is what Nomad runs', async (t) => {
  const w = await createWorld(t);
  const filesOf = (version: string) => Object.fromEntries(IDS.map((id) => [`${id}.nomad.hcl`, idle(id, { version })]));
  let running = 'start';
  await w.deploy(filesOf(running));
  const clones: Repo[] = await Promise.all([0, 1, 2].map((index) => w.repo.clone(join(w.tmp, `runner-${index}`))));

  for (const [race, { delays, changesBack }] of fc.sample(anyRace, { seed: 11, numRuns: RACES }).entries()) {
    t.timeout(180_000);
    const versions = delays.map((_, index) =>
      changesBack && index === delays.length - 1 ? running : `${race}.${index}`,
    );
    for (const [index, version] of versions.entries()) {
      await w.commit(filesOf(version));
      await clones[index].git('pull', '-q');
    }
    const results = await Promise.all(
      delays.map((ms, index) => sleep(ms).then(() => w.drover('sync --json', { cwd: clones[index].dir }))),
    );
    running = versions.at(-1)!;
    const story = `race ${race}:\n${results.map((one) => one.output).join('\n')}`;
    t.is(results.at(-1)!.code, 0, story);
    t.deepEqual(await Promise.all(IDS.map((id) => liveVersion(w.eu, id))), Array(IDS.length).fill(running), story);
  }
});
