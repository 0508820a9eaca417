/** A held job is left alone whatever is done to it in Nomad, so its verdict can come to be about what no longer runs. */
import { groupsOf, kindOf, type LiveJob, runsToCompletion } from '../model/job.js';
import {
  type EarlierVersion,
  holds,
  isHeld,
  type JobRecord,
  type Pin,
  type Undo,
  type Verdict,
  verdictOf,
  wasAborted,
} from '../model/record.js';
import type { Health, JobResult } from '../model/report.js';
import type { Assessment, Inspection } from './assessment.js';
import { earlierVersionsOf, goodVersionsOf, nameOfVersion } from './rollback.js';

const STOPPED = 'it is stopped now';
const WENT_BACK = 'Nomad went back to';

/** What has become of the job since its verdict; null if that still describes it. */
export function sinceVerdict(assessment: Assessment): string | null {
  const isDown = assessment.action.do === 'keep' && assessment.outgoing === 'down';
  return changeSinceVerdict(assessment) ?? (isDown ? 'the restored version is down now' : null);
}

export function changeSinceVerdict({ record, action, inspection }: Assessment): string | null {
  if (action.do !== 'keep' || !record || !inspection || !isHeld(record) || runsToCompletion(record.kind)) return null;
  const { live } = inspection;
  if (!live) return 'it is no longer in Nomad';
  const { pin, undo, verdict } = record.rollout;
  if (live.jobModifyIndex === (undo?.pin ?? pin)?.jobModifyIndex) return null;
  if (live.stopped) return STOPPED;
  if (isAsLeft(record, live)) return null;
  if (inspection.undoesOurs) {
    const isTold = verdict?.summary.startsWith(WENT_BACK);
    return isTold ? null : `Nomad's auto_revert has made v${live.version} of an earlier version`;
  }
  const good = goodVersionsOf(record).findLast(({ fingerprint }) => fingerprint === live.fingerprint);
  return `v${live.version} is live now, ${good ? `with the spec of v${good.version}` : 'with no verdict of its own'}`;
}

/** What someone has made of the version that they reverted to, before a pass saw the revert; null if nothing. */
export function sinceRevert({ by, pin, to }: Undo, live: LiveJob | null): string | null {
  if (by !== 'revert' || !pin || pin.fingerprint === to.fingerprint) return null;
  return live?.Stop ? STOPPED : `v${pin.version} is live now, and was changed by hand`;
}

/** Whether a service's verdict holds it, and has not put a good version in its place. Running is then no proof of health. */
export function isFailing(record: JobRecord | null): record is JobRecord {
  const verdict = record?.rollout.verdict ?? null;
  return record !== null && !runsToCompletion(record.kind) && holds(verdict) && verdict?.outcome !== 'rolled-back';
}

/** For a failing job whose allocations all run, at a version that someone has made since. */
export function healthSinceFailure(record: JobRecord, { live, onlyCounts }: Inspection): Health {
  if (!live) return 'unknown';
  if (isAsLeft(record, live)) return 'degraded';
  if (goodVersionsOf(record).some(({ fingerprint }) => fingerprint === live.fingerprint)) return 'healthy';
  return onlyCounts ? 'degraded' : 'unknown';
}

/** Nomad's `auto_revert` goes back to any version that was healthy, also one that went on to fail its checks. */
export function isFailedVersion(record: JobRecord, fingerprint: string | undefined): boolean {
  const same = earlierVersionsOf(record).filter((one) => one.fingerprint === fingerprint);
  // One that was replaced before its verdict is not known to be bad.
  const hasBadVerdict = record.history.some(
    ({ event, version }) => /^(failed|rolled-back)$/.test(event) && same.some((one) => one.version === version),
  );
  return hasBadVerdict && same.every(({ failed }) => failed);
}

