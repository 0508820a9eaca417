import test from 'ava';
import { essenceOf, withLiveCounts } from '../../src/decide/counts.ts';
import { advanceRollout, isSameRollout, openRollout, refreshed } from '../../src/decide/records.ts';
import { notedEarlierVersions } from '../../src/decide/rollback.ts';
import { desired, group, NOW, OWNER, PIN, record, SOURCE, version } from './samples.ts';

const open = (git, known, cause, owner = OWNER) =>
  openRollout(
    { desired: git, record: known },
    { cause, kind: 'service', baseIndex: 200, pin: null },
    { owner, commit: 'c2', now: NOW },
  );
const events = ({ history }) => history.map(({ event }) => event);

test('a record keeps the commit that brought its spec, and says how each rollout began', (t) => {
  for (const [spec, known, cause, commit, history] of [
    ['A', null, 'git', 'c2', ['submit']],
    ['B', record(), 'git', 'c2', ['submit']],
    ['A', record(), 'heal', 'c1', ['heal']],
    ['A', record(), 'found', 'c1', []],
    ['A', record('failed', { retry: 'restart' }), 'retry', 'c1', ['submit']],
    ['B', record(null), 'git', 'c2', ['superseded', 'submit']],
    ['A', record(null, { rollout: { pin: null } }), 'git', 'c1', []],
  ]) {
    const opened = open(desired(spec), known, cause);
    t.deepEqual([opened.commit, events(opened), opened.retry], [commit, history, null]);
  }
});

test('a number in the history names a version that Nomad has only if the job was not purged since', (t) => {
  const kept = [0, 1, 2].map((number) => ({ ...PIN, version: number, fingerprint: `f${number}` }));
  const noted = (versions: number[]) => {
    const history = versions.map((number, at) => ({ event: 'deployed', version: number, commit: `old${at}` }));
    const known = record('deployed', { history, rollout: { pin: kept[2] } });
    return notedEarlierVersions(known, kept).map(({ commit, fingerprint }) => `${commit} ${fingerprint}`);
  };
  t.deepEqual(noted([0, 1, 2]), ['old0 f0', 'old1 f1']);
  t.deepEqual(noted([1, 5, 0, 2]), ['old0 null', 'old1 null', 'old2 f0']);
});

test('a change from Git soaks in every stage but the last, and a new version is no way round a soak', (t) => {
  const owed = (outcome) => record(outcome, { rollout: { soaks: true } });
  for (const [stages, known, cause, soaks] of [
    [[['eu'], ['us']], null, 'git', true],
    [[['global'], ['us']], null, 'git', true],
    [[['us'], ['eu']], null, 'git', false],
    [[['eu'], ['us']], owed('failed'), 'retry', true],
    [[['eu'], ['us']], owed('superseded'), 'found', true],
    [[['eu'], ['us']], owed('deployed'), 'heal', false],
  ]) {
    t.is(
      open(desired('A', { stages, soak: 1000 }), known, cause).rollout.soaks,
      soaks,
      JSON.stringify([stages, cause]),
    );
  }
});

test('a verdict is corrected until it is final, and enters the history once', (t) => {
  const verdicts = [
    ['timed-out', false],
    ['timed-out', false],
    ['deployed', true],
    ['failed', true],
  ];
  const last = verdicts.reduce(
    (known, [outcome, final]) => advanceRollout(known, record(outcome, { final }).rollout, NOW),
    record(null),
  );
  t.deepEqual([last.rollout.verdict.outcome, events(last)], ['deployed', ['timed-out', 'deployed']]);
});

test('the follower of a replaced rollout is not taken for that of the new one', (t) => {
  t.true(isSameRollout(record(), record(null, { rollout: { pin: null } })));
  t.false(isSameRollout(record(), record(null, { rollout: { baseIndex: 200 } })));
  t.false(isSameRollout(record(), record(null, { rollout: { pin: { ...PIN, jobModifyIndex: 300 } } })));
  t.false(isSameRollout(record(), open(desired('B'), record(), 'git')));
});

test('protect takes hold before the spec that comes with it, and a shallow clone erases no root commit', (t) => {
  const ahead = { desired: desired('B', { protect: true }), inspection: null } as never;
  t.deepEqual(refreshed(record(), ahead, OWNER), record('deployed', { protect: true }));
  const shallow = { ...OWNER, source: { ...SOURCE, root: null as never } };
  t.deepEqual(open(desired('B'), record(), 'git', shallow).source, SOURCE);
});

test("a kept group has its live count, within Git's bounds", (t) => {
  const Scaling = { Min: 2, Max: 5 };
  const job = (more) => version(1, { TaskGroups: [group(more)] });
  for (const [git, live, keep, count] of [
    [{}, 3, null, 1],
    [{}, 3, ['app'], 3],
    [{}, 0, ['*'], 0],
    [{ Scaling }, 3, null, 3],
    [{ Scaling }, 9, null, 5],
    [{ Scaling }, 0, null, 2],
    [{ Scaling }, 3, [], 1],
    [{ Name: 'new' }, 3, ['*'], 1],
  ]) {
    const merged = withLiveCounts(job(git), job({ Count: live }), keep as never);
    t.is(merged.TaskGroups![0].Count, count as number, JSON.stringify([git, live, keep]));
  }
  t.like(withLiveCounts(job({ Scaling: { Max: 5 } }), job({ Count: 4 }), null).TaskGroups![0], { Scaling: { Min: 1 } });
});

test('scaling a kept group leaves the job the same job', (t) => {
  const scaled = version(2, { TaskGroups: [group({ Count: 4 })] });
  t.deepEqual(essenceOf(scaled, ['app']), essenceOf(version(1), ['app']));
  t.notDeepEqual(essenceOf(scaled, null), essenceOf(version(1), null));
});
