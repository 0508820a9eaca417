import test from 'ava';
import type { Evidence, Status, Version } from './evidence.ts';
import { judgeRest, judgeSafety } from './judge.ts';
import type { NomadEvent } from './recorder.ts';
import { versionsIn } from './witness.ts';

const version = (job: string, revision: string, at: number, rest: Partial<Version> = {}): Version => ({
  job,
  revision,
  made: 'register',
  at,
  healthyAt: rest.made ? undefined : at + 1,
  ...rest,
});

const status = (sha: string, state: string, at: number, job: string | null = null): Status => ({
  sha,
  job,
  state,
  description: '',
  at,
});

/** A first deployment; a bad change that Nomad rolls back; then its revert, a migration, its dependant and a prune. */
function sound(): Evidence {
  const versions = [
    version('unmanaged', '1', 1),
    version('foreign', '1', 1),
    version('reverting', '1', 11),
    version('guest', '1', 11),
    version('migrate', '1', 11),
    version('api', '1', 13),
    version('reverting', '2-bad', 21, { healthyAt: undefined }),
    version('reverting', '1', 23, { made: 'revert', healthyAt: 24 }),
    version('migrate', '3', 31),
    version('api', '3', 33),
    version('guest', '1', 35, { made: 'stop' }),
  ];
  return {
    commits: [
      { sha: 'a', at: 10, jobs: { reverting: '1', migrate: '1', api: '1', guest: '1' } },
      { sha: 'b', at: 20, jobs: { reverting: '2-bad', migrate: '1', api: '1', guest: '1' } },
      { sha: 'c', at: 30, jobs: { reverting: '1', migrate: '3', api: '3' } },
    ],
    versions,
    starts: versions.filter(({ job }) => job !== 'guest'),
    statuses: [
      status('a', 'pending', 11),
      status('a', 'success', 15),
      status('b', 'failure', 25),
      status('c', 'success', 34, 'api'),
      status('c', 'success', 36),
    ],
    running: { unmanaged: ['1'], foreign: ['1'], reverting: ['1'], api: ['3'] },
    gaps: [],
  };
}

const broken = (evidence: Evidence) => [
  ...new Set([...judgeSafety(evidence), ...judgeRest(evidence)].map(({ invariant }) => invariant)),
];

test('a sound history breaks no invariant', (t) => {
  t.deepEqual(broken(sound()), []);
});

const FALSE = 'no false success';
const TWICE = 'no second rollout';
const STOP = 'no wrong stop';

const SPOILT: [string, (e: Evidence) => unknown, string[]][] = [
  ['green for a commit that was rolled back', (e) => (e.statuses[2].state = 'success'), [FALSE]],
  ['green for the job that was rolled back', (e) => e.statuses.push(status('b', 'success', 40, 'reverting')), [FALSE]],
  ['green before the job was healthy', (e) => (e.statuses[1].at = 13), [FALSE]],
  ['green on the strength of health from before a revert', (e) => (e.versions[7].healthyAt = 50), [FALSE]],
  ['green for a prune that was not made', (e) => e.versions.pop(), [FALSE, 'convergence']],
  ['a change registered twice', (e) => e.versions.push(version('api', '3', 40)), [TWICE]],
  ['a bad change registered again', (e) => e.versions.splice(7, 0, { ...e.versions[6], at: 22 }), [TWICE]],
  ['an older commit over a newer one', (e) => e.versions.push(version('api', '1', 40)), [TWICE, 'convergence']],
  ['a migration that ran twice', (e) => e.starts.push({ job: 'migrate', revision: '3', at: 40 }), [TWICE]],
  ['a service that started twice', (e) => e.starts.push({ job: 'api', revision: '3', at: 40 }), ['no wrong restart']],
  ['a stop of a job in Git', (e) => e.versions.push(version('api', '3', 40, { made: 'stop' })), [STOP, 'convergence']],
  ['a prune before Git asked', (e) => (e.versions[10].at = 29), [STOP]],
  ['a purge in place of a stop', (e) => (e.versions[10].made = 'purge'), [STOP]],
  ["a change to another owner's job", (e) => e.versions.push(version('foreign', '2', 40)), [STOP]],
  ['an unmanaged job that no longer runs', (e) => (e.running.unmanaged = []), [STOP]],
  ['a dependant before its migration', (e) => (e.versions[9].at = 31), ['dependencies first']],
  ['an old commit left pending', (e) => e.statuses.push(status('b', 'pending', 40, 'api')), ['nothing left pending']],
  ['a last commit without a summary', (e) => e.statuses.pop(), ['convergence']],
  ['a last commit that is red', (e) => e.statuses.push(status('c', 'error', 40)), ['convergence']],
  ['an old allocation that still runs', (e) => e.running.api.push('1'), ['convergence']],
  ['missed events', (e) => e.gaps.push(7), ['a whole record']],
];

for (const [title, spoil, invariants] of SPOILT) {
  test(`the judge finds ${title}`, (t) => {
    const evidence = sound();
    spoil(evidence);
    t.deepEqual(broken(evidence), invariants);
  });
}

test("events give each version once, and tell Nomad's own doings from a register or a stop", (t) => {
  const job = (Type: string, Version: number, VERSION: string, rest = {}, Deleted = false) => {
    const Job = {
      ID: 'web',
      Type: 'service',
      CreateIndex: 5,
      Version,
      TaskGroups: [{ Tasks: [{ Env: { VERSION } }] }],
    };
    return { Type, Payload: { Job: { ...Job, ...rest }, Deleted } };
  };
  const deployment = (JobVersion: number, Status: string, ModifyTime = 0) => ({
    Payload: { Deployment: { ID: JobVersion, JobID: 'web', JobCreateIndex: 5, JobVersion, Status, ModifyTime } },
  });
  const events = [
    job('JobRegistered', 0, '1'),
    job('PlanResult', 0, '1'),
    deployment(0, 'running', 7e6),
    deployment(0, 'successful'),
    job('JobRegistered', 1, '2-bad'),
    deployment(1, 'failed'),
    job('DeploymentStatusUpdate', 2, '1'),
    job('JobDeregistered', 3, '1', { Stop: true }),
    job('JobBatchDeregistered', 3, '1', { Stop: true }, true),
  ];
  t.deepEqual(
    versionsIn(events as NomadEvent[], []).map(({ revision, made, healthyAt }) => [revision, made, healthyAt]),
    [
      ['1', 'register', 7],
      ['2-bad', 'register', undefined],
      ['1', 'revert', undefined],
      ['1', 'stop', undefined],
    ],
  );
});
