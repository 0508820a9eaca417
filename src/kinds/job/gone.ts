/** A purge or a collection takes a job's versions with it. What is left must show that none of them was a revert. */
import type { Comparison } from '../../decide/comparison.js';
import { earlierVersionsOf, unstopped } from '../../decide/rollback.js';
import type { LiveJob } from '../../model/job.js';
import type { Evaluation } from '../../model/live.js';
import type { JobRecord, Pin } from '../../model/record.js';
import type { NomadClient } from '../../nomad/client.js';
import { rememberedEvents } from '../../nomad/events.js';
import { readAllocations, readEvaluations } from '../../nomad/rollouts.js';
import { pinOf } from './submit.js';

type Traces = Pick<Comparison, 'hasUnseenVersions' | 'goneAfter' | 'isUntraced'>;

/** `known` is what an earlier look found. Its `live` is a namesake that someone has registered since. */
export async function tracesOfGone(
  nomad: NomadClient,
  record: JobRecord,
  known: Traces & Partial<Pick<Comparison, 'live'>>,
): Promise<Traces> {
  const { key, rollout } = record;
  const { pin } = rollout;
  if (rollout.mayBeReverted || known.hasUnseenVersions) return { hasUnseenVersions: true };
  if (!pin || earlierVersionsOf(record).length === 0) return {};
  const end = known.live?.createIndex ?? Infinity;
  const hasRegister = (evaluations: readonly Evaluation[], after: number): boolean =>
    evaluations.some(
      ({ TriggeredBy, JobModifyIndex: at = 0 }) => TriggeredBy === 'job-register' && at > after && at < end,
    );
  const kept = await readEvaluations(nomad, key);
  // Nomad collects the oldest first.
  const isWhole = kept.some(({ JobModifyIndex }) => JobModifyIndex === pin.jobModifyIndex);
  const shown = known.goneAfter ?? rollout.goneAfter ?? (isWhole ? pin.jobModifyIndex : undefined);
  if (shown !== undefined && !hasRegister(kept, shown)) return { hasUnseenVersions: false, goneAfter: shown };
  // A replay takes a second, so an operator makes it once.
  if (known.isUntraced) return { hasUnseenVersions: hasRegister(kept, pin.jobModifyIndex), isUntraced: true };

  const events = await rememberedEvents(nomad, key);
  const last = events.jobs.findLast(({ CreateIndex }) => CreateIndex === pin.createIndex);
  const isAsDeployed = last !== undefined && hasSpecOf(record, last);
  const goneAfter = isAsDeployed ? last.JobModifyIndex : pin.jobModifyIndex;
  // Registering these makes no evaluation.
  const isEdited = last !== undefined && !isAsDeployed && ['periodic', 'parameterized'].includes(record.kind);
  if (isEdited || hasRegister([...kept, ...events.evaluations], goneAfter)) return { hasUnseenVersions: true };
  const isShown = isAsDeployed || events.since <= goneAfter || (await ranLast(nomad, record, pin, end));
  return { hasUnseenVersions: false, ...(isShown ? { goneAfter } : { isUntraced: true }) };
}

function hasSpecOf({ keepCount, rollout: { pin } }: JobRecord, job: LiveJob): boolean {
  const forms = [job, { ...job, Stop: false }, { ...job, ...unstopped(job) }];
  return forms.some((one) => pinOf(one, keepCount).fingerprint === pin?.fingerprint);
}

/** Older servers send no event for a purge, but keep the job's allocations for an hour. */
async function ranLast(nomad: NomadClient, { key }: JobRecord, pin: Pin, end: number): Promise<boolean> {
  const all = await readAllocations(nomad, key, { all: true });
  const own = all.filter(({ CreateIndex }) => CreateIndex >= pin.createIndex && CreateIndex < end);
  return Math.max(...own.map(({ JobVersion }) => JobVersion)) === pin.version;
}
