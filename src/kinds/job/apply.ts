/** Registers Git's job: the intent first, then the register call that enforces its base, then the verdict. */
import { isSameSpec } from '../../decide/action.js';
import { withLiveCounts } from '../../decide/counts.js';
import { withPackMeta } from '../../decide/pack-meta.js';
import { explained } from '../../decide/evidence.js';
import { startsNothing } from '../../decide/judge.js';
import { maskChanges } from '../../decide/mask.js';
import { unplaceableIn } from '../../decide/placement.js';
import { tidyReasons } from '../../decide/reasons.js';
import { openRollout } from '../../decide/records.js';
import { redactorFor } from '../../decide/redactor.js';
import { plainResult } from '../../decide/results.js';
import { MAY_HAVE_RUN } from '../../decide/runs.js';
import type { RenderedJob } from '../../model/desired.js';
import { type Job, keepsRunning, kindOf, type LiveJob, runsToCompletion } from '../../model/job.js';
import type { PublicText } from '../../model/public-text.js';
import { type Cause, isIntent, type JobRecord, verdictOf, withHistory } from '../../model/record.js';
import type { JobResult } from '../../model/report.js';
import { isNomadError } from '../../nomad/errors.js';
import { planJob, readJob, type Registration } from '../../nomad/jobs.js';
import { outlastCall } from './calls.js';
import { mayBeCollected } from './collected.js';
import { refusalOf } from './inspect.js';
import { OpenIntent } from './intent.js';
import { STALE, type Work } from '../kind.js';
import { entering, type RolloutContext } from './context.js';
import { withMadeSecrets } from './made-secrets.js';
import { changesAgainst, pinOf, stopAndSettle, type Submitted, submitJob } from './submit.js';
import { tryChecks } from './try-checks.js';
import { vacateDeadPlaces } from './vacate.js';
import { Tracker } from './tracker.js';

const MOST_DIVERGING_FIELDS = 5;

export async function* applyJob(context: RolloutContext, cause: Cause): Work {
  const { turn, permit } = context;
  const { desired, inspection } = context.assessment;
  yield entering('queued', permit);
  const doubt = await doubtAboutEarlierIntent(context);
  if (doubt === 'moved') return STALE;
  if (doubt) return yield* new Tracker(context, doubt).conclude({ ...doubt.rollout, verdict: MAY_HAVE_RUN });
  await turn.acquire();
  if ((await permit.objection('recent')) !== null) return STALE;
  yield entering('registering', permit, inspection?.unplaceable);

  const { job: wanted, submission, publicText } = await desired.load();
  const over = (live: Job | null): Job =>
    withLiveCounts(withPackMeta(wanted, live, desired.inputs), live, desired.settings.keepCount);
  const job = over(inspection?.counts ?? null);
  const isVerified = cause !== 'heal' && keepsRunning(kindOf(job));
  const refusal =
    (isVerified ? await refuseIfUnverifiable(context) : null) ?? (await refuseIfUnplaceable(context, job));
  if (refusal) return { ended: 'setback', result: refusal };
  turn.signal.throwIfAborted();
  const stopped = await restartIfAsked(context, cause);
  if (stopped === 'moved') return STALE;
  // An autoscaler may have set a count while the job was being stopped.
  const base = stopped
    ? { job: over(stopped), baseIndex: stopped.JobModifyIndex }
    : { job, baseIndex: inspection?.live?.jobModifyIndex ?? 0 };
  return yield* register(context, cause, { ...base, submission }, publicText);
}

/** A version that could never pass its checks is not started, since it would run unjudged until its timeout. */
export async function refuseIfUnverifiable({
  cluster,
  assessment: { desired },
}: RolloutContext): Promise<JobResult | null> {
  const fatal = (await tryChecks(cluster, desired, { live: false, coming: [] })).find(({ isFatal }) => isFatal);
  return fatal ? plainResult(desired, 'invalid', fatal.words) : null;
}

/** The dry run is made now, and not with the assessment: jobs ahead in the queue may have taken the room, or freed it. */
async function refuseIfUnplaceable(
  { cluster, assessment: { desired } }: RolloutContext,
  job: Job,
): Promise<JobResult | null> {
  if (desired.settings.onUnplaceable !== 'fail') return null;
  try {
    const plan = await planJob(cluster.nomad, desired.key, job);
    const unplaceable = unplaceableIn(plan, job);
    if (unplaceable.length === 0) return null;
    const reasons = tidyReasons(unplaceable, redactorFor(await withMadeSecrets(desired, job), job));
    return plainResult(desired, 'unplaceable', explained('not registered, as it would not fit', reasons), reasons);
  } catch (error) {
    if (isNomadError(error, 'refused')) return plainResult(desired, 'invalid', await refusalOf(error, desired, job));
    throw error;
  }
}

/**
 * Gives the job as it has stopped it, or null if there was none to stop. The record keeps asking for the restart until
 * the intent replaces it, so a job that was stopped is not left so by a process that dies.
 */
