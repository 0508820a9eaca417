import test from 'ava';
import { nextStep } from '../../src/decide/step.ts';
import { kindOf } from '../../src/model/job.ts';
import { DEFAULT_JOB_SETTINGS } from '../../src/model/project.ts';
import * as s from './samples.ts';

const { allocation, deployment, HOUR, MINUTE, NOW, SECOND, version } = s;

interface When {
  age?: number;
  soaked?: number;
  stalled?: boolean;
}

function step(given: object, policy: object, { age = SECOND, soaked, stalled }: When) {
  const evidence = s.evidence(given);
  const clock = { startedAt: NOW - age, healthyAt: soaked === undefined ? null : NOW - soaked };
  const following = { pin: s.PIN, kind: kindOf(evidence.versions[0]), clock, verdict: null, stalled };
  const next = nextStep(following, { ...DEFAULT_JOB_SETTINGS, waitForPromotion: false, ...policy }, evidence);
  return { ...next, outcome: next.verdict?.outcome ?? null, final: next.verdict?.final, phase: next.progress?.phase };
}

const rolling = { deployments: [deployment(1, 'running')] };
const blocked = { ...rolling, evaluations: s.BLOCKED };
const canaries = {
  deployments: [deployment(1, 'running', { TaskGroups: { app: s.canaryGroup() } })],
  allocations: [s.canary(1)],
};
const healthy = { deployments: [deployment(1, 'successful')], allocations: [allocation(1)] };
const restarted = (ago: number) => ({
  ...healthy,
  allocations: [allocation(1, { TaskStates: s.task({ Events: [s.event('Restarting', { Time: s.nanos(ago) })] }) })],
});
const drained = { ...healthy, allocations: [s.finished(1, { DesiredStatus: 'stop' })], evaluations: s.BLOCKED };
const soak = { soak: 10 * MINUTE };

// Evidence, settings, how far along it is, and the step.
const CASES: Record<string, [object, object, When, object]> = {
  'a rollout holds its slot': [rolling, {}, {}, { outcome: null, busy: true, changesIn: HOUR - SECOND }],
  'timeout gives a verdict that may yet change': [
    rolling,
    {},
    { age: HOUR },
    { outcome: 'timed-out', final: false, busy: false },
  ],
  'time spent stalled does not count against timeout': [
    rolling,
    {},
    { age: 2 * HOUR, stalled: true },
    { outcome: null, clock: { startedAt: NOW } },
  ],
  'a running batch job frees its slot': [
    { versions: [version(1, { Type: 'batch' })], allocations: [allocation(1)] },
    {},
    {},
    { outcome: null, busy: false },
  ],
  'waiting for capacity frees the slot': [blocked, {}, {}, { outcome: null, busy: false, stalled: true }],
  'placement_timeout runs out': [blocked, {}, { age: 5 * MINUTE }, { outcome: 'unplaceable', final: false }],
  'on_unplaceable = "fail" does not wait': [blocked, { onUnplaceable: 'fail' }, {}, { outcome: 'unplaceable' }],
  'manual canaries are reported at once': [canaries, {}, {}, { outcome: 'awaiting-promotion', promote: undefined }],
  'waiting for a promotion frees the slot': [canaries, { waitForPromotion: true }, {}, { outcome: null, busy: false }],
  'promote_after counts from when the canary was healthy': [
    canaries,
    { promoteAfter: 3 * MINUTE },
    { age: 10 * MINUTE },
    { outcome: null, promote: undefined, changesIn: 2 * MINUTE },
  ],
  'promote_after promotes': [canaries, { promoteAfter: MINUTE }, {}, { outcome: null, promote: 'd1' }],
  'a rollback that never ends is a failure, not a timeout': [
    { deployments: [deployment(1, 'failed', { revertsTo: 0 })] },
    {},
    { age: HOUR },
    { outcome: 'failed', final: false },
  ],
  'a soak begins, and frees the slot': [
    healthy,
    soak,
    { age: 30 * MINUTE },
    { outcome: null, phase: 'soaking', busy: false, clock: { healthyAt: NOW }, changesIn: 10 * MINUTE },
  ],
  'a soak goes on from its recorded start': [healthy, soak, { soaked: 9 * MINUTE }, { changesIn: MINUTE }],
  'a soak ends': [healthy, soak, { soaked: 10 * MINUTE }, { outcome: 'deployed', final: true }],
  'timeout does not cut a soak short': [
    healthy,
    { soak: 3 * HOUR },
    { age: 2 * HOUR, soaked: HOUR },
    { outcome: null },
  ],
  'a restart in a soak fails it': [
    restarted(MINUTE),
    soak,
    { soaked: 20 * MINUTE },
    { outcome: 'failed', final: true },
  ],
  'a restart before the soak does not': [restarted(HOUR), soak, { soaked: 20 * MINUTE }, { outcome: 'deployed' }],
  'a lost allocation fails a soak': [
    { ...healthy, allocations: [allocation(1, { ClientStatus: 'lost' })] },
    soak,
    { soaked: MINUTE },
    { outcome: 'failed' },
  ],
  'a newer version ends a soak': [
    { ...healthy, versions: [version(2), version(1)] },
    soak,
    { soaked: 20 * MINUTE },
    { outcome: 'superseded' },
  ],
  'a soak does not pass with nothing running': [
    drained,
    soak,
    { age: 11 * MINUTE, soaked: 10 * MINUTE },
    { outcome: null, phase: 'waiting for capacity' },
  ],
  'nor does it wait for that for ever': [drained, soak, { age: HOUR, soaked: HOUR }, { outcome: 'unplaceable' }],
  'a completed batch job has nothing to soak': [
    { versions: [version(1, { Type: 'batch' })], allocations: [s.finished(1)] },
    soak,
    {},
    { outcome: 'completed' },
  ],
};

for (const [name, [given, policy, when, expected]] of Object.entries(CASES)) {
  test(name, (t) => t.like(step(given, policy, when), expected));
}
