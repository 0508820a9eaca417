/** One job's rollout, from the intent to the verdict, with every step in the ledger so that another process can finish it. */
import { withLiveCounts } from '../../decide/counts.js';
import { openRollout } from '../../decide/records.js';
import { MAY_HAVE_RUN } from '../../decide/runs.js';
import type { Job, LiveJob } from '../../model/job.js';
import { type JobRecord, verdictOf } from '../../model/record.js';
import { isNomadError } from '../../nomad/errors.js';
import { readJob } from '../../nomad/jobs.js';
import { applyJob } from './apply.js';
import { mayBeCollected } from './collected.js';
import { type Ending, type Run, STALE } from '../kind.js';
import { settleRecord } from './settle.js';
import { findSubmitted, pinOf } from './submit.js';
import { Tracker } from './tracker.js';

export async function runRollout(run: Run): Promise<Ending> {
  const { action, record } = run.assessment;
  try {
    if (run.assessment.unsettled) return await settleRecord(run);
    if (action.do === 'apply') return await applyJob(run, action.cause);
    run.turn.setBusy(true);
    return await (action.do === 'resume' && record ? resume(run, record) : takeAsFound(run));
  } catch (error) {
    if (isNomadError(error, 'conflict')) return STALE;
    throw error;
  }
}

async function takeAsFound(run: Run): Promise<Ending> {
  const { cluster, assessment, host } = run;
  const { desired, inspection, recordIndex } = assessment;
  if (!inspection?.live || !(await host.isCurrent('recent'))) return STALE;
  const { kind, stopped, hasIdleGroup, ...pin } = inspection.live;
  const found = openRollout(
    assessment,
    { cause: 'found', kind, baseIndex: pin.jobModifyIndex, pin },
    host.attribution(),
  );
  await cluster.ledger(desired.key.region).writeRecord(desired.key, found, recordIndex);
  return new Tracker(run, found).follow({ ...found.rollout, pin }, { late: true });
}

/** Picks up where another process, or an earlier pass, left off. */
async function resume(run: Run, record: JobRecord): Promise<Ending> {
  const { desired, recordIndex } = run.assessment;
  const { keepCount } = desired.settings;
  const { rollout } = record;
  const tracker = new Tracker(run, record);
  if (rollout.pin) return tracker.follow({ ...rollout, pin: rollout.pin }, { late: true });

  const { job } = await desired.load();
  const jobFor = (candidate: LiveJob): Job => withLiveCounts(job, candidate, keepCount);
  const found = await findSubmitted(run.cluster.nomad, desired.key, rollout.baseIndex, jobFor);
  if (await mayBeCollected(run.cluster.nomad, record, recordIndex)) {
    return tracker.conclude({ ...rollout, verdict: MAY_HAVE_RUN });
  }
  if (found === 'untouched') return STALE;
  if (found.result === 'registered')
    return tracker.follow({ ...rollout, pin: pinOf(found.version, keepCount) }, { late: true });
  if (rollout.baseIndex > 0 && !(await readJob(run.cluster.nomad, desired.key))) {
    // Nomad collects a stopped job by itself. That is no change by hand, and Git's change is still owed.
    const rebased = { ...record, rollout: { ...rollout, baseIndex: 0 } };
    await run.cluster.ledger(desired.key.region).writeRecord(desired.key, rebased, recordIndex);
    return STALE;
  }
  await tracker.save({ ...rollout, verdict: verdictOf('superseded', 'someone else changed the job first') });
  return STALE;
}
