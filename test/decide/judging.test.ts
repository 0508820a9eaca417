import test from 'ava';
import fc from 'fast-check';
import { judge } from '../../src/decide/judge.ts';
import { nextStep } from '../../src/decide/step.ts';
import { kindOf } from '../../src/model/job.ts';
import { isGood } from '../../src/model/outcome.ts';
import { DEFAULT_JOB_SETTINGS } from '../../src/model/project.ts';
import * as s from './samples.ts';

const { allocation, canary, canaryGroup, crashed, deployment, evaluation, finished, group, version } = s;

/** The outcome of version 1, with "?" while it is not final, or else its phase. */
function say(given: object, kind?): string {
  const evidence = s.evidence(given);
  const judgement = judge(s.PIN, kind ?? kindOf(evidence.versions[0]), evidence);
  if ('verdict' in judgement) return `${judgement.verdict.outcome}${judgement.verdict.final ? '' : '?'}`;
  return judgement.failure ? `rolling back: ${judgement.phase}` : judgement.phase;
}

const typed = (Type: string, more = {}) => ({ versions: [version(1, { Type, ...more })] });
const [batch, system] = [typed('batch'), typed('system')];
const reverted = { versions: [version(2, { SubmitTime: 1000 }), version(1), version(0)], allocations: [crashed(1)] };
const failedBack = deployment(1, 'failed', { revertsTo: 0 });
const rolling = (TaskGroups: object) => [deployment(1, 'running', { TaskGroups })];
const two = [group(), group({ Name: 'side' })];
const side = { ID: 'side', Name: 'web.side[0]', TaskGroup: 'side' };
const successful = { deployments: [deployment(1, 'successful')] };
const overran = finished(1, { ClientDescription: 'allocation exceeded max_run_duration' }, [s.event('Killing')]);
const scheduled = { evaluations: [evaluation('complete', 201)] };

