import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import test, { type ExecutionContext } from 'ava';
import { mergeStatusLogs, type LoggedStatus } from '../../src/model/status-log.ts';
import { StatusBoard, type BoardOptions } from '../../src/report/statuses/board.ts';
import { startGitHub } from '../support/forges/index.ts';
import { eventually, ROOT } from '../support/index.ts';
import { A, B, forgeOf, job, times, view } from './helpers.ts';

/** Longer than ava waits, so a flush that does not give up by itself fails its test. */
const FOR_EVER = 3_600_000;
const SUPERSEDED = { state: 'cancelled', summary: 'superseded by a newer commit' } as const;

/** A forge and a ledger, and `start` for each process that uses them. */
async function setUp(t: ExecutionContext) {
  const github = await startGitHub(t);
  const forge = await forgeOf(github.env);
  const ledger = { log: [] as LoggedStatus[], saves: 0 };
  const warnings: string[] = [];
  async function save(log: readonly LoggedStatus[]) {
    ledger.log = JSON.parse(JSON.stringify(mergeStatusLogs(ledger.log, log)));
    ledger.saves++;
  }
  function start(options: Partial<BoardOptions> = {}) {
    const link = () => `https://ci.example/runs/${Math.random()}`;
    const board = new StatusBoard({
      forge,
      name: 'default',
      store: { save },
      link,
      warn: (text) => warnings.push(text),
      now: Date.now,
      ...options,
    });
    t.teardown(() => board.close());
    board.restore(ledger.log);
    return board;
  }
  async function show(board: StatusBoard, ...given: Parameters<typeof view>) {
    board.update(view(...given));
    await board.flush(FOR_EVER);
    return board;
  }
  const states = (sha: string) => github.statuses(sha, 'drover/default').map(({ state }) => state);
  return { github, forge, ledger, warnings, save, start, show, states };
}

test('pending, then the verdict, and nothing more over idle passes and a restart', async (t) => {
  const { github, ledger, start, show, states } = await setUp(t);
  const board = await show(start(), A, [job('web', null)]);
  await show(board, A, [job('web', 'deployed')]);
  const { saves } = ledger;
  for (const process of [board, start()]) {
    for (let pass = 0; pass < 50; pass++) {
      process.restore(ledger.log);
      await show(process, A, [job('web', 'unchanged', { headline: 'deployed' })]);
    }
  }
  t.deepEqual(states(A), ['pending', 'success']);
  t.is(github.calls.length, 4);
  t.is(ledger.saves, saves);
});

test('the summary goes first, then failures, one at a time, and each status is saved before it is posted', async (t) => {
  const { github, forge, ledger, save, start, show } = await setUp(t);
  let posting = 0;
  const postStatus: typeof forge.postStatus = async (status) => {
    t.is(++posting, 1);
    t.true(ledger.log.some(({ context, state }) => context === status.context && state === status.state));
    await forge.postStatus(status);
    posting--;
  };
  const store = { save: (log: readonly LoggedStatus[]) => forge.check().then(() => save(log)) };
  const board = start({ forge: { ...forge, postStatus }, store });
  await show(board, B, [job('a', null)]);
  await show(board, A, [...times(19, (id) => job(id, null)), job('z', 'failed')]);
  t.like(github.statuses(A), [{ context: 'drover/default' }, { context: 'drover/default/eu/default/z' }]);
  t.true(ledger.saves < github.posted.length);
});

test("a killed run's pending statuses are closed by the next commit", async (t) => {
  const { github, start, show } = await setUp(t);
  (await show(start(), A, [job('web', null), job('db', 'deployed')])).close();
  await show(start(), B, [job('web', 'deployed')]);
  t.like(github.status(A), { state: 'error', description: 'superseded by bbbbbbb' });
  t.is(github.status(A, 'drover/default/eu/default/web')?.state, 'error');
  t.is(github.status(A, 'drover/default/eu/default/db')?.state, 'success');
});

test('"superseded" never replaces the verdict of another run', async (t) => {
  const { ledger, start, show, states } = await setUp(t);
  const late = await show(start(), A, [job('web', null)]);
  await show(start(), A, [job('web', 'deployed')]);
  await show(start(), B, [job('web', 'deployed')]);
  late.restore(ledger.log);
  await show(late, A, [job('web', 'superseded')]);
  await show(start(), A, [], { newest: false, problem: SUPERSEDED });
  t.deepEqual(states(A), ['pending', 'success']);
});

test("a run's own success does not outlast its job being superseded", async (t) => {
  const { start, show, states } = await setUp(t);
  await show(await show(start(), A, [job('web', 'deployed')]), A, [job('web', 'superseded')]);
  t.deepEqual(states(A), ['success', 'error']);
});

test('a slow run neither closes a newer commit nor reopens its own, and its verdict still counts', async (t) => {
  const { ledger, start, show, states } = await setUp(t);
  const slow = await show(start(), A, [job('web', null)]);
  await show(start(), B, [job('web', null)]);
  slow.restore(ledger.log);
  await show(slow, A, [job('web', null)]);
  await show(slow, A, [job('web', 'deployed')]);
  t.deepEqual([states(A), states(B)], [['pending', 'error', 'success'], ['pending']]);
});

