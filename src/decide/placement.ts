/** What the scheduler's dry run says about a job. */
import { groupsOf, type Job, kindOf } from '../model/job.js';
import type { Plan, PlacementMetric } from '../model/live.js';
import { placementReasons, systemShortfall } from './reasons.js';

/** A plan for these speaks of a child that registering does not start. */
export function placesNothing(job: Job): boolean {
  return ['periodic', 'parameterized'].includes(kindOf(job));
}

export function isPerNode({ Type }: Job): boolean {
  return Type === 'system' || Type === 'sysbatch';
}

function ruledOutEverywhere({ NodesAvailable, NodesFiltered }: PlacementMetric): boolean {
  return NodesFiltered >= Object.values(NodesAvailable ?? {}).reduce((sum, nodes) => sum + nodes, 0);
}

export function unplaceableIn({ FailedTGAllocs: failures }: Plan, job: Job): string[] {
  if (placesNothing(job)) return [];
  const runsSomewhere = (group: string): boolean => !failures?.[group] || !ruledOutEverywhere(failures[group]);
  const short = Object.entries((isPerNode(job) ? systemShortfall(failures, runsSomewhere) : failures) ?? {});
  return short
    .flatMap(([group, metric]) =>
      placementReasons({ [group]: metric }).map((reason) => reason + volumesOf(job, group, metric)),
    )
    .sort();
}

/** The scheduler says that a host volume is missing, but not which. */
function volumesOf(job: Job, group: string, { ConstraintFiltered }: PlacementMetric): string {
  const volumes = Object.values(groupsOf(job).find(({ Name }) => Name === group)?.Volumes ?? {});
  const blamed = Object.keys(ConstraintFiltered ?? {}).some((constraint) => /volume|csi/i.test(constraint));
  return blamed && volumes.length > 0
    ? ` (it needs ${volumes.map(({ Type, Source }) => `${Type} volume "${Source}"`).join(', ')})`
    : '';
}
