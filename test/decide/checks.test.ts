import test from 'ava';
import { schedulingOf } from '../../src/decide/allocations.ts';
import { extendHistory, readingOf } from '../../src/decide/checks.ts';
import { nextStep } from '../../src/decide/step.ts';
import { conditionOf, runsSteadily } from '../../src/decide/vitals.ts';
import { mayAilWhileRunning, kindOf } from '../../src/model/job.ts';
import { DEFAULT_JOB_SETTINGS } from '../../src/model/project.ts';
import * as s from './samples.ts';

const { allocation, crashed, deployment, HOUR, MINUTE, NOW, SECOND, version } = s;

const services = (...Checks: object[]) => ({ Services: [{ Name: 'web', Checks }] });
const alive = services({ Name: 'alive' });
const result = (status: string, name = 'alive') => ({ service: 'web', name, status });

test('which jobs have checks that count', (t) => {
  const counts = (group: object, job = {}) => mayAilWhileRunning(version(1, { TaskGroups: [s.group(group)], ...job }));
  t.true(counts(alive));
  t.true(counts({ Tasks: [{ ...alive, Lifecycle: { Hook: 'prestart', Sidecar: true } }] }));
  t.true(counts({ ...alive, Update: { HealthCheck: 'checks' } }, { Update: { HealthCheck: 'manual' } }));
  t.false(counts(alive, { Update: { HealthCheck: 'task_states' } }));
  t.false(counts({ ...alive, Update: { HealthCheck: 'manual' } }));
  t.false(counts({ ...alive, Count: 0 }));
  t.false(counts(alive, { Type: 'batch' }));
  t.false(counts({ Tasks: [{ ...alive, Lifecycle: { Hook: 'prestart' } }] }));
  t.false(counts({ Services: [{ OnUpdate: 'ignore', Checks: [{}] }] }));
});

const ignored = { Name: 'alive', OnUpdate: 'ignore' };
const lenient = { Name: 'alive', OnUpdate: 'ignore_warnings' };

// The checks that are declared, those that Consul shows, and how they stand.
const READINGS: Record<string, [object[], object[], string]> = {
  'a critical check whose warnings are ignored': [[lenient], [result('critical')], 'failing'],
  'an ignored check beside one that passes': [
    [ignored, { Name: 'b' }],
    [result('critical'), result('passing', 'b')],
    'passing',
  ],
  'one of two namesakes missing': [[{ Name: 'alive' }, { Name: 'alive' }], [result('passing')], 'unreadable'],
  "only the previous version's check": [[{ Name: 'new' }], [result('passing')], 'unreadable'],
  'a failing check beside a missing one': [[{ Name: 'alive' }, { Name: 'b' }], [result('critical')], 'failing'],
  'namesakes that cannot be told apart': [
    [ignored, { Name: 'alive' }],
    [result('critical'), result('passing')],
    'unreadable',
  ],
};

for (const [name, [declared, results, expected]] of Object.entries(READINGS)) {
  test(`${name}: ${expected}`, (t) => {
    const report = { results, ifMissing: '' } as never;
    t.is(readingOf(allocation(1), s.group(services(...declared)), [['consul', report]]).state, expected);
  });
}

test('checks have to pass without a break', (t) => {
  const look = (before, state, now: number) =>
    extendHistory(before, [{ allocation: allocation(1), state, reasons: [] }], now);
  const recovered = look(look(look(undefined, 'passing', NOW), 'failing', NOW + 1), 'passing', NOW + 2);
  t.is(look(recovered, 'passing', NOW + 3).get('a1')!.since, NOW + 2);
});

const checked = (v: number, job = {}, group = {}) =>
  version(v, { TaskGroups: [s.group({ ...alive, ...group })], ...job });
const seen = (state: string, lasted = MINUTE, id = 'a1') => ({
  checks: new Map([[id, { state, since: NOW - lasted, reasons: state === 'passing' ? [] : [state] }]]),
});
const old = { allocations: [allocation(1, { CreateTime: s.nanos(HOUR) })] };
const soaking = { clock: { startedAt: NOW - HOUR, healthyAt: NOW - 2 * MINUTE } };
const successful = { deployments: [deployment(1, 'successful')] };
const rollback = {
  versions: [checked(2, { Type: 'system', SubmitTime: 1000 }), checked(1, { Type: 'system' }), checked(0)],
  deployments: [deployment(1, 'failed', { revertsTo: 0 })],
  allocations: [crashed(1), allocation(2, { CreateTime: s.nanos(HOUR) })],
};

