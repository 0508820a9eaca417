/** How a live job stands to Git, which side moved, and apart from that, whether it works. */
import type { RenderProblem } from '../model/desired.js';
import { isoTime, nanosToMs } from '../model/duration.js';
import { keyText } from '../model/identity.js';
import { keepsRunning } from '../model/job.js';
import type { JobStub } from '../model/live.js';
import { holds, isIntent, isPruned, type JobRecord } from '../model/record.js';
import { type Drift, type DriftEntry, type DriftReport, type Health, type JobEntry, locate } from '../model/report.js';
import { redact } from '../model/secrets.js';
import type { Commit } from '../model/snapshot.js';
import { compareText, plural } from '../model/text.js';
import { isCollectable, isSameSpec, notConverging } from './action.js';
import type { Assessment, Inspection } from './assessment.js';
import { changeSinceVerdict, healthSinceFailure, isFailedVersion, isFailing } from './moved-on.js';
import { claimOn, type Owner } from './ownership.js';
import { driftOfResource } from './resources/status.js';
import { inReportOrder } from './results.js';
import type { PrunedJob, Survey, SurveyedOrphan } from './survey.js';

/** From the job list's counters, which cost nothing. They are good enough to say "down", and never decide an outcome. */
export function healthOf(stub: JobStub | null, size: number | null, record: JobRecord | null): Health {
  if (!stub) return 'none';
  if (stub.Stop) return 'down';
  if (stub.Periodic || stub.ParameterizedJob || size === 0) return 'none';
  const { queued, starting, running, complete } = stub.counts;
  const verdict = record?.rollout.pin?.jobModifyIndex === stub.JobModifyIndex ? record.rollout.verdict : undefined;
  if (stub.Type === 'batch' || stub.Type === 'sysbatch') {
    if (stub.Status !== 'dead') return running + starting > 0 || queued === 0 ? 'progressing' : 'down';
    if (verdict) return verdict.outcome === 'completed' ? 'healthy' : holds(verdict) ? 'down' : 'unknown';
    return stub.counts.failed === 0 && complete > 0 ? 'healthy' : 'unknown';
  }
  const isUnverified = verdict?.outcome === 'timed-out' && Boolean(record?.rollout.verification?.window);
  if (verdict === null || (isUnverified && running > 0)) return 'progressing';
  const wanted = stub.Type === 'system' || size === null ? Math.max(1, running + starting + queued) : size;
  if (running >= wanted)
    return verdict ? (holds(verdict) ? 'degraded' : 'healthy') : isFailing(record) ? 'unknown' : 'healthy';
  return starting > 0 ? 'progressing' : running > 0 ? 'degraded' : 'down';
}

/** A rollback, be it Nomad's or Drover's, is no change by hand. */
export function isOwnRollback(
  { rollout: { pin, verdict, undo } }: JobRecord,
  { live, undoesOurs }: Inspection,
): boolean {
  if (undo && live)
    return undo.pin ? live.fingerprint === undo.pin.fingerprint : live.jobModifyIndex !== undo.base.jobModifyIndex;
  const isNext = live !== null && live.version - 1 === pin?.version && live.createIndex === pin.createIndex;
  return isNext && !live.stopped && (holds(verdict) || undoesOurs === true);
}

type Difference = Pick<DriftEntry, 'drift' | 'moved' | 'summary'>;

function difference(drift: Drift, moved: DriftEntry['moved'], summary: string): Difference {
  return { drift, moved, summary };
}

