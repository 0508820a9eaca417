/** Finds the tasks whose output is asked for. */
import {
  allocationsBehind,
  crashed,
  crashedSince,
  hasCrashed,
  presentAllocations,
  recordedFailure,
  updatedInPlace,
} from '../../decide/last-failure.js';
import { DroverError } from '../../model/errors.js';
import { type JobKey, keyText } from '../../model/identity.js';
import { groupsOf, kindOf, type LiveJob } from '../../model/job.js';
import type { Allocation } from '../../model/live.js';
import type { JobRecord } from '../../model/record.js';
import { compareText } from '../../model/text.js';
import type { NomadClient } from '../../nomad/client.js';
import { listJobs, readJob, readVersions } from '../../nomad/jobs.js';
import { readAllocations } from '../../nomad/rollouts.js';

const LATEST_RUNS = 3;
const MOST_RUNS = 20;

export interface LogQuery {
  readonly key: JobKey;
  readonly record: JobRecord | null;
  readonly failed: boolean;
  readonly task?: string;
  /** The id of one child of a periodic or parameterized job. */
  readonly run?: string;
}

/** One task of one allocation. `key` is that of the child, for a periodic or parameterized job. */
export interface Source {
  readonly key: JobKey;
  readonly allocation: Allocation;
  readonly task: string;
}

export interface Choice {
  /** Newest first. */
  readonly sources: readonly Source[];
  /** Which they are, or why there are none. */
  readonly summary: string;
  /** Every allocation and child that was there has at most this `CreateIndex`. */
  readonly index: number;
}

interface Found {
  readonly allocations: readonly Omit<Source, 'task'>[];
  readonly summary: string;
  readonly index: number;
}

/** With `after`, whatever was created past that index is chosen too, however briefly it ran. */
export async function chooseTasks(nomad: NomadClient, query: LogQuery, after = Infinity): Promise<Choice> {
  const { key, record, failed, task } = query;
  const live = await readJob(nomad, key);
  if (!live) {
    throw new DroverError(`Nomad has no job ${keyText(key)}`, 'If it had one, its output was collected with it.');
  }
  const hasRuns = ['periodic', 'parameterized'].includes(kindOf(live));
  const { allocations, summary, index } = await (hasRuns
    ? ofRuns(nomad, query, after)
    : ofJob(nomad, query, live, after));
  const sources = allocations
    .toSorted(
      (a, b) => b.allocation.CreateIndex - a.allocation.CreateIndex || compareText(a.allocation.ID, b.allocation.ID),
    )
    .flatMap((one) => tasksOf(one.allocation, failed && task === undefined).map((name) => ({ ...one, task: name })));
  const declared = groupsOf(live).flatMap(({ Tasks }) => (Tasks ?? []).map(({ Name }) => Name));
  const names = new Set([...declared, ...sources.map((one) => one.task)]);
  if (task !== undefined && !names.has(task)) {
    throw new DroverError(`${keyText(key)} has no task "${task}"`, `Give one of: ${[...names].sort().join(', ')}.`);
  }
  const chosen = sources.filter((one) => one.task === (task ?? one.task));
  const isIdle = chosen.length === 0 && allocations.length > 0;
  const idle = `${task === undefined ? 'no task' : `no task "${task}"`} has started in ${summary}`;
  const smoke = failed && record?.rollout.verification?.smokes.find(({ result }) => result === 'failed')?.child;
  const lead = smoke ? `; "drover logs ${keyText({ ...key, id: smoke })}" shows the smoke test that failed` : '';
  return { sources: chosen, summary: `${isIdle ? idle : summary}${lead}`, index };
}

function tasksOf({ TaskStates }: Allocation, onlyCulprits: boolean): string[] {
  const tasks = Object.entries(TaskStates ?? {});
  const culprits = onlyCulprits ? tasks.filter(([, state]) => hasCrashed(state)) : [];
  return (culprits.length > 0 ? culprits : tasks).map(([name]) => name).sort();
}

function newestIndex(all: readonly { readonly CreateIndex: number }[]): number {
  return all.reduce((most, { CreateIndex }) => Math.max(most, CreateIndex), 0);
}

async function ofJob(
  nomad: NomadClient,
  { key, record, failed }: LogQuery,
  live: LiveJob,
  after: number,
): Promise<Found> {
  const all = await readAllocations(nomad, key);
  const found = (allocations: readonly Allocation[], some: string, none = some): Found => ({
    allocations: allocations.map((allocation) => ({ key, allocation })),
    summary: allocations.length > 0 ? some : none,
    index: newestIndex(all),
  });
  if (!failed) {
    const present = new Set([...presentAllocations(all), ...all.filter(({ CreateIndex }) => CreateIndex > after)]);
    return found(
      [...present],
      'its latest allocations',
      'it has no allocations: none was placed, or Nomad has collected them',
    );
  }
  const failure = record && recordedFailure(record);
  // A job that a rollback made anew counts from 0 again, so the failure's number may be none of its own.
  const isRenumbered =
    failure?.outcome.includes('back') &&
    (failure.version > live.Version || (failure.createIndex ?? live.CreateIndex) !== live.CreateIndex);
  const crashes = crashedSince(isRenumbered ? null : failure, all);
  if (!failure || crashes.length > 0) {
    const none = 'no failure is recorded, and none of the allocations that Nomad keeps has crashed';
    return found(crashes, `the allocations of v${crashes[0]?.JobVersion} that crashed`, none);
  }
  const version = `v${failure.version} (${failure.outcome})`;
  const behind = allocationsBehind(failure, live, all);
  if (behind.length > 0) return found(behind, `the allocations of ${version}`);
  return found(
    updatedInPlace(failure, await readVersions(nomad, key), all),
    `the allocations that ran ${version}, and have been updated in place since`,
    `${version} has no allocations: none was placed, or Nomad has collected them`,
  );
}

async function ofRuns(nomad: NomadClient, { key, failed, run }: LogQuery, after: number): Promise<Found> {
  const children = (await listJobs(nomad, key.region, key.namespace, `${key.id}/`)).value
    .filter(({ ID, ParentID }) => ParentID === key.id && ID === (run ?? ID))
    .sort((a, b) => b.CreateIndex - a.CreateIndex);
  const runs = failed
    ? children.filter(({ counts }) => counts.failed > 0).slice(0, 1)
    : children.filter((one, place) => place < LATEST_RUNS || one.counts.running > 0 || one.CreateIndex > after);
  const lists = await Promise.all(
    runs.slice(0, MOST_RUNS).map(async ({ ID }) => {
      const child = { ...key, id: ID };
      const all = await readAllocations(nomad, child);
      return (failed ? crashed(all) : all).map((allocation) => ({ key: child, allocation }));
    }),
  );
  const allocations = lists.flat();
  if (run !== undefined && children.length === 0)
    throw new DroverError(`Nomad has no run ${run}`, 'If it had one, its output was collected with it.');
  const some =
    run !== undefined ? `its run ${run}` : failed ? `its last run that failed, ${runs[0]?.ID}` : 'its latest runs';
  const none =
    runs.length > 0
      ? `there are no allocations of ${some}: none was placed, or Nomad has collected them`
      : `it has no run${failed ? ' that failed' : ''}, or Nomad has collected it`;
  return { allocations, summary: allocations.length > 0 ? some : none, index: newestIndex(children) };
}
