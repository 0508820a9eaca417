/* eslint-disable @typescript-eslint/no-explicit-any -- a row of a table gives only the fields that it is about */
// Small values for the tables: a job "web" with one group "app" and one task "main", all well unless told otherwise.
import { DEFAULT_JOB_SETTINGS } from '../../src/model/project.ts';
import { verdictOf } from '../../src/model/record.ts';

export const SEEDED = { seed: 20_260_301, numRuns: 300 };
export const NOW = Date.parse('2026-03-01T12:00:00Z');
export const [SECOND, MINUTE, HOUR] = [1000, 60_000, 3_600_000];
export const iso = (ago: number) => new Date(NOW - ago).toISOString();
export const nanos = (ago: number) => (NOW - ago) * 1e6;

export const group = (more = {}): any => ({ Name: 'app', Count: 1, Tasks: [{ Name: 'main' }], ...more });

export const version = (Version: number, more = {}): any => ({
  ID: 'web',
  Type: 'service',
  Version,
  CreateIndex: 10,
  JobModifyIndex: 100 * (Version + 1),
  SubmitTime: 1000 + Version,
  TaskGroups: [group()],
  ...more,
});

export const rollingGroup = (more = {}) => ({
  AutoPromote: false,
  Promoted: false,
  PlacedCanaries: null,
  DesiredCanaries: 0,
  DesiredTotal: 1,
  HealthyAllocs: 1,
  ...more,
});

export const deployment = (JobVersion: number, Status: string, more = {}): any => ({
  ID: `d${JobVersion}`,
  JobVersion,
  JobCreateIndex: 10,
  CreateIndex: 100 * (JobVersion + 1) + 1,
  Status,
  StatusDescription: Status,
  TaskGroups: { app: rollingGroup() },
  revertsTo: null,
  ...more,
});

export const event = (Type: string, more = {}) => ({
  Type,
  Time: nanos(MINUTE),
  DisplayMessage: Type,
  FailsTask: false,
  Details: null,
  ...more,
});

export const task = (more = {}) => ({
  main: { State: 'running', Failed: false, Restarts: 0, StartedAt: iso(MINUTE), Events: [event('Started')], ...more },
});

export const allocation = (JobVersion: number, more = {}): any => ({
  ID: `a${JobVersion}`,
  Name: 'web.app[0]',
  NodeID: 'n1',
  TaskGroup: 'app',
  JobVersion,
  DesiredStatus: 'run',
  ClientStatus: 'running',
  TaskStates: task(),
  DeploymentStatus: null,
  FollowupEvalID: '',
  CreateIndex: 100 * (JobVersion + 1) + 2,
  CreateTime: nanos(MINUTE),
  ModifyTime: nanos(MINUTE),
  ...more,
});

const exit = (code: number) => event('Terminated', { Details: { exit_code: String(code) } });

export const crashed = (JobVersion: number, more = {}) =>
  allocation(JobVersion, {
    ClientStatus: 'failed',
    TaskStates: task({ State: 'dead', Failed: true, Events: [exit(1), event('Not Restarting', { FailsTask: true })] }),
    ...more,
  });

export const finished = (JobVersion: number, more = {}, before: object[] = []) =>
  allocation(JobVersion, {
    ClientStatus: 'complete',
    TaskStates: task({ State: 'dead', Events: [...before, exit(0)] }),
    ...more,
  });

export const canary = (JobVersion: number, more = {}) =>
  allocation(JobVersion, { DeploymentStatus: { Healthy: true, Canary: true, Timestamp: iso(MINUTE) }, ...more });

export const canaryGroup = (more = {}) => rollingGroup({ DesiredCanaries: 1, PlacedCanaries: ['a1'], ...more });

export const evaluation = (Status: string, ModifyIndex: number, FailedTGAllocs: object | null = null): any => ({
  ID: `e${ModifyIndex}`,
  Status,
  FailedTGAllocs,
  CreateIndex: ModifyIndex,
  ModifyIndex,
  ModifyTime: nanos(MINUTE),
});

const METRIC = { NodesEvaluated: 1, NodesFiltered: 0, NodesExhausted: 0, CoalescedFailures: 0 };
export const NO_MEMORY = { app: { ...METRIC, NodesExhausted: 1, DimensionExhausted: { memory: 1 } } };
export const FILTERED = { app: { ...METRIC, NodesFiltered: 1, ConstraintFiltered: { 'os = plan9': 1 } } };
export const BLOCKED = [evaluation('complete', 201, NO_MEMORY), evaluation('blocked', 202)];

export const evidence = (more = {}): any => ({
  versions: [version(1)],
  evaluations: [],
  deployments: [],
  allocations: [],
  now: NOW,
  ...more,
});

export const KEY = { region: 'eu', namespace: 'default', id: 'web' };
export const SOURCE = { root: 'r00t', origin: 'example.com/acme/jobs', path: '' };
export const OWNER = { name: 'prod', source: SOURCE };
export const PIN = { createIndex: 10, version: 1, jobModifyIndex: 200, fingerprint: 'ours', size: 1 };

export const desired = (spec = 'A', settings = {}, more = {}): any => ({
  key: KEY,
  file: 'web.nomad',
  specHash: spec,
  inputs: { hash: `inputs of ${spec}`, reads: [], outside: [] },
  settings: { ...DEFAULT_JOB_SETTINGS, ...settings },
  secrets: [],
  ...more,
});

/** The record of spec "A" as version 1, with that outcome; null for none yet. */
export function record(outcome: any = 'deployed', { final = true, rollout = {}, ...more }: any = {}): any {
  const { key, file, specHash, inputs } = desired();
  const verdict = outcome && verdictOf(outcome, `it is ${outcome}`, { final });
  const clock = { startedAt: NOW - MINUTE, healthyAt: null };
  return {
    ...{ key, file, specHash, inputs, owner: 'prod', source: SOURCE, commit: 'c1', kind: 'service' },
    ...{ protect: false, keepCount: null, hadSecrets: false, retry: null, history: [] },
    rollout: { cause: 'git', baseIndex: 100, pin: PIN, clock, soaks: false, verdict, diverges: [], ...rollout },
    ...more,
  };
}

/** What a closer look finds: the recorded version, or one that somebody has made since. */
const look = (live: object | null, differs: boolean): any => ({
  live: live && { ...PIN, kind: 'service', stopped: false, ...live },
  differs,
  refusal: null,
  ...{ changes: [], effect: null, unplaceable: [], warnings: [], counts: null },
});
const NEXT = { version: 2, jobModifyIndex: 300 };

export const LIVE = {
  asRecorded: look({}, false),
  behindGit: look({}, true),
  registeredAgain: look(NEXT, false),
  otherYetMatching: look({ ...NEXT, fingerprint: 'other' }, false),
  edited: look({ ...NEXT, fingerprint: 'other' }, true),
  stopped: look({ ...NEXT, fingerprint: 'other', stopped: true }, true),
  gone: look(null, true),
};

export const stubOf = ({ live }: any, more = {}): any =>
  live && {
    ...{ ID: 'web', Namespace: 'default', ParentID: '', Type: 'service', Status: 'running', SubmitTime: nanos(0) },
    ...{ Stop: live.stopped, CreateIndex: live.createIndex, JobModifyIndex: live.jobModifyIndex },
    counts: { queued: 0, starting: 0, running: 1, complete: 0, failed: 0 },
    ...more,
  };
