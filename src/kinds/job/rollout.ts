/** One job's rollout, from the intent to the verdict, with every step in the ledger so that another process can finish it. */
import { beginsChecks, isJudgedAnew } from '../../decide/assessment.js';
import { withLiveCounts } from '../../decide/counts.js';
import { withPackMeta } from '../../decide/pack-meta.js';
import { openRollout, refreshed, withUndo } from '../../decide/records.js';
import { MAY_HAVE_RUN } from '../../decide/runs.js';
import { REVERTED } from '../../decide/undone.js';
import { canaryUpdates } from '../../decide/verify.js';
import type { Job, LiveJob } from '../../model/job.js';
import { type EarlierVersion, type JobRecord, type Undo, verdictOf } from '../../model/record.js';
import { isNomadError } from '../../nomad/errors.js';
import { readJob } from '../../nomad/jobs.js';
import { applyJob, refuseIfUnverifiable } from './apply.js';
import { mayBeCollected } from './collected.js';
import { STALE, type Work } from '../kind.js';
import type { RolloutContext } from './context.js';
import { settleRecord } from './settle.js';
import { findSubmitted, pinOf } from './submit.js';
import { resumeUndo, Tracker } from './tracker.js';

export async function* runRollout(context: RolloutContext): Work {
  const { action, record } = context.assessment;
  try {
    if (context.assessment.unsettled) return yield* settleRecord(context);
    if (action.do === 'apply') return yield* applyJob(context, action.cause);
    context.turn.claim();
    if (action.do === 'follow' && action.reverted && record) return yield* noteRevert(context, record, action.reverted);
    return yield* action.do === 'resume' && record ? resume(context, record) : takeAsFound(context);
  } catch (error) {
    if (isNomadError(error, 'conflict')) return STALE;
    throw error;
  }
}

async function* takeAsFound(context: RolloutContext): Work {
  const { cluster, assessment, permit } = context;
  const { desired, inspection, recordIndex } = assessment;
  if (!inspection?.live || !(await permit.isCurrent('recent'))) return STALE;
  const { kind, stopped, hasIdleGroup, ...pin } = inspection.live;
  const found = openRollout(
    assessment,
    { cause: 'found', kind, baseIndex: pin.jobModifyIndex, pin },
    permit.attribution(),
  );
  await cluster.ledger(desired.key.region).writeRecord(desired.key, found, recordIndex);
  return yield* new Tracker(context, found).follow({ ...found.rollout, pin }, { late: true });
}

/** `nomad job revert` to a version that Drover deployed is what people type in an incident, so it counts as a rollback. */
async function* noteRevert(context: RolloutContext, record: JobRecord, to: EarlierVersion): Work {
  const { cluster, assessment, permit } = context;
  const { inspection, recordIndex } = assessment;
  if (!inspection?.live || !record.rollout.pin || !(await permit.isCurrent('exact'))) return STALE;
  const { kind, stopped, hasIdleGroup, ...pin } = inspection.live;
  const { jobModifyIndex, fingerprint } = record.rollout.pin;
  // With --adopt, this may be the first that the record hears of its new owner.
  const undone = withUndo(refreshed(record, assessment, permit.attribution().owner), {
    why: REVERTED,
    reasons: [],
    by: 'revert',
    to,
    base: { jobModifyIndex, fingerprint },
    pin,
    startedAt: permit.attribution().now,
  });
  await cluster.ledger(record.key.region).writeRecord(record.key, undone, recordIndex);
  return yield* resumeUndo(context, undone);
}

/** Its register call may have landed though the record does not say so. */
async function isCalledOff({ cluster, assessment }: RolloutContext, { base }: Undo): Promise<boolean> {
  const { key, settings } = assessment.desired;
  const live = isJudgedAnew(assessment) && (await readJob(cluster.nomad, key));
  return Boolean(live && !live.Stop && pinOf(live, settings.keepCount).fingerprint === base.fingerprint);
}

/** Picks up where another process, or an earlier pass, left off. */
async function* resume(context: RolloutContext, record: JobRecord): Work {
  const { desired, recordIndex } = context.assessment;
  const { keepCount } = desired.settings;
  const { rollout } = record;
  if (rollout.undo && !(await isCalledOff(context, rollout.undo))) return yield* resumeUndo(context, record);
  const refusal = beginsChecks(context.assessment) && (await refuseIfUnverifiable(context));
  if (refusal) return { ended: 'setback', result: refusal };
  const tracker = new Tracker(context, record);
  if (rollout.pin) return yield* tracker.follow({ ...rollout, pin: rollout.pin }, { late: true });

  const { job } = await desired.load();
  const jobFor = (candidate: LiveJob): Job =>
    withLiveCounts(withPackMeta(job, candidate, desired.inputs), candidate, keepCount);
  const found = await findSubmitted(context.cluster.nomad, desired.key, rollout.baseIndex, jobFor);
  if (await mayBeCollected(context.cluster.nomad, record, recordIndex)) {
    return yield* tracker.conclude({ ...rollout, verdict: MAY_HAVE_RUN });
  }
  if (found === 'untouched') return STALE;
  if (found.result === 'registered')
    return yield* tracker.follow({ ...rollout, pin: pinOf(found.version, keepCount) }, { late: true });
  // Someone may have stopped its canaries.
  const isOwed = rollout.cause === 'retry' || canaryUpdates(job).length === 0;
  if (isOwed && rollout.baseIndex > 0 && !(await readJob(context.cluster.nomad, desired.key))) {
    // Nomad collects a stopped job by itself. That is no change by hand, and Git's change is still owed.
    const rebased = { ...record, rollout: { ...rollout, baseIndex: 0 } };
    await context.cluster.ledger(desired.key.region).writeRecord(desired.key, rebased, recordIndex);
    return STALE;
  }
  await tracker.save({ ...rollout, verdict: verdictOf('superseded', 'someone else changed the job first') });
  return STALE;
}