async function restartIfAsked(
  { cluster, assessment, turn, permit }: RolloutContext,
  cause: Cause,
): Promise<LiveJob | 'moved' | null> {
  const { desired, record, recordIndex, inspection } = assessment;
  const { key } = desired;
  const live = inspection?.live;
  if (cause !== 'retry' || record?.retry !== 'restart' || !live || live.stopped) return null;
  // A stop cannot be made conditional, and another process may have done the restart while this one was queued.
  const [stored, before] = await Promise.all([cluster.ledger(key.region).readRecord(key), readJob(cluster.nomad, key)]);
  if (stored.index !== recordIndex || before?.JobModifyIndex !== live.jobModifyIndex) return 'moved';
  if ((await permit.objection('exact')) !== null) return 'moved';
  await vacateDeadPlaces(cluster.nomad, desired, before, turn.signal);
  await stopAndSettle(cluster.nomad, key, turn.signal);
  const stopped = await readJob(cluster.nomad, key);
  return stopped?.Stop ? stopped : 'moved';
}

/**
 * An earlier process wrote an intent for this batch job, and Nomad has no such job. Gives that intent if the job may have
 * run, and null if it may be registered now.
 */
async function doubtAboutEarlierIntent(context: RolloutContext): Promise<JobRecord | 'moved' | null> {
  const { cluster, assessment, turn } = context;
  const { desired, record, recordIndex } = assessment;
  if (!record || !isIntent(record) || !isSameSpec(record, desired) || record.retry !== null) return null;
  if (!runsToCompletion(record.kind) || record.rollout.baseIndex > 0) return null;
  // Nomad can enforce only that there is no such job, which is true again once it has been collected.
  if (!(await mayBeCollected(cluster.nomad, record, recordIndex))) {
    if ((await outlastCall(cluster, desired.key, recordIndex, turn.signal)) === 'moved') return 'moved';
    if (!(await mayBeCollected(cluster.nomad, record, recordIndex))) return null;
  }
  return record;
}

async function* register(
  context: RolloutContext,
  cause: Cause,
  registration: Registration,
  publicText: PublicText,
): Work {
  const { cluster, assessment, permit } = context;
  const { desired } = assessment;
  const { job, baseIndex } = registration;
  const open = await OpenIntent.write(context, (until) => {
    const attribution = permit.attribution();
    const opened = openRollout(assessment, { cause, kind: kindOf(job), baseIndex, pin: null, until }, attribution);
    const note = permit.override();
    return note ? withHistory(opened, { at: attribution.now, ...note }) : opened;
  });
  const intent = open.record;

  let submitted: Submitted;
  try {
    const onLanded = (): void => void (startsNothing(job, { isNew: baseIndex === 0 }) && context.turn.release());
    submitted = await submitJob(cluster.nomad, desired.key, registration, { precautions: open, onLanded });
  } catch (error) {
    if (!open.wasSent || (isNomadError(error) && error.unapplied)) await open.withdraw();
    if (!isNomadError(error, 'refused') || !error.unapplied) throw error;
    return { ended: 'setback', result: plainResult(desired, 'invalid', await refusalOf(error, desired, job)) };
  }

  if (submitted.result === 'registered') {
    // What Nomad says of the rollout is masked by this very render.
    if (desired.secrets.length === 0) desired.unload();
    return (await open.undoIfLate(submitted))
      ? STALE
      : yield* followSubmitted(context, intent, { job, publicText }, submitted);
  }
  if (submitted.result === 'withheld' && open.wasSent) return STALE;
  if (submitted.result !== 'vanished') return open.withdraw().then(() => STALE);
  const verdict = runsToCompletion(intent.kind)
    ? verdictOf('unknown', 'it was purged or collected before its result was seen')
    : verdictOf('superseded', 'it was purged as soon as it was registered');
  return yield* new Tracker(context, intent).conclude({ ...intent.rollout, verdict });
}

async function* followSubmitted(
  context: RolloutContext,
  intent: JobRecord,
  { job, publicText }: Pick<RenderedJob, 'job' | 'publicText'>,
  { version, live }: Extract<Submitted, { result: 'registered' }>,
): Work {
  const { desired, record } = context.assessment;
  const tracker = new Tracker(context, intent);
  const pin = pinOf(version, desired.settings.keepCount);
  if (pin.jobModifyIndex !== intent.rollout.baseIndex) {
    const left = (await changesAgainst(context.cluster.nomad, desired.key, job, version).catch(() => null)) ?? [];
    const masking = { publicText, secrets: desired.secrets, flagValues: [], showsLive: false, showSecrets: false };
    const fields = maskChanges(left.slice(0, MOST_DIVERGING_FIELDS), masking).map(({ path }) => path);
    const diverges = tidyReasons(fields, redactorFor(desired.secrets, job));
    return yield* tracker.follow({ ...intent.rollout, pin, diverges }, { late: false, justRead: live });
  }
  // Nomad saw nothing to change, so the old version's verdict is this spec's too.
  const before = record?.rollout;
  const verdict = before?.pin?.jobModifyIndex === pin.jobModifyIndex && before.verdict?.final ? before.verdict : null;
  const rollout = {
    ...intent.rollout,
    cause: 'found',
    planned: true,
    pin,
    soaks: before?.soaks === true && !verdict,
    verdict,
  } as const;
  return yield* verdict ? tracker.conclude(rollout) : tracker.follow(rollout, { late: true, justRead: live });
}
