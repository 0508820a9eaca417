/** What verification a new rollout owes, given what its spec and those before it have been through. */
import type { DesiredJob } from '../model/desired.js';
import { keepsRunning } from '../model/job.js';
import { isGood } from '../model/outcome.js';
import { holdTime } from '../model/project.js';
import { type EarlierVersion, holds, isPruned, type JobRecord, type Rollout } from '../model/record.js';
import { newVerification, type Verification } from '../model/verification.js';
import { isSameSpec } from './action.js';
import type { Assessment } from './assessment.js';
import { begunAgain, UNDOES_NOTHING } from './changed-checks.js';
import { earlierVersionsAfter, goodVersionsOf, hasRunWell } from './rollback.js';

type Known = Pick<Assessment, 'desired' | 'record'> & Partial<Pick<Assessment, 'inspection'>>;
type Start = Pick<Rollout, 'cause' | 'pin'> & Pick<JobRecord, 'kind'> & { readonly baseIndex?: number };

export function isContinuedBy(record: JobRecord, desired: DesiredJob): boolean {
  return isSameSpec(record, desired) && !isPruned(record);
}

export function inheritedVersions(record: JobRecord | null): readonly EarlierVersion[] {
  return record && !record.released ? earlierVersionsAfter(record) : [];
}

/** A change by hand is no way round the checks, and makes no smoke test run again. */
export function verificationFor(
  { desired, record, inspection }: Known,
  { cause, kind, pin, baseIndex }: Start,
  now: number,
): Verification | undefined {
  if (holdTime(desired.settings) === null || !keepsRunning(kind)) return undefined;
  const continued = record && isContinuedBy(record, desired) ? record : null;
  // Nor is running a change by hand before committing it.
  const tried = inheritedVersions(record).findLast(
    ({ spec, fingerprint, failed }) =>
      !failed && (fingerprint === pin?.fingerprint || spec?.specHash === desired.specHash),
  );
  const isUntried = !continued && !tried;
  const restored = continued ? undefined : restoredAsGitHasIt({ desired, record, inspection });
  const good = restored ?? (continued ? undefined : cause === 'found' ? tried : lastGoodAsGitHasIt(record, desired));
  if (good && good.checks !== desired.settings.checksMark)
    return { ...newVerification(now, { restores: false }), ...(cause !== 'found' && UNDOES_NOTHING) };
  // Queries may still read what the bad version did, and a failure would go back further than anyone has asked.
  if (good && (cause !== 'found' || good.postponed)) {
    const { postponed } = good;
    return { ...newVerification(now, { restores: true }), returns: true, ...(postponed && { postponed }) };
  }
  if (restored) return undefined;
  const { verification, verdict, undo } = continued?.rollout ?? {};
  const wentWell = verdict && isGood(verdict.outcome);
  const hasNewChecks = continued !== null && continued.checks !== desired.settings.checksMark;
  // What ran well under other checks is not undone by these, which may be the mistake.
  const last = inheritedVersions(record).findLast(hasRunWell);
  const ranWell =
    last?.spec &&
    isSameSpec(last.spec, desired) &&
    (last.failed === true || last.checks !== desired.settings.checksMark);
  const afresh = {
    ...newVerification(now, { restores: cause !== 'found' }),
    ...(ranWell && cause !== 'found' && UNDOES_NOTHING),
  };
  // A job that has vanished has taken with it any sign that someone had fled from this version.
  if (cause === 'heal' && baseIndex === 0 && wentWell) return afresh;
  const isOwed = verification && (verification.postponed || !wentWell);
  if (isOwed && cause !== 'retry' && !undo && !holds(verdict ?? null))
    return {
      ...(hasNewChecks ? begunAgain(verification, continued) : verification),
      window: null,
      canariesPassed: false,
    };
  // What a person has put back by hand is judged, and is not taken from them.
  return cause === 'git' || cause === 'retry' || isOwed || isUntried || undo || hasNewChecks ? afresh : undefined;
}

/** The version that a rollback would restore, or is restoring, if Git asks for that one. */
function lastGoodAsGitHasIt(record: JobRecord | null, desired: DesiredJob): EarlierVersion | undefined {
  const good = inheritedVersions(record).filter(({ failed }) => !failed);
  const target = record?.rollout.undo?.to.spec ?? good.at(-1)?.spec;
  return good.findLast(({ spec }) => spec && spec.specHash === target?.specHash && isSameSpec(spec, desired));
}

/** The good version that a rollback has put in place, if Git now asks for no more than to undo what the rollback altered in it. */
function restoredAsGitHasIt({ desired, record, inspection }: Known): EarlierVersion | undefined {
  const { undo, verdict } = record?.rollout ?? {};
  const live = inspection?.live;
  if (verdict?.outcome !== 'rolled-back' || !live || live.stopped || live.fingerprint !== undo?.pin?.fingerprint)
    return undefined;
  const isSame = inspection.onlyAutoRevert === true || (undo.to.spec !== null && isSameSpec(undo.to.spec, desired));
  const isKnownGood = record && goodVersionsOf(record).some(({ version }) => version === undo.to.version);
  return isSame && isKnownGood ? undo.to : undefined;
}