function findDrift(assessment: Assessment, owner: Owner): Difference {
  const { desired, record: anyRecord, inspection, action } = assessment;
  const claim = claimOn(anyRecord, owner);
  const record = claim === 'ours' ? anyRecord : null;
  const obstacle = action.do === 'report' && action.outcome !== 'drifted' ? action : null;
  if (obstacle && (!inspection || claim === 'foreign' || claim === 'moved'))
    return difference('unknown', null, obstacle.summary);
  const gitMoved = !record || !isSameSpec(record, desired);
  const { pin, verdict, diverges = [] } = record?.rollout ?? {};
  const caveat = verdict && holds(verdict) ? `, and ${verdict.summary}` : '';
  if (!inspection) return difference('in-sync', null, `matches Git${caveat}`);

  const { live, changes } = inspection;
  const hasRun = !gitMoved && verdict?.outcome === 'completed';
  const differs = inspection.differs && !(hasRun && inspection.onlyStopped);
  if (!live) {
    if (record && isCollectable(record)) {
      return gitMoved
        ? difference('git-ahead', 'git', 'Git has a change that has not run')
        : difference('in-sync', null, 'it has nothing left to run, and Nomad has collected it');
    }
    if (!pin) return difference('missing', 'git', obstacle?.summary ?? 'it is in Git, and has not been deployed');
    return difference('missing', gitMoved ? 'both' : 'live', 'it was deployed, and is no longer in Nomad');
  }
  const isAsLeft = inspection.undoesOurs || changeSinceVerdict(assessment) === null;
  const reverted = record !== null && isOwnRollback(record, inspection) && isAsLeft;
  if (reverted && verdict && !gitMoved && action.do === 'keep') return difference('git-ahead', 'git', verdict.summary);
  if (reverted && !gitMoved && differs && action.do === 'resume')
    return difference(
      'git-ahead',
      'git',
      `${record.rollout.undo ? 'Drover' : 'Nomad'} is rolling v${pin?.version} back`,
    );
  if (!differs) return difference('in-sync', null, 'matches Git');
  const fields = plural(changes.length, 'difference');
  if (!record) {
    return live.stopped
      ? difference('stopped', null, 'it is stopped, and Git wants it to run')
      : difference('modified', null, `it is not managed yet, and has ${fields} from Git`);
  }
  const liveMoved = pin
    ? !reverted && live.jobModifyIndex !== pin.jobModifyIndex && live.fingerprint !== pin.fingerprint
    : // The version that follows an intent is most likely that intent's, and its pin is about to be written.
      !isIntent(record) && live.jobModifyIndex !== record.rollout.baseIndex;
  if (obstacle?.waitsFor === 'outside value' && !liveMoved) return difference('modified', 'live', obstacle.summary);
  const moved = !liveMoved ? 'git' : gitMoved ? 'both' : 'live';
  if (live.stopped) return difference('stopped', gitMoved ? 'both' : 'live', 'it was stopped by hand');
  if (liveMoved)
    return difference('modified', moved, `it was changed by hand${gitMoved ? ', and in Git too' : ''}: ${fields}`);
  if (diverges.length > 0 && !gitMoved) return difference('modified', 'live', notConverging(diverges));
  return difference(
    'git-ahead',
    moved,
    obstacle?.summary ?? `Git has ${plural(changes.length, 'change')} not yet applied`,
  );
}

/** A look at the allocations and their checks knows more than the counters do. */
function healthNow({ stub, record, presence, outgoing, inspection }: Assessment, size: number | null): Health {
  if (outgoing === 'down' || outgoing === 'unknown') return outgoing;
  const outcome = presence?.trouble?.outcome;
  const isPurged = !stub && record?.rollout.pin?.size && keepsRunning(record.kind) && !isPruned(record);
  if (outcome !== undefined) return outcome === 'failed' ? 'down' : outcome === 'waiting' ? 'progressing' : 'unknown';
  const health = isPurged ? 'down' : healthOf(stub, size, record);
  if (!record || !inspection) return health;
  const isUp = (health === 'healthy' || health === 'unknown') && holds(record.rollout.verdict);
  if (isUp && isFailedVersion(record, inspection.live?.fingerprint)) return 'degraded';
  return health === 'unknown' && isFailing(record) ? healthSinceFailure(record, inspection) : health;
}

export function driftOf(assessment: Assessment, owner: Owner, commit: Commit | null): DriftEntry {
  const { desired, record, stub, inspection } = assessment;
  const { region, namespace, id } = desired.key;
  const found = findDrift(assessment, owner);
  const pin = record?.rollout.pin;
  const size = inspection?.live?.size ?? (pin && pin.jobModifyIndex === stub?.JobModifyIndex ? pin.size : null);
  // A purge leaves no time behind, and on older servers a scale keeps that of the version before it.
  const byHand =
    stub && nanosToMs(stub.SubmitTime) > (record?.rollout.clock.startedAt ?? 0)
      ? nanosToMs(stub.SubmitTime)
      : undefined;
  const held =
    found.drift === 'git-ahead' && record && isSameSpec(record, desired) ? record.rollout.clock.startedAt : undefined;
  const quiet = found.drift === 'in-sync' || found.drift === 'unknown';
  return {
    region,
    namespace,
    id,
    file: desired.file,
    drift: found.drift,
    moved: found.moved,
    summary: found.summary,
    since: quiet ? null : isoTime(found.moved === 'git' ? (held ?? commit?.time) : byHand),
    health: found.drift === 'unknown' && !stub ? 'unknown' : healthNow(assessment, size),
    changes: quiet || !inspection?.live ? [] : inspection.changes,
  };
}