/** `verdict`, unless it calls the way back to such a version a rollback, or to one that owes checks. */
export function withoutFalseRollback(
  verdict: Verdict<string>,
  record: JobRecord,
  live: () => { readonly job: LiveJob; readonly pin: Pin } | null,
): Verdict<string> {
  const { job, pin } = (verdict.outcome === 'rolled-back' && live()) || {};
  if (!job || !pin) return verdict;
  const same = earlierVersionsOf(record).filter((one) => one.fingerprint === pin.fingerprint);
  const isUnverified = record.rollout.verification && same.length > 0 && same.every(({ failed }) => failed);
  const flaw = isFailedVersion(record, pin.fingerprint)
    ? 'had failed too'
    : isUnverified
      ? 'was never verified'
      : unverifiedGroup(
          same.findLast(({ failed }) => !failed),
          job,
        );
  return withFlaw(verdict, `${WENT_BACK} v${verdict.rolledBackTo}`, flaw);
}

/** The same for a rollback by Drover or by a person. Counts stay as they are, so a group can run that `to` never ran. */
export function withoutFalseUndo(verdict: Verdict<string>, { to }: Undo, live: LiveJob | null): Verdict<string> {
  if (verdict.outcome !== 'rolled-back' || !live) return verdict;
  return withFlaw(verdict, `it is back at ${nameOfVersion(to)}`, unverifiedGroup(to, live));
}

function unverifiedGroup(version: EarlierVersion | undefined, live: LiveJob): string | null {
  const runs = groupsOf(live).some(({ Name, Count }) => Count !== 0 && version?.postponed?.includes(Name));
  return runs ? 'was never verified with a group that runs now' : null;
}

function withFlaw(verdict: Verdict<string>, present: string, flaw: string | null): Verdict<string> {
  return withPresent(verdict, flaw && `${present}, which ${flaw}`);
}

/** Once Nomad has collected a failed deployment, it can even begin another for the same version. */
export function withoutLostAbort(verdict: Verdict<string>, record: JobRecord, version: number): Verdict<string> {
  const isLost = verdict.final && ['deployed', 'unknown'].includes(verdict.outcome) && wasAborted(record, version);
  return isLost ? verdictOf('failed', `v${version} failed: someone aborted its rollout`) : verdict;
}

/** Whether the job has a later version than those that a verdict which holds it speaks of. */
export function isPastVerdict(verdict: Verdict, pin: Pin, live: LiveJob | null): boolean {
  if (!holds(verdict) || !live || runsToCompletion(kindOf(live))) return false;
  return live.Version > pin.version + (verdict.outcome === 'failed' ? 0 : 1);
}

/** `rolled-back` would say that a restored version runs and is healthy, so the outcome is `failed`. */
export function withPresent<T extends JobResult | Verdict<string>>(result: T, present: string | null): T {
  if (present === null) return result;
  return { ...result, outcome: 'failed', rolledBackTo: null, summary: `${present}; before that: ${result.summary}` };
}

/** Whether the live version is the one that the rollout ended with, or that one scaled. */
function isAsLeft(record: JobRecord, live: Pin): boolean {
  const { pin, undo, verdict } = record.rollout;
  if (undo) return live.fingerprint === (undo.pin ?? undo.base).fingerprint;
  if (verdict?.outcome !== 'rolled-back' && verdict?.outcome !== 'rollback-failed')
    return live.fingerprint === pin?.fingerprint;
  // Nomad's own rollback is the next version, and its fingerprint is known only if the record has what it restored.
  const good = goodVersionsOf(record);
  const restored = good.findLast(({ version }) => version === verdict.rolledBackTo) ?? good.at(-1);
  return (
    (live.createIndex === pin?.createIndex && live.version === pin.version + 1) ||
    live.fingerprint === restored?.fingerprint
  );
}

/** A standby can reach a verdict before its leader has written that one down. */
export function withSaid(assessment: Assessment, said: JobResult | null | undefined): Assessment {
  const { record } = assessment;
  if (!said || !record?.rollout.pin || record.rollout.verdict || said.version !== record.rollout.pin.version)
    return assessment;
  const verdict = verdictOf(said.outcome, said.summary, { final: false });
  return { ...assessment, record: { ...record, rollout: { ...record.rollout, verdict } } };
}
