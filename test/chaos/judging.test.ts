import test from 'ava';
import { ENCODINGS } from '../leaks/encodings.ts';
import { PASSWORD } from './cast.ts';
import type { Button, Evidence, Version } from './evidence.ts';
import { judgeRest, judgeRetries, judgeSafety } from './judge.ts';
import { at, C, commit, SECRET, sound, status, version } from './samples.ts';

const broken = (evidence: Evidence) => [
  ...new Set([...judgeSafety(evidence), ...judgeRest(evidence)].map(({ invariant }) => invariant)),
];

const [FALSE, TWICE, STOP] = ['no false success', 'no second rollout', 'no wrong stop'];
const [ROLLBACK, RESTART, UNCONVERGED] = ['no wrong rollback', 'no wrong restart', 'convergence'];

type Spoil = (e: Evidence) => unknown;

const all =
  (...steps: Spoil[]): Spoil =>
  (e) =>
    steps.forEach((step) => step(e));
const adding =
  (...args: Parameters<typeof version>): Spoil =>
  (e) =>
    e.versions.push(version(...args));
/** Changes the job's newest version. */
const altering =
  (id: string, changes: Partial<Version>): Spoil =>
  (e) =>
    Object.assign(
      e.versions.findLast(({ subject }) => subject === at(id))!,
      changes,
    );
const green =
  (sha: string, time: number, id?: string): Spoil =>
  (e) =>
    e.statuses.push(status(sha, 'success', time, id));
const pressing =
  (button: Button, id: string, time: number): Spoil =>
  (e) =>
    e.presses.push({ button, subject: at(id), at: time, until: time + 1 });
const starting =
  (id: string, revision: string, time = 40): Spoil =>
  (e) =>
    e.starts.push({ subject: at(id), revision, at: time });
const cutting =
  (id: string, time: number): Spoil =>
  (e) =>
    e.allocations.push({ subject: at(id), at: 1, cutAt: time, endedAt: time });
const syncing =
  (sha: string, { blind = false, code = null as number | null }): Spoil =>
  (e) =>
    e.syncs.push({ sha, at: 39, until: 41, code, blind });
const pushing =
  (...args: Parameters<typeof commit>): Spoil =>
  (e) =>
    e.commits.push(commit(...args));

const edited = adding('local-1', 'hand-1', 40, { made: 'hand' });
const backAndForth = (time: number) => all(adding('local-1', '1', time), adding('local-1', '3', time + 2));
const rolledBack = adding('local-1', '1', 42, { made: 'restore' });
/** Commit d changes a job, and a force-push takes the branch back to c. */
const reset = all(
  pushing('d', 'c', 40, { ...C, 'local-1': '4' }),
  adding('local-1', '4', 41),
  pushing('c', 'b', 45, C),
  adding('local-1', '3', 46),
);
const droppedComesBack = (time: number) => all(adding('local-1', '4', time), adding('local-1', '3', time + 1));
/** Commit d adds a job, and is replaced by e, whose history never had it. */
const stranded = all(
  pushing('d', 'c', 40, { ...C, 'guest-4': '4' }),
  adding('guest-4', '4', 41),
  pushing('e', 'c', 45, C),
  adding('guest-4', undefined, 50),
  green('e', 55),
);
/** A sound version of a verified job is rolled back, and Git then goes back too. */
const undone = all(
  pushing('d', 'c', 40, { ...C, measured: '4' }),
  adding('measured', '4', 41),
  adding('measured', '1', 45, { made: 'restore' }),
  pushing('e', 'd', 50, C),
  green('e', 55),
);
const retried = (time: number) => adding('local-1', '3', time);