/** A job that Git no longer has, and that no longer runs. */
export const GONE = {
  drift: 'in-sync',
  moved: null,
  since: null,
  health: 'none',
  changes: [],
  summary: 'it was removed from Git, and is stopped',
} as const;

export function unknownDrift(entry: JobEntry): DriftEntry {
  const { summary } = entry;
  return {
    ...locate(entry),
    summary,
    drift: 'unknown',
    moved: null,
    since: null,
    health: 'unknown',
    changes: [],
  };
}

/** One that is stopped or gone is as Git wants it, and one that drover.toml leaves out is no longer ours. */
export function driftOfOrphan({ record, stub, live, fate }: SurveyedOrphan): DriftEntry | undefined {
  if (!live || live.Stop || fate.is === 'dropped') return undefined;
  const health = healthOf(stub, record.rollout.pin?.size ?? null, record);
  const summary =
    fate.is === 'removed'
      ? 'it was removed from Git, and is still in Nomad'
      : `it is in Nomad, and not among this commit's jobs: ${fate.why}`;
  return {
    ...record.key,
    file: record.file,
    summary,
    drift: 'orphaned',
    moved: 'git',
    since: null,
    health,
    changes: [],
  };
}

/** Of the jobs and resources that Git no longer has, and that a survey found in Nomad. */
export function orphanDrifts({ orphans, resources }: Survey): DriftEntry[] {
  return [
    ...orphans.flatMap((orphan) => driftOfOrphan(orphan) ?? []),
    ...resources.flatMap((one) => (one.action.do === 'leave' && driftOfResource(one, null)) || []),
  ];
}

export function driftOfRevived({ record, revived }: PrunedJob): DriftEntry[] {
  const summary = 'it was pruned, and someone has started it again; Drover no longer manages it';
  return revived
    ? [{ ...unknownDrift({ ...record.key, file: record.file, summary }), drift: 'orphaned', moved: 'live' }]
    : [];
}

/** A region that has had jobs of this source may still have some, though Git sends none there now. */
export function blindSpots({ unseen, assessments, project, partial }: Survey): RenderProblem[] {
  return (partial ? [] : unseen)
    .filter((region) => !assessments.some(({ desired }) => desired.key.region === region))
    .map((region) => {
      const summary = redact(`region ${region} cannot be reached, and may have jobs that were removed from Git`, []);
      return { outcome: 'unknown', region, namespace: null, id: null, file: project.file ?? '.', summary };
    });
}

type Assessed = Pick<Survey, 'assessments' | 'resources'>;

/** In no order. The assessments may be newer than the survey's own. */
function driftEntries(survey: Survey, { assessments, resources }: Assessed): DriftEntry[] {
  const { owner, snapshot, problems, orphans } = survey;
  return [
    ...assessments.map((assessment) => driftOf(assessment, owner, snapshot.commit)),
    ...resources.flatMap((resource) => driftOfResource(resource, snapshot.commit) ?? []),
    ...[...problems, ...blindSpots(survey)].map(unknownDrift),
    ...orphans.flatMap((orphan) => driftOfOrphan(orphan) ?? []),
  ];
}

export function driftReport(survey: Survey, now: number, assessed: Assessed = survey): DriftReport {
  const { owner, snapshot } = survey;
  return {
    schema: 1,
    commit: snapshot.commit?.sha ?? null,
    name: owner.name ?? 'default',
    generatedAt: new Date(now).toISOString(),
    jobs: inReportOrder(driftEntries(survey, assessed)),
    unmanaged: survey.unmanaged().sort((a, b) => compareText(keyText(a), keyText(b))),
    warnings: [...survey.warnings, ...uncommittedWarning(survey)],
  };
}

export function uncommittedWarning({ uncommitted, snapshot }: Survey): string[] {
  if (uncommitted.length === 0 || snapshot.commit === null) return [];
  const more = uncommitted.length > 1 ? ` and ${plural(uncommitted.length - 1, 'more file')}` : '';
  return [`there are uncommitted changes to ${uncommitted[0]}${more}`];
}
