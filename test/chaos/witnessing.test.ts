import test from 'ava';
import { PASSWORD, subjectOf } from './cast.ts';
import { shorten } from './events.ts';
import type { Mark } from './marks.ts';
import { allocationsIn, jobVersions, resourceVersions } from './witness.ts';

const heard = (events: object[]) => events.map((event, index) => shorten('us', event, index)!);

function job(
  Type: string,
  Version: number,
  VERSION: string,
  { AutoRevert = true, Stop = false, Deleted = false } = {},
) {
  const TaskGroups = [{ Update: { AutoRevert }, Tasks: [{ Env: { VERSION } }] }];
  const Job = { Namespace: 'default', ID: 'reverting', Type: 'service', CreateIndex: 5, Version, Stop, TaskGroups };
  return { Type, Payload: { Job: { ...Job, JobModifyIndex: 100 + Version }, Deleted } };
}

function deployment(JobVersion: number, Status: string, { ModifyTime = 0, StatusDescription = '' } = {}) {
  const of = { Namespace: 'default', JobID: 'reverting', JobCreateIndex: 5, JobVersion };
  return { Payload: { Deployment: { ...of, Status, StatusDescription, ModifyTime } } };
}

test("events give each version once, and tell Drover's doings from Nomad's and a person's", (t) => {
  const events = heard([
    job('JobRegistered', 0, '1'),
    job('PlanResult', 0, '1'),
    deployment(0, 'running', { ModifyTime: 7e6 }),
    deployment(0, 'successful'),
    job('JobRegistered', 1, '2'),
    deployment(1, 'failed', { StatusDescription: 'Deployment marked as failed - rolling back to job version 0' }),
    job('DeploymentStatusUpdate', 2, '1'),
    job('JobRegistered', 3, 'hand-1'),
    job('JobRegistered', 4, '3'),
    job('JobRegistered', 5, '1', { AutoRevert: false }),
    job('JobDeregistered', 6, '1', { Stop: true }),
    job('JobDeregistered', 7, '1', { Stop: true }),
    job('JobBatchDeregistered', 7, '1', { Stop: true, Deleted: true }),
  ]);
  // The second call lost its race for version 4, and never heard so.
  const byHand = [3, 4].map((number) => {
    return { subject: subjectOf('reverting'), created: 5, number, revision: `hand-${number - 2}`, stopped: false };
  });
  t.deepEqual(
    jobVersions(events, [], byHand).map(({ revision, made, healthyAt, aborted }) => [
      revision,
      made,
      healthyAt ?? aborted,
    ]),
    [
      ['1', 'register', 7],
      ['2', 'register', true],
      ['1', 'revert', undefined],
      ['hand-1', 'hand', undefined],
      ['3', 'register', undefined],
      ['1', 'restore', undefined],
      [undefined, 'stop', undefined],
    ],
  );
});

test("a person's call that raced with Drover's is known by its reply", (t) => {
  const events = heard([job('JobRegistered', 1, '2'), job('JobRegistered', 2, '1')]);
  const revert = { subject: subjectOf('reverting'), created: 5, number: 1, revision: '1', stopped: false };
  const makers = (index?: number) => jobVersions(events, [], [{ ...revert, index }]).map(({ made }) => made);
  t.deepEqual(makers(102), ['register', 'hand']);
  t.deepEqual(makers(), ['register', 'register']);
});

test('a running job that is deleted was purged, unless garbage collection took it', (t) => {
  const makerOf = (type: string) => jobVersions(heard([job(type, 0, '1', { Deleted: true })]), [], [])[0].made;
  t.deepEqual(['JobDeregistered', 'JobBatchDeregistered'].map(makerOf), ['purge', 'hand']);
});

test('a value is healthy once its reader has started on it, and only the return from a bad one is a rollback', (t) => {
  const sightings = ['1', '2-bad', '1', '3', '1'].map((revision, index) => {
    return { subject: subjectOf(PASSWORD), revision, since: index * 10, at: index * 10 + 1 };
  });
  const marks = [2, 25].map((at) => ({ what: 'read', revision: '1', at }) as Mark);
  t.deepEqual(
    resourceVersions(sightings, marks).map(({ made, healthyAt }) => [made, healthyAt]),
    [
      ['register', 0],
      ['register', undefined],
      ['restore', 25],
      ['register', undefined],
      ['register', undefined],
    ],
  );
});

test('an allocation is cut when it fails, is lost or must migrate, and not when a new version replaces it', (t) => {
  const allocation = (ID: string, ClientStatus: string, Migrate = false) => ({
    Payload: {
      Allocation: { ID, Namespace: 'default', JobID: 'staged', ClientStatus, DesiredTransition: { Migrate } },
    },
  });
  const events = heard([
    allocation('a', 'complete'),
    allocation('b', 'lost'),
    allocation('c', 'running', true),
    allocation('d', 'failed'),
  ]);
  t.deepEqual(
    allocationsIn(events).map(({ endedAt, cutAt }) => [endedAt, cutAt]),
    [
      [0, undefined],
      [1, 1],
      [undefined, 2],
      [3, 3],
    ],
  );
});