const SPOILT: [string, Spoil, string[]][] = [
  ['green for a commit that was rolled back', (e) => (e.statuses[2].state = 'success'), [FALSE]],
  ['green for the job that was rolled back', green('b', 40, 'reverting'), [FALSE]],
  ['green for a Variable that was rolled back', green('b', 40, PASSWORD), [FALSE]],
  ['green before the job was healthy', (e) => (e.statuses[1].at = 13), [FALSE]],
  ['green on the strength of health from before a revert', altering('reverting', { healthyAt: 50 }), [FALSE]],
  ['green for a prune that was not made', (e) => e.versions.pop(), [FALSE, UNCONVERGED]],
  ['green before the prune was made', altering('guest-1', { since: 38, at: 38 }), [FALSE]],
  ['green for a commit with a typo', (e) => (e.commits[2].slip = 'a typo'), [FALSE]],
  ['green before the smoke test had passed', (e) => (e.smokes[0].passedAt = 20), [FALSE]],
  [
    'green for a version that is healthy and fails its checks',
    all((e) => (e.versions.find((one) => one.revision === '2-sick')!.healthyAt = 22), green('b', 22, 'measured')),
    [FALSE],
  ],
  [
    'green for a service that had gone down',
    (e) => (e.allocations.find(({ subject }) => subject === at('reader'))!.endedAt = 29),
    [FALSE],
  ],
  ['green while a change by hand stood', all(edited, pushing('d', 'c', 42, C), green('d', 43), retried(45)), [FALSE]],
  ['exit code 0 for a commit that was rolled back', syncing('b', { code: 0 }), [FALSE]],
  [
    'promoted canaries that fail their checks',
    (e) => (e.versions.find(({ revision }) => revision === '2-sick')!.promoted = true),
    [FALSE],
  ],
  ['a change registered twice', adding('api', '3', 40), [TWICE]],
  ['an older commit over a newer one', adding('api', '1', 40), [TWICE, UNCONVERGED]],
  ['an older commit from a sync that could ask the origin', all(syncing('a', {}), backAndForth(40)), [TWICE]],
  [
    'an older commit long after a sync that could not',
    all(syncing('a', { blind: true }), backAndForth(20_000)),
    [TWICE],
  ],
  [
    'a dropped commit that comes back after a later one was synced',
    all(
      reset,
      pushing('e', 'c', 50, C),
      (e) => e.statuses.push(status('e', 'pending', 51)),
      green('e', 52),
      droppedComesBack(20_000),
    ),
    [TWICE],
  ],
  ['two heals of one change by hand', all(edited, retried(42), retried(44)), [TWICE]],
  ['a heal to an older revision', all(edited, backAndForth(42)), [TWICE]],
  [
    'two rollouts for one double press of "retry"',
    all(pressing('retry', 'local-1', 40), pressing('retry', 'local-1', 41), retried(43), retried(45)),
    [TWICE],
  ],
  ['a migration that ran twice', starting('migrate', '3'), [TWICE]],
  ['a smoke test that ran twice', (e) => e.smokes.push({ number: 0, at: 40 }), [TWICE]],
  ['a service that started twice', starting('api', '3'), [RESTART]],
  [
    'two restarts for one lost allocation',
    all(cutting('api', 39), starting('api', '3'), starting('api', '3')),
    [RESTART],
  ],
  ['more restarts of a reader than new values', all(...[1, 2, 3].map(() => starting('reader', '1'))), [RESTART]],
  ['a rollback that nobody asked for', rolledBack, [ROLLBACK, UNCONVERGED]],
  ['a rollback of a version that passes its checks', undone, [ROLLBACK]],
  [
    'two rollbacks for one double press',
    all(pressing('rollback', 'local-1', 40), pressing('rollback', 'local-1', 41), rolledBack, rolledBack),
    [ROLLBACK, UNCONVERGED],
  ],
  [
    'a rollback to a version that was never good',
    all(pressing('rollback', 'local-1', 40), adding('local-1', '2', 42, { made: 'restore' })),
    [ROLLBACK, UNCONVERGED],
  ],
  ['a rollback that a second press aborted', altering('reverting', { aborted: true }), [STOP]],
  ['a stop of a job in Git', adding('api', undefined, 40), [STOP, UNCONVERGED]],
  ['the deletion of a resource in Git', adding(PASSWORD, undefined, 40), [STOP, UNCONVERGED]],
  ['a prune before Git asked', altering('guest-1', { since: 29, at: 29 }), [STOP]],
  ['a prune of a job that only a dropped commit had', stranded, [STOP]],
  ['a purge in place of a stop', altering('guest-1', { made: 'purge' }), [STOP]],
  ["a change to another owner's job", adding('foreign', '2', 40), [STOP]],
  ['an unmanaged job that no longer runs', (e) => (e.running[at('unmanaged')] = []), [STOP]],
  ['the deletion of an unmanaged policy', adding('acl-policy/team-unmanaged', undefined, 40), [STOP]],
  ['a dependant before its migration', altering('api', { at: 31 }), ['dependencies first']],
  ['a second stage before the first', altering('us/default/staged', { at: 11 }), ['dependencies first']],
  ['an old commit left pending', (e) => e.statuses.push(status('b', 'pending', 40, 'api')), ['nothing left pending']],
  ['a last commit without a summary', (e) => e.statuses.pop(), [UNCONVERGED]],
  ['a last commit that is red', (e) => e.statuses.push(status('c', 'error', 40)), [UNCONVERGED]],
  ['an old allocation that still runs', (e) => e.running[at('api')].push('1'), [UNCONVERGED]],
  ['a change by hand that is never healed', edited, [UNCONVERGED]],
  ['missed events', (e) => e.gaps.push('in eu'), ['a whole record']],
  ['an operator that ended by itself', (e) => e.crashes.push({ where: 'a', text: 'TypeError' }), ['no crash']],
];