const CASES: Record<string, [object, string]> = {
  'a successful deployment': [successful, 'deployed'],
  'a success whose first allocation failed': [{ ...successful, allocations: [crashed(1)] }, 'deployed'],
  'no deployment yet': [{ evaluations: [evaluation('pending', 200)] }, 'scheduling'],
  "the previous version's success": [
    {
      deployments: [deployment(0, 'successful')],
      allocations: [allocation(0)],
      evaluations: [evaluation('pending', 200)],
    },
    'scheduling',
  ],
  "the previous version's success, with Nomad doing nothing more": [
    { deployments: [deployment(0, 'successful')], allocations: [allocation(0)] },
    'unknown?',
  ],
  'a success from before a purge': [
    { deployments: [deployment(1, 'successful', { JobCreateIndex: 3 })], evaluations: [evaluation('pending', 200)] },
    'scheduling',
  ],
  'an unhealthy allocation before the deadline': [
    { deployments: [deployment(1, 'running')], allocations: [crashed(1)] },
    'rolling out',
  ],
  'a paused deployment': [{ deployments: [deployment(1, 'paused')] }, 'paused'],
  'a failed deployment, though it is marked stable and runs': [
    { ...typed('service', { Stable: true }), deployments: [deployment(1, 'failed')], allocations: [allocation(1)] },
    'failed',
  ],

  'a rollback that succeeds': [{ ...reverted, deployments: [deployment(2, 'successful'), failedBack] }, 'rolled-back'],
  'a rollback under way': [
    { ...reverted, deployments: [deployment(2, 'running'), failedBack] },
    'rolling back: rolling out',
  ],
  'a rollback whose version is not visible yet': [{ deployments: [failedBack] }, 'rolling back: scheduling'],
  'a rollback that fails': [{ ...reverted, deployments: [deployment(2, 'failed'), failedBack] }, 'rollback-failed'],
  'a version by hand where the rollback should be': [
    { versions: [version(2), version(1), version(0)], deployments: [deployment(2, 'successful'), failedBack] },
    'failed',
  ],
  'a rollback whose failed deployment was collected': [
    { ...reverted, allocations: [], deployments: [deployment(2, 'successful')] },
    'rolled-back',
  ],
  "a system job's rollback, which gets no deployment": [
    {
      versions: reverted.versions.map((one) => ({ ...one, Type: 'system' })),
      deployments: [failedBack],
      allocations: [crashed(1), allocation(2)],
    },
    'rolled-back',
  ],

  'no capacity': [{ deployments: [deployment(1, 'running')], evaluations: s.BLOCKED }, 'waiting for capacity'],
  'capacity that came, while the first evaluation keeps its failures': [
    { deployments: [deployment(1, 'running')], evaluations: [s.BLOCKED[0], evaluation('complete', 250)] },
    'rolling out',
  ],
  'a healthy canary': [
    { deployments: rolling({ app: canaryGroup() }), allocations: [canary(1)] },
    'awaiting promotion',
  ],
  'a canary that is not healthy yet': [
    { deployments: rolling({ app: canaryGroup({ HealthyAllocs: 0 }) }), allocations: [allocation(1)] },
    'canaries',
  ],
  'a canary that crashed, and still counts as healthy': [
    { deployments: rolling({ app: canaryGroup() }), allocations: [canary(1, { ClientStatus: 'failed' })] },
    'canaries',
  ],
  'a canary that Nomad will promote': [
    { deployments: rolling({ app: canaryGroup({ AutoPromote: true }) }), allocations: [canary(1)] },
    'canaries',
  ],
  'an automatic canary beside a manual one that was promoted': [
    {
      deployments: rolling({ app: canaryGroup({ AutoPromote: true }), side: canaryGroup({ Promoted: true }) }),
      allocations: [canary(1)],
    },
    'awaiting promotion',
  ],

  'a newer version': [{ versions: [version(2), version(1)], deployments: [deployment(1, 'cancelled')] }, 'superseded'],
  'a version in between that got no deployment': [
    { versions: [version(2), version(1)], deployments: [deployment(2, 'successful')], allocations: [allocation(2)] },
    'superseded',
  ],
  'a stop': [{ versions: [version(2, { Stop: true }), version(1)], allocations: [allocation(1)] }, 'superseded'],
  'a version that Nomad no longer keeps': [{ versions: [version(9)] }, 'superseded'],
  'a job purged and made again': [{ ...typed('service', { CreateIndex: 50 }), ...successful }, 'superseded'],

  'count 0': [typed('service', { TaskGroups: [group({ Count: 0 })] }), 'deployed'],
  'count 0, with the old allocation still up': [
    {
      ...typed('service', { TaskGroups: [group({ Count: 0 })] }),
      allocations: [allocation(0)],
      evaluations: [evaluation('pending', 200)],
    },
    'scheduling',
  ],
  'a periodic job': [typed('batch', { Periodic: {} }), 'deployed'],
  'a parameterized job': [typed('batch', { ParameterizedJob: {} }), 'deployed'],
  'a crashed group that the successful deployment leaves out': [
    { ...typed('service', { TaskGroups: two }), ...successful, allocations: [allocation(1), crashed(1, side)] },
    'failed',
  ],
  'no deployment, and running for min_healthy_time': [{ allocations: [allocation(1)] }, 'deployed'],
  'an update in place whose deployment is not visible yet': [
    { allocations: [allocation(1)], evaluations: [evaluation('pending', 200)] },
    'rolling out',
  ],
  'no deployment, and only just started': [
    { allocations: [allocation(1, { TaskStates: s.task({ StartedAt: s.iso(s.SECOND) }) })] },
    'rolling out',
  ],
  'no deployment, and a crash that will be rescheduled': [
    { allocations: [crashed(1, { FollowupEvalID: 'e' })] },
    'failed?',
  ],
  'a canary whose deployment was collected': [{ allocations: [canary(1)] }, 'rolling out'],
  'a service with no evidence left': [{}, 'unknown?'],

  'a system job that runs': [{ ...system, allocations: [allocation(1)] }, 'deployed'],
  'a system job that crashes on one node': [
    { ...system, allocations: [allocation(1), crashed(1, { ID: 'b', NodeID: 'n2' })] },
    'failed',
  ],
  'a "successful" system job that no node takes': [
    { ...system, ...successful, evaluations: [evaluation('complete', 201, s.FILTERED)] },
    'unplaceable?',
  ],
  'a "successful" system job with no room': [
    { ...system, ...successful, evaluations: s.BLOCKED },
    'waiting for capacity',
  ],
  'a system job that skips one node': [
    { ...system, allocations: [allocation(1)], evaluations: [evaluation('complete', 201, s.FILTERED)] },
    'deployed',
  ],
  'a fixed system job, whose only deployment is the failed one': [
    { ...system, deployments: [deployment(0, 'failed')], allocations: [crashed(0), allocation(1)] },
    'deployed',
  ],

  'a batch job that runs': [{ ...batch, allocations: [allocation(1)] }, 'running'],
  'a batch job that exits 0': [{ ...batch, allocations: [finished(1)] }, 'completed'],
  'a batch job that exits 1': [{ ...batch, allocations: [crashed(1)] }, 'failed'],
  'a batch job that awaits its reschedule': [
    { ...batch, allocations: [crashed(1, { FollowupEvalID: 'e' })], evaluations: [evaluation('pending', 210)] },
    'running',
  ],
  'a batch job that succeeds on its reschedule': [
    { ...batch, allocations: [crashed(1, { NextAllocation: 'b' }), finished(1, { ID: 'b', CreateIndex: 220 })] },
    'completed',
  ],
  'a batch job that is "complete" because it was killed': [
    { ...batch, allocations: [finished(1, {}, [s.event('Killing')])] },
    'unknown',
  ],
  "a batch job with only the previous version's run": [
    { ...batch, allocations: [finished(0)], evaluations: [evaluation('pending', 200)] },
    'scheduling',
  ],
  'a batch job of which one half is done': [
    { ...typed('batch', { TaskGroups: two }), allocations: [finished(1), allocation(1, side)] },
    'running',
  ],
  'a batch job that exceeds max_run_duration': [{ ...batch, allocations: [overran] }, 'failed'],
  'a sysbatch job that exceeds max_run_duration': [
    { ...typed('sysbatch'), ...scheduled, allocations: [overran] },
    'failed',
  ],
  'a sysbatch job that was killed half-way': [
    { ...typed('sysbatch'), ...scheduled, allocations: [finished(1, {}, [s.event('Killing')])] },
    'unknown',
  ],
  "a sysbatch job with only the previous version's run": [
    { versions: [1, 0].map((v) => version(v, { Type: 'sysbatch' })), ...scheduled, allocations: [finished(0)] },
    'unplaceable?',
  ],
  'a sysbatch job that fails on one node': [
    { ...typed('sysbatch'), allocations: [finished(1), crashed(1, { ID: 'b', NodeID: 'n2' })] },
    'failed',
  ],
};

