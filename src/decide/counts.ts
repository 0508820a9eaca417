/** `keep_count`: the groups whose count belongs to an autoscaler or a person, and not to Git. */
import { groupsOf, type Job, type LiveJob, type TaskGroup } from '../model/job.js';
import type { JobSettings } from '../model/project.js';
import { stableJson } from '../model/stable-json.js';

type KeepCount = JobSettings['keepCount'];

export function isKept(group: TaskGroup, keepCount: KeepCount): boolean {
  return keepCount === null ? Boolean(group.Scaling) : keepCount.includes('*') || keepCount.includes(group.Name);
}

/**
 * `job` with the live counts of its kept groups, moved inside Git's scaling bounds. Nomad's own `PreserveCounts` is no
 * use: it is all or nothing, plan ignores it, and it makes a new version every time.
 */
export function withLiveCounts(job: Job, live: Job | null, keepCount: KeepCount): Job {
  if (!live || !groupsOf(job).some((group) => isKept(group, keepCount))) return job;
  const TaskGroups = groupsOf(job).map((group) => {
    const count = groupsOf(live).find((one) => one.Name === group.Name)?.Count;
    if (count == null || !isKept(group, keepCount)) return group;
    if (!group.Scaling) return { ...group, Count: count };
    // Nomad takes a missing minimum from the count, which would make it follow the live count upwards.
    const Min = group.Scaling.Min ?? group.Count ?? 1;
    const Count = Math.max(Min, Math.min(count, group.Scaling.Max ?? Infinity));
    return { ...group, Count, Scaling: { ...group.Scaling, Min } };
  });
  return { ...job, TaskGroups };
}

const NOMADS_OWN = new Set([
  'Version',
  'VersionTag',
  'Stable',
  'Status',
  'StatusDescription',
  'SubmitTime',
  'CreateIndex',
  'ModifyIndex',
  'JobModifyIndex',
  'NomadTokenID',
]);

/** What two versions share if one is the other scaled, reverted to, or registered again. */
export function essenceOf(live: LiveJob, keepCount: KeepCount): unknown {
  const TaskGroups = groupsOf(live).map((group) => ({
    ...group,
    Count: isKept(group, keepCount) ? null : group.Count,
    Scaling: group.Scaling && { ...group.Scaling, ID: null, CreateIndex: null, ModifyIndex: null },
  }));
  return withoutBookkeeping({ ...live, TaskGroups });
}

export function isSameButForCounts(a: LiveJob, b: LiveJob): boolean {
  return stableJson(essenceOf(a, ['*']), 'drop') === stableJson(essenceOf(b, ['*']), 'drop');
}

export function withoutBookkeeping(live: Job): Job {
  return Object.fromEntries(Object.entries(live).filter(([field]) => !NOMADS_OWN.has(field))) as Job;
}

export function sizeOf(job: Job): number {
  return groupsOf(job).reduce((sum, group) => sum + (group.Count ?? 1), 0);
}