// Evidence, how far along it is, and the outcome, with "?" while it is not final, or else the phase.
const STEPS: Record<string, [object, object, string]> = {
  'checks that were not read': [{}, {}, 'rolling out'],
  'checks that have passed for min_healthy_time': [seen('passing'), {}, 'deployed'],
  'checks that have only just passed': [seen('passing', SECOND), {}, 'rolling out'],
  'a failing check before the deadline': [seen('failing'), {}, 'rolling out'],
  'a failing check at the deadline': [{ ...old, ...seen('failing') }, {}, 'failed'],
  'a check with no result at the deadline': [{ ...old, ...seen('pending') }, {}, 'failed'],
  'a failing check of a version that was found': [{ ...old, ...seen('failing') }, { cause: 'found' }, 'failed?'],
  'a failing check just after an update in place': [
    { ...old, ...seen('failing'), evaluations: [s.evaluation('complete', 201)] },
    {},
    'rolling out',
  ],
  'checks that are unreadable for a moment': [seen('unreadable', SECOND), {}, 'rolling out'],
  'checks that stay unreadable past the deadline': [{ ...old, ...seen('unreadable') }, {}, 'unknown?'],
  'a mark by the migrate block, where checks are left out': [
    {
      versions: [checked(1, {}, { Update: { MaxParallel: 0, HealthCheck: 'task_states' } })],
      allocations: [allocation(1, { DeploymentStatus: { Healthy: false } })],
    },
    {},
    'deployed',
  ],
  'a rollback whose checks pass': [{ ...rollback, ...seen('passing', MINUTE, 'a2') }, {}, 'rolled-back'],
  'a rollback whose checks fail': [{ ...rollback, ...seen('failing', MINUTE, 'a2') }, {}, 'rollback-failed'],
  'a rollback whose checks are unreadable': [{ ...rollback, ...seen('unreadable', MINUTE, 'a2') }, {}, 'failed?'],
  "a system job's check that fails in a soak": [
    {
      versions: [checked(1, { Type: 'system' })],
      allocations: [allocation(1, { CreateTime: s.nanos(3 * MINUTE) })],
      ...seen('failing'),
    },
    soaking,
    'failed',
  ],
  'a newcomer to a soak that has yet to pass': [{ ...successful, ...seen('failing') }, soaking, 'soaking'],
  'unreadable checks in a soak': [{ ...successful, ...seen('unreadable') }, soaking, 'unknown?'],
};

for (const [name, [given, how, expected]] of Object.entries(STEPS)) {
  test(`${name}: ${expected}`, (t) => {
    const evidence = s.evidence({ versions: [checked(1)], allocations: [allocation(1)], ...given });
    const clock = { startedAt: NOW, healthyAt: null };
    const following = { pin: s.PIN, kind: kindOf(evidence.versions[0]), clock, verdict: null, ...how };
    const policy = { ...DEFAULT_JOB_SETTINGS, waitForPromotion: false, soak: how === soaking ? HOUR : 0 };
    const { verdict, progress } = nextStep(following, policy, evidence);
    t.is(verdict ? `${verdict.outcome}${verdict.final ? '' : '?'}` : progress!.phase, expected);
  });
}

const restarted = (more: object, ...why: object[]) =>
  allocation(1, {
    TaskStates: s.task({
      Restarts: 1,
      Events: [s.event('Started'), ...why, s.event('Terminated'), s.event('Restarting')],
      ...more,
    }),
  });
const signal = (DisplayMessage: string) => s.event('Restart Signaled', { DisplayMessage });
const pending = (more = {}) =>
  allocation(1, { ID: 'b', CreateIndex: 300, ClientStatus: 'pending', TaskStates: null, ...more });
const WAITING = { State: 'pending' };

// A group's allocations, how their checks stand, and the group's state.
const CONDITIONS: Record<string, [object[], string, string]> = {
  'a crash': [[crashed(1)], 'passing', 'down'],
  'a lost node': [[allocation(1, { ClientStatus: 'lost' })], 'passing', 'down'],
  'no allocation': [[], 'passing', 'down'],
  'a crash loop between two tries': [[restarted(WAITING)], 'passing', 'down'],
  'a crash loop during a try': [[restarted({ StartedAt: s.iso(SECOND) })], 'passing', 'down'],
  'a restart by check_restart': [
    [restarted(WAITING, signal('healthcheck: check "alive" unhealthy'))],
    'passing',
    'down',
  ],
  'a restart by a template': [[restarted(WAITING, signal('Template re-rendered'))], 'passing', 'starting'],
  'a replacement': [[crashed(1), pending()], 'passing', 'starting'],
  'a replacement that never starts': [[pending({ CreateTime: s.nanos(HOUR) })], 'passing', 'down'],
  'a check that has yet to pass': [[allocation(1)], 'failing', 'starting'],
  'a check that passed before': [[allocation(1, { DeploymentStatus: { Healthy: true } })], 'failing', 'down'],
  'checks that cannot be read': [[allocation(1)], 'unreadable', 'unknown'],
  'a disconnected node': [[allocation(1, { ClientStatus: 'unknown' })], 'passing', 'unknown'],
};

for (const [name, [allocations, state, expected]] of Object.entries(CONDITIONS)) {
  test(`a group with ${name} is ${expected}`, (t) => {
    const group = s.group();
    const steady = allocations.filter((one) => runsSteadily(one as never, group, NOW));
    const readings = steady.map((one) => ({ allocation: one, state, reasons: [state] }));
    const scheduling = schedulingOf(version(1), { evaluations: [] });
    t.false(readings.some((one) => one.state === 'passing'));
    t.is(conditionOf({ group, allocations, readings, scheduling, now: NOW } as never).state, expected);
  });
}

test('a restored version is starting while it has yet to outlast the crash of the one before it', (t) => {
  const group = s.group({ Update: { HealthyDeadline: SECOND * 1e6 } });
  const young = {
    CreateTime: s.nanos(5 * SECOND),
    TaskStates: { main: { State: 'running', StartedAt: s.iso(4 * SECOND) } },
  };
  const stateAfter = (before: number) => {
    const restored = allocation(2, young);
    const allocations = [{ ...crashed(before), NextAllocation: restored.ID }, restored];
    const scheduling = schedulingOf(version(2), { evaluations: [] });
    return conditionOf({ job: version(2), group, allocations, readings: [], scheduling, now: NOW } as never).state;
  };
  t.deepEqual([stateAfter(1), stateAfter(2)], ['starting', 'down']);
});