for (const [name, [given, expected]] of Object.entries(CASES)) {
  test(`${name}: ${expected}`, (t) => t.is(say(given), expected));
}

test('a job that is gone was superseded, unless it may have run and been collected', (t) => {
  t.deepEqual([say({ versions: [] }, 'service'), say({ versions: [] }, 'batch')], ['superseded', 'unknown']);
});

test('a rollback names the version and the cause', (t) => {
  const evidence = s.evidence({ ...reverted, deployments: [deployment(2, 'successful'), failedBack] });
  t.like(judge(s.PIN, 'service', evidence), {
    verdict: { rolledBackTo: 0, summary: 'failed but rolled back to v0: group "app", task "main": exit code 1' },
    culprit: { allocation: 'a1', task: 'main' },
  });
});

const exited = (Details: object) =>
  crashed(1, { TaskStates: s.task({ State: 'dead', Failed: true, Events: [s.event('Terminated', { Details })] }) });

const CAUSES: [object, string][] = [
  [overran, 'group "app": allocation exceeded max_run_duration'],
  [exited({ exit_code: '0', exit_message: 'unexpected EOF' }), 'group "app", task "main": unexpected EOF'],
  [exited({ exit_code: '2', exit_message: 'no such file' }), 'group "app", task "main": exit code 2: no such file'],
  [
    exited({ exit_code: '2', exit_message: 'Docker container exited with non-zero exit code: 2' }),
    'group "app", task "main": exit code 2',
  ],
  [crashed(1, { TaskStates: null, ClientDescription: 'no network' }), 'group "app": no network'],
];