const ALLOWED: [string, Spoil][] = [
  ['a sound history', () => undefined],
  ['a heal', all(edited, retried(42))],
  ['a heal of a job that was stopped by hand', all(adding('local-1', undefined, 40, { made: 'hand' }), retried(42))],
  [
    'a rollback and a retry that people asked for',
    all(pressing('rollback', 'local-1', 40), rolledBack, pressing('retry', 'local-1', 44), retried(46)),
  ],
  ['the rollback of a version that lost an allocation while it was verified', all(undone, cutting('measured', 43))],
  ['a restart in place of a lost allocation', all(cutting('api', 39), starting('api', '3'))],
  ['a restart of a reader for each new value', all(starting('reader', '1'), starting('reader', '1'))],
  ['an older commit from a sync that could not ask the origin', all(syncing('a', { blind: true }), backAndForth(40))],
  ['a force-push back', reset],
  ['a dropped commit that comes back before a later one is synced', all(reset, droppedComesBack(50))],
  ['a prune that a person confirmed', all(stranded, pressing('prune', 'guest-4', 48))],
];

function brokenBy(spoil: Spoil): string[] {
  const evidence = sound();
  spoil(evidence);
  return broken(evidence);
}

for (const [title, spoil, invariants] of SPOILT) {
  test(`the judge finds ${title}`, (t) => void t.deepEqual(brokenBy(spoil), invariants));
}

for (const [title, change] of ALLOWED) {
  test(`the judge allows ${title}`, (t) => void t.deepEqual(brokenBy(change), []));
}

const stopped = adding('local-1', undefined, 41, { made: 'hand' });
const collected =
  (forgottenAt?: number): Spoil =>
  (e) => {
    e.collections.push({ subject: at('local-1'), at: 42, forgottenAt });
    e.statuses.push({ ...status('c', 'failure', 50, 'local-1'), description: 'Nomad no longer shows whether' });
  };

for (const [title, change, isRight] of [
  ['that was edited before it was stopped', all(edited, stopped, collected()), true],
  ['whose events were gone', all(stopped, collected(45)), true],
  ['whose events were still there', all(stopped, collected(55)), false],
  ['that has been healed', all(stopped, collected(45), adding('local-1', '3', 52)), false],
  ['that has had its retry', all(stopped, collected(45), pressing('retry', 'local-1', 52)), false],
] as const) {
  test(`a collected job ${title} ${isRight ? 'gets a' : 'gets no'} retry`, (t) => {
    const evidence = sound();
    change(evidence);
    t.deepEqual(judgeRetries(evidence), isRight ? [at('local-1')] : []);
  });
}

for (const [name, encode] of Object.entries(ENCODINGS)) {
  test(`the judge finds a secret, or half of it, wherever it stands in a text that is spelt as ${name}`, (t) => {
    for (const text of [SECRET, `a${SECRET}`, `ab${SECRET}c`, `"${SECRET.slice(-17)}"`]) {
      const published: Spoil = (e) => e.outputs.push({ where: 'the ledger', text: `it said ${encode(text)}.` });
      t.deepEqual(brokenBy(published), ['no leak'], text);
    }
  });
}
