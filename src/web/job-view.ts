/** A resource's status as the API gives it. docs/api.md is its contract: add fields, never change one. */
import type { ScopeName } from '../model/control.js';
import { isoTime } from '../model/duration.js';
import { severityRank } from '../model/outcome.js';
import { type DriftEntry, entryLabel, type JobResult, type Progress } from '../model/report.js';
import type { ResourceStatus } from '../model/status.js';
import { compareText } from '../model/text.js';
import type { Facade } from '../operator/facade.js';
import type { TargetStatus } from '../operator/target-status.js';

/** The fields of `drover status` and `drover drift`. `summary` is about the outcome. */
export interface JobView extends JobResult, Omit<DriftEntry, 'summary'> {
  /** It has no verdict yet. Its outcome is then `waiting`, as in `drover status`. */
  readonly rolling: boolean;
  readonly progress: Progress | null;
  /** The version that Nomad has now, which after a rollback is not the `version` that was judged. */
  readonly liveVersion: number | null;
  readonly driftSummary: string;
  readonly owner: string | null;
  /** The commit that last changed it. */
  readonly commit: string | null;
  readonly updatedAt: string | null;
  /** Who suspended it, why, and until when; null if it is not suspended. */
  readonly suspended: string | null;
  readonly suspendedScope: ScopeName | null;
  /** When its region was last read, if that was not lately. Its drift and health are then `unknown`. */
  readonly lastSeen: string | null;
  /** The name of its source. */
  readonly source: string;
  readonly cluster: string | undefined;
}

const lists = new WeakMap<Facade, { readonly from: readonly TargetStatus[]; readonly jobs: readonly JobView[] }>();

/** Problems first within each source. It is the same array until a target's resources have changed. */
export function jobViews(facade: Facade): readonly JobView[] {
  const [from, last] = [facade.targets(), lists.get(facade)];
  if (last && from.every(({ resources }, index) => resources === last.from[index]?.resources)) return last.jobs;
  const jobs = from.flatMap((target) =>
    target.resources
      .map((status) => viewOf(status, target))
      .map((view) => ({ view, rank: rankOf(view), label: entryLabel(view) }))
      .sort((a, b) => a.rank - b.rank || compareText(a.label, b.label))
      .map(({ view }) => view),
  );
  lists.set(facade, { from, jobs });
  return jobs;
}

/** Field by field: with thousands of jobs, spreads would take most of the time. */
function viewOf(status: ResourceStatus, { source }: TargetStatus): JobView {
  const { result, progress, drift } = status;
  return {
    kind: status.kind,
    region: status.region,
    namespace: status.namespace,
    id: status.id,
    file: status.file,
    drift: drift.drift,
    moved: drift.moved,
    summary: result?.summary ?? progress?.phase ?? status.awaits?.summary ?? 'queued',
    since: drift.since,
    health: drift.health,
    changes: drift.changes,
    outcome: result?.outcome ?? 'waiting',
    held: result?.held ?? false,
    version: result ? result.version : (progress?.version ?? null),
    liveVersion: status.liveVersion,
    rolledBackTo: result?.rolledBackTo ?? null,
    reasons: result?.reasons ?? [],
    needsPerson: result?.needsPerson,
    blockedBy: result?.blockedBy,
    owner: source.owner,
    commit: status.commit,
    updatedAt: isoTime(status.updatedAt),
    rolling: result === null,
    progress,
    driftSummary: drift.summary,
    lastSeen: isoTime(status.lastSeen),
    suspended: status.suspension?.text ?? null,
    suspendedScope: status.suspension?.of ?? null,
    source: source.name,
    cluster: source.cluster,
  };
}

function rankOf({ outcome, drift, health }: JobView): number {
  return severityRank(outcome) * 2 + Number(drift === 'in-sync' && health !== 'down' && health !== 'degraded');
}