for (const [failed, cause] of CAUSES) {
  test(`a failure is explained as ${cause}`, (t) => {
    const judgement = judge(s.PIN, 'batch', s.evidence({ ...batch, allocations: [failed] }));
    t.like(judgement, { verdict: { summary: `v1 failed: ${cause}` } });
  });
}

const allocations = fc
  .array(fc.tuple(fc.constantFrom(allocation, crashed, finished, canary), fc.nat(2), fc.nat(1)), { maxLength: 4 })
  .map((rows) =>
    rows.map(([make, v, place], i) =>
      make(v, { ID: `a${i}`, Name: `web.app[${place}]`, NodeID: `n${place}`, CreateIndex: 400 + i }),
    ),
  );
const statuses = fc.constantFrom('successful', 'running', 'failed', 'cancelled', 'paused');
const surroundings = fc.record({
  versions: fc
    .tuple(
      fc.constantFrom('service', 'system'),
      fc.constantFrom(
        [version(1)],
        reverted.versions,
        [2, 1].map((v) => version(v)),
      ),
    )
    .map(([Type, versions]) => versions.map((one) => ({ ...one, Type }))),
  evaluations: fc.subarray([...s.BLOCKED, evaluation('pending', 205), evaluation('complete', 305)]),
  deployments: fc.tuple(statuses, statuses).chain(([a, b]) => fc.subarray([deployment(0, a), deployment(2, b)])),
  allocations,
});

test('nothing makes a good outcome of a failed deployment, or of canaries that are not promoted', (t) => {
  const spoilers = fc.constantFrom(
    deployment(1, 'failed'),
    failedBack,
    ...['running', 'paused'].flatMap((status) =>
      [true, false].map((AutoPromote) => deployment(1, status, { TaskGroups: { app: canaryGroup({ AutoPromote }) } })),
    ),
  );
  const timers = fc.record({ soak: fc.constantFrom(0, 1000), promoteAfter: fc.constantFrom(null, 0) });
  const healthyAt = fc.constantFrom(null, s.NOW - s.SECOND, s.NOW - s.HOUR);
  const property = fc.property(surroundings, spoilers, timers, healthyAt, (given, spoiler, policy, at) => {
    const evidence = s.evidence({ ...given, deployments: [...given.deployments, spoiler] });
    const clock = { startedAt: s.NOW, healthyAt: at };
    const following = { pin: s.PIN, kind: kindOf(given.versions[0]), clock, verdict: null };
    const { verdict } = nextStep(following, { ...DEFAULT_JOB_SETTINGS, waitForPromotion: false, ...policy }, evidence);
    return verdict === null || !isGood(verdict.outcome);
  });
  t.notThrows(() => fc.assert(property, { ...s.SEEDED, numRuns: 1500 }));
});

test("the order of Nomad's lists does not matter", (t) => {
  const property = fc.property(surroundings, fc.option(statuses), (given, status) => {
    const lists = { ...given, deployments: [...given.deployments, ...(status ? [deployment(1, status)] : [])] };
    const backwards = ['evaluations', 'deployments', 'allocations'].map((name) => [name, lists[name].toReversed()]);
    return say(lists) === say({ ...lists, ...Object.fromEntries(backwards) });
  });
  t.notThrows(() => fc.assert(property, s.SEEDED));
});
