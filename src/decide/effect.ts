/** What applying a job would do to its allocations, from the start of its rollout to the end. */
import { groupsOf, type Job, kindOf, type TaskGroup } from '../model/job.js';
import type { GroupUpdates as FirstStep, Plan } from '../model/live.js';
import type { Effect } from '../model/report.js';
import { plural } from '../model/text.js';
import { isPerNode, placesNothing } from './placement.js';

const NO_EFFECT: Effect = { create: 0, restart: 0, atATime: 0, inPlace: 0, canary: 0, stop: 0 };

/** Nomad's plan has these fields too, which only this file reads. */
type GroupUpdates = FirstStep & { readonly Ignore: number };
type FollowUps = { readonly CreatedEvals?: readonly { readonly TriggeredBy: string }[] | null };

interface Strategy {
  readonly MaxParallel?: number | null;
  readonly Canary?: number | null;
}

/**
 * A new job, named `id`, whose plan counts the nodes that suit each group of `job`; null if `plan` needs no such help.
 * For a job that runs on every node, Nomad counts an allocation on a node that no longer suits it as an update, and
 * its count of placements then wraps below zero, or from 1.11 on includes the updates. A new sysbatch job's is exact.
 */
export function nodeCensus(plan: Plan, job: Job, id: string): Job | null {
  if (!isPerNode(job) || placesNothing(job) || !Object.values(updatesIn(plan)).some(updatedBy)) return null;
  const TaskGroups = groupsOf(job).map((group) => ({ ...group, Update: null }));
  return { ...job, ID: id, Type: 'sysbatch', Update: null, TaskGroups };
}

/** `census` is the plan of what `nodeCensus` gave. */
export function effectOf(plan: Plan & FollowUps, job: Job, census: Plan | null): Effect {
  const total: Record<keyof Effect, number> = { ...NO_EFFECT };
  for (const [name, updates] of placesNothing(job) ? [] : Object.entries(updatesIn(plan))) {
    const group = groupsOf(job).find(({ Name }) => Name === name);
    const nodes = census ? (updatesIn(census)[name]?.Place ?? 0) : undefined;
    const effect = group ? groupEffect(updates, job, group, nodes) : asPlanned(updates);
    for (const field of Object.keys(total) as (keyof Effect)[]) total[field] += effect[field];
  }
  // Before 1.11 a system job has no deployment, and is paced as a whole by a chain of evaluations.
  if (plan.CreatedEvals?.some(({ TriggeredBy }) => TriggeredBy === 'rolling-update')) {
    total.atATime = Math.min(total.restart, (job['Update'] as Strategy | null)?.MaxParallel ?? 1);
  }
  return total;
}

/** A stop takes every allocation at once. */
export function effectOfRestart(allocations: number): Effect {
  return { ...NO_EFFECT, restart: allocations, atATime: allocations };
}

function updatesIn({ Annotations }: Plan): Readonly<Record<string, GroupUpdates>> {
  return (Annotations?.DesiredTGUpdates ?? {}) as Record<string, GroupUpdates>;
}

function updatedBy({ DestructiveUpdate, InPlaceUpdate }: GroupUpdates): number {
  return DestructiveUpdate + InPlaceUpdate;
}

function asPlanned({ Place, DestructiveUpdate: restart, InPlaceUpdate, Canary, Stop }: GroupUpdates): Effect {
  const create = Number.isSafeInteger(Place) ? Place : 0;
  return { create, restart, atATime: restart, inPlace: InPlaceUpdate, canary: Canary, stop: Stop };
}

function groupEffect(updates: GroupUpdates, job: Job, group: TaskGroup, nodes: number | undefined): Effect {
  const strategies = [group.Update, job['Update']] as (Strategy | null | undefined)[];
  const setting = (name: keyof Strategy): number | undefined =>
    strategies.map((strategy) => strategy?.[name]).find((value) => typeof value === 'number');
  // Zero turns the limit off.
  const limit = (setting('MaxParallel') ?? 1) || Infinity;
  if (kindOf(job) === 'service') return serviceEffect(updates, { count: group.Count ?? 1, limit });
  if (!isPerNode(job) || updatedBy(updates) === 0) return asPlanned(updates);
  return perNodeEffect(updates, { nodes, limit, canaryPercent: setting('Canary') ?? 0 });
}

/**
 * Nomad plans a service's first step only, and counts the allocations that must wait as ignored. They wait for earlier
 * restarts, for canaries, or for new allocations, which use up `max_parallel` first.
 */
function serviceEffect(updates: GroupUpdates, { count, limit }: { count: number; limit: number }): Effect {
  const first = asPlanned(updates);
  const rolls = first.restart + first.canary > 0 || (first.create > 0 && first.inPlace === 0);
  const room = Math.max(0, count - first.restart - first.inPlace - first.create);
  const waiting = rolls ? Math.min(updates.Ignore, room) : 0;
  const restart = first.restart + waiting;
  // Promotion stops one old allocation for each canary, and the rest are then rolled.
  const atATime = restart > first.canary ? Math.min(limit, restart) : restart;
  return { ...first, restart, atATime, create: first.create + (first.canary > 0 ? room - waiting : 0) };
}

function perNodeEffect(
  updates: GroupUpdates,
  { nodes, limit, canaryPercent }: { nodes: number | undefined; limit: number; canaryPercent: number },
): Effect {
  const planned = asPlanned(updates);
  const kept = planned.inPlace + updates.Ignore;
  const suitable = nodes ?? Math.max(planned.create, kept + planned.restart);
  const restart = Math.max(0, Math.min(planned.restart, suitable - kept));
  const create = Math.max(0, suitable - kept - restart);
  // The Nomad that counts updates as placements is the one that rolls system jobs out by deployment.
  const byDeployment = planned.create > create;
  return {
    create,
    restart,
    atATime: byDeployment ? Math.min(limit, restart) : restart,
    inPlace: planned.inPlace,
    // A system job's canaries are a percentage of its nodes, and the plan has only those of the first step.
    canary: planned.canary > 0 ? Math.min(restart, Math.ceil((suitable * canaryPercent) / 100)) : 0,
    stop: planned.stop + planned.restart - restart,
  };
}

export function describeEffect({ create, restart, atATime, inPlace, canary, stop }: Effect): string[] {
  const together = `${plural(restart, 'allocation')}${restart > 1 ? ' at once' : ''}`;
  return [
    canary > 0 && `starts ${canary} ${canary === 1 ? 'canary' : 'canaries'}`,
    restart > 0 && `restarts ${atATime < restart ? `${restart}, ${atATime} at a time` : together}`,
    inPlace > 0 && `updates ${plural(inPlace, 'allocation')} in place`,
    create > 0 && `starts ${plural(create, 'allocation')}`,
    stop > 0 && `stops ${plural(stop, 'allocation')}`,
  ].filter((part) => part !== false);
}