test('a verdict that was closed over by mistake is put back', async (t) => {
  const { ledger, start, show, states } = await setUp(t);
  const older = await show(start(), A, [job('web', null)]);
  const newer = start();
  await show(older, A, [job('web', 'deployed')]);
  await eventually(() => ledger.log.every(({ at }) => at < Date.now()));
  await show(newer, B, [job('web', 'deployed')]);
  newer.restore(ledger.log);
  await newer.flush(FOR_EVER);
  t.deepEqual(states(A), ['pending', 'success', 'error', 'success']);
});

test("a pending status that was delivered for another run does not outlast that run's verdict", async (t) => {
  const { ledger, start, show, states } = await setUp(t);
  const owner = await show(start(), A, [job('web', null)]);
  const stale = ledger.log.map((status) => ({ ...status, delivered: false }));
  await show(owner, A, [job('web', 'deployed')]);
  const { log } = ledger;
  await eventually(() => log.every(({ at }) => at < Date.now()));
  ledger.log = stale;
  const other = start();
  await other.flush(FOR_EVER);
  other.restore(log);
  await other.flush(FOR_EVER);
  t.deepEqual(states(A), ['pending', 'success', 'pending', 'success']);
});

test('with the forge down, flush gives up with one warning, and the next run delivers only the verdict', async (t) => {
  const { github, warnings, start, show, states } = await setUp(t);
  github.fail();
  const board = await show(start(), A, [job('web', null)]);
  await show(board, A, [job('web', 'failed')]);
  t.is(board.undelivered, 2);
  t.deepEqual(warnings, ['Commit statuses are delayed: GitHub (acme/jobs) answered 503']);
  board.close();
  github.recover();
  await start().flush(FOR_EVER);
  t.deepEqual(states(A), ['failure']);
});

test('delivery resumes by itself, and not before the forge said it may', async (t) => {
  const { github, start } = await setUp(t);
  github.throttle(1);
  const board = start();
  board.update(view(A, [job('web', null)]));
  await eventually(() => github.calls.length);
  board.update(view(A, [job('web', 'deployed')]));
  await eventually(() => board.undelivered === 0);
  t.true(github.calls.length - github.posted.length <= 1);
  t.is(github.status(A)?.state, 'success');
});

test('flush does not sit out a long rate limit or a bad token', async (t) => {
  const { github, warnings, start, show } = await setUp(t);
  github.throttle(600);
  const board = start();
  board.update(view(A, []));
  await board.flush(500_000);
  board.close();
  github.recover();
  github.token = 'another';
  await show(start(), A, []);
  t.is(github.calls.length, 2);
  t.regex(warnings.join('\n'), /rate limit.*\n.*401/);
});

test('a status that always fails holds up no other', async (t) => {
  const { github, start } = await setUp(t);
  github.fail(() => (github.calls.at(-1)!.body.context === 'drover/default' ? { status: 500 } : undefined));
  start().update(view(A, [job('web', 'deployed')]));
  t.truthy(await eventually(() => github.status(A, 'drover/default/eu/default/web')));
});

test('the statuses of an unpushed commit are dropped with one warning, and posted by a run after the push', async (t) => {
  const { github, warnings, start, show, states } = await setUp(t);
  github.commits = new Set();
  const jobs = times(5, (id) => job(id, 'deployed'));
  const board = await show(await show(start(), A, jobs), A, jobs);
  t.is(board.undelivered, 0);
  t.is(github.calls.length, 3 + 5);
  t.is(warnings.length, 1);
  github.commits.add(A);
  await show(start(), A, jobs);
  t.deepEqual(states(A), ['success']);
});

test('a store that fails or hangs stops no verdict, but a pending status that nobody could close is not posted', async (t) => {
  const { github, warnings, start, show, states } = await setUp(t);
  const failing = start({ store: { save: () => Promise.reject(new Error('no leader')) } });
  await show(await show(failing, A, [job('web', null)]), A, [job('web', 'deployed')]);
  t.deepEqual(states(A), ['success']);
  t.is(warnings.length, 1);
  const jobs = [job('web', null), job('db', 'deployed')];
  start({ store: { save: () => new Promise(() => undefined) } }).update(view(B, jobs));
  await eventually(() => github.status(B, 'drover/default/eu/default/db'));
  t.is(github.statuses(B).length, 1);
});

test('a pending status that waited for the store goes out when the store is back', async (t) => {
  const { github, save, start, show, states } = await setUp(t);
  let down = true;
  const store = { save: (log: readonly LoggedStatus[]) => (down ? Promise.reject(new Error('down')) : save(log)) };
  await show(start({ store }), A, [job('web', null)]);
  t.deepEqual(states(A), []);
  down = false;
  t.is((await eventually(() => github.status(A))).state, 'pending');
});

test('a commit that turns pending after the newest one arrived is closed, once the ledger says which is newest', async (t) => {
  const { ledger, start, show, states } = await setUp(t);
  const operator = await show(start(), B, [job('web', 'deployed')]);
  (await show(start(), A, [job('web', null)])).close();
  operator.restore(ledger.log, B);
  await operator.flush(FOR_EVER);
  t.deepEqual(states(A), ['pending', 'error']);
});

for (const reply of ['arrives', 'is lost']) {
  test(`a pending status that lands after its closure is closed again, if its reply ${reply}`, async (t) => {
    const { forge, ledger, save, start, show, states } = await setUp(t);
    const postStatus: typeof forge.postStatus = async (status) => {
      if (status.state === 'pending') await show(start(), B, []);
      await forge.postStatus(status);
      if (status.state === 'pending' && reply === 'is lost') throw new Error('reset');
    };
    const store = { save: (log: readonly LoggedStatus[]) => save(log).then(() => slow.restore(ledger.log)) };
    const slow = start({ forge: { ...forge, postStatus }, store });
    slow.update(view(A, [job('web', null, { changed: false })]));
    await eventually(() => states(A).length === 3);
    t.deepEqual(states(A), ['error', 'pending', 'error']);
  });
}

async function repair(board: StatusBoard) {
  await board.repairer.checkAll();
  await board.flush(FOR_EVER);
}

test("a repair does not undo another run's newer verdict, and needs the ledger to tell", async (t) => {
  const { github, ledger, save, start, show, states } = await setUp(t);
  let down = false;
  const store = {
    save: (log: readonly LoggedStatus[]) =>
      down ? Promise.reject(new Error('down')) : save(log).then(() => stale.restore(ledger.log)),
  };
  const stale = start({ store });
  await show(stale, A, [job('web', 'deployed')]);
  await eventually(() => ledger.log.every(({ at }) => at < Date.now() - 5));
  await show(start(), A, [job('web', 'failed')]);
  for (down of [true, false]) await repair(stale);
  t.deepEqual(states(A), ['success', 'failure']);

  github.plant(A, 'drover/default', 'success');
  await repair(stale);
  t.like(github.status(A), { state: 'failure', description: 'web: failed' });
});

test('two installations with one name stop repairing each other, and the commit ends up red', async (t) => {
  const { github, warnings, start, show, states } = await setUp(t);
  const store = { save: async () => undefined };
  const red = await show(start({ store }), A, [job('db', 'failed')]);
  const green = await show(start({ store }), A, [job('web', 'deployed')]);
  for (let round = 0; round < 20; round++) for (const board of [red, green]) await repair(board);
  t.is(states(A).length, 9);
  t.is(github.status(A)?.state, 'failure');
  t.is(github.statuses(A, 'drover/default/eu/default/db').length, 1);
  t.regex(warnings.join('\n'), /^Something else keeps changing the status drover\/default of commit aaaaaaa.*$/);
});

test('a repaired success still does not outlast its job being superseded', async (t) => {
  const { github, start, show, states } = await setUp(t);
  const board = await show(start(), A, [job('web', 'deployed')]);
  github.plant(A, 'drover/default', 'pending');
  await repair(board);
  await show(board, A, [job('web', 'superseded')]);
  t.deepEqual(states(A), ['success', 'pending', 'success', 'error']);
});

test('statuses are not read back while the forge asks for quiet', async (t) => {
  const { github, start, show } = await setUp(t);
  const board = await show(await show(start(), A, []), B, []);
  const before = github.calls.length;
  github.throttle(600);
  for (let round = 0; round < 3; round++) await repair(board);
  t.is(github.calls.length, before + 1);
});

test('the last of a burst of large views is the one that counts', async (t) => {
  const { github, start } = await setUp(t);
  const board = start();
  const jobs = times(10_000, (id) => job(id, null));
  for (const [index, { entry }] of jobs.entries()) {
    jobs[index] = job(entry.id!, index === 9999 ? 'failed' : 'deployed');
    board.update(view(A, jobs));
  }
  await eventually(() => github.status(A, 'drover/default/eu/default/09999'));
  t.like(github.status(A), { state: 'failure', description: '09999: failed' });
});

test('a forge that never answers keeps no process alive after close', async (t) => {
  const { github } = await setUp(t);
  github.fail('hang');
  const script = `
    import { StatusBoard } from './src/report/statuses/board.ts';
    import { A, forgeOf, job, view } from './test/forges/helpers.ts';
    const store = { save: () => Promise.reject(new Error('down')) };
    const board = new StatusBoard({ forge: await forgeOf(process.env), name: 'x', store, link: () => null, warn() {}, now: Date.now });
    board.update(view(A, [job('web', null)]));
    await board.flush(200);
    board.close();
    await new Promise(setImmediate);
    console.log(board.undelivered, process.getActiveResourcesInfo().includes('Timeout'));`;
  const args = ['--import=tsx', '--input-type=module', '--eval', script];
  const { stdout } = await promisify(execFile)(process.execPath, args, { cwd: ROOT, env: github.env });
  t.is(stdout.trim(), '2 false');
});
