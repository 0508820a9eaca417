/** Follows a rollout, writing what it finds to the job's record before telling anyone. */
import { isDeepStrictEqual } from 'node:util';
import { isSameSpec } from '../../decide/action.js';
import { handedOver, hasOtherChecks, isJudgedOtherwise, unverified } from '../../decide/changed-checks.js';
import { isPastVerdict, withoutFalseRollback, withoutLostAbort } from '../../decide/moved-on.js';
import { maskedVerdict, tidyReasons } from '../../decide/reasons.js';
import { advanceRollout, isSameRollout, withUndo } from '../../decide/records.js';
import { type Redactor, redactorFor } from '../../decide/redactor.js';
import { asUnchanged, plainResult, recordedResult, rolloutResult } from '../../decide/results.js';
import { isKnownVersion, versionToRestore } from '../../decide/rollback.js';
import type { FollowPolicy } from '../../decide/step.js';
import type { Ending, Update } from '../../decide/transitions.js';
import { type Ledger, readable } from '../../ledger/ledger.js';
import type { DesiredJob } from '../../model/desired.js';
import { describeError } from '../../model/errors.js';
import { keepsRunning, type LiveJob } from '../../model/job.js';
import { isBad } from '../../model/outcome.js';
import { type JobRecord, type Pin, type Rollout, type Verdict, wasAborted, withHistory } from '../../model/record.js';
import type { Finder } from '../../model/escapes.js';
import { redact, type Redacted } from '../../model/secrets.js';
import { lastWords } from './last-words.js';
import { heldByOthers, withMadeSecrets } from './made-secrets.js';
import { finderOfValues } from './variable-values.js';
import { followRollout, type FollowRequest, type Look } from './follow.js';
import { RECORDED, STALE, type Work } from '../kind.js';
import type { RolloutContext } from './context.js';
import { abortCanaries, followUndo } from './restore.js';
import { pinOf } from './submit.js';
import { Verifier } from './verifier.js';
import { watchRecord } from './watch-record.js';
import { unconfirmedRestore } from './phantoms.js';
import { readVitals } from './vitals.js';

type Pinned = Rollout & { readonly pin: Pin };

interface Arrival {
  /** The version was there before this run, so the first look may find that it is all over. */
  readonly late: boolean;
  readonly justRead?: LiveJob;
}

export class Tracker {
  private readonly desired: DesiredJob;
  private readonly ledger: Ledger;
  private saved: Rollout;

  constructor(
    private readonly context: RolloutContext,
    private readonly record: JobRecord,
  ) {
    this.desired = context.assessment.desired;
    this.ledger = context.cluster.ledger(record.key.region);
    this.saved = record.rollout;
  }

  async *follow(start: Pinned, arrival: Arrival): Work {
    try {
      return yield* this.followToEnd(start, arrival);
    } catch (error) {
      // Whoever takes over must find that the intent became a version.
      if (this.saved.pin === null) await this.save(start).catch(() => undefined);
      throw error;
    }
  }

  /** Records and reports a rollout that needs no following. */
  async *conclude(rollout: Rollout): Work {
    await this.save(rollout);
    if (await this.isDownSince(rollout.verdict)) return STALE;
    yield verdictOn(this.desired, rollout, { isNews: rollout.cause !== 'found' });
    return RECORDED;
  }

  /** Does nothing if the record has moved on to another rollout. */
  async save(rollout: Rollout): Promise<void> {
    if (isDeepStrictEqual(rollout, this.saved)) return;
    await this.ledger.updateRecord(this.record.key, (current) =>
      this.isOurs(current, rollout)
        ? advanceRollout(current, rollout, this.context.permit.attribution().now)
        : undefined,
    );
    this.saved = rollout;
  }

  /** Nomad updates an allocation in place, and calls that done, whether or not it has a process. */
  private async doubtAfterRestore(redact: Redactor): Promise<Ending | null> {
    const { cluster } = this.context;
    const [{ key }, confirmedAt] = [this.record, cluster.nomad.now(this.record.key.region)];
    const vitals = unconfirmedRestore(cluster, this.record) !== null && (await readVitals(cluster, key));
    if (!vitals) return null;
    if (vitals.state === 'up')
      return this.ledger.updateRecord(key, (now) => ({ ...now, confirmedAt })).then(() => null);
    const reasons = tidyReasons(vitals.reasons, redact);
    return { ended: 'setback', result: plainResult(this.desired, 'unknown', redact(vitals.summary), reasons) };
  }

  private async *followToEnd(start: Pinned, { late, justRead }: Arrival): Work {
    const { cluster } = this.context;
    let told: Verdict | null | undefined;
    if (await this.handsOver(start)) return STALE;
    for await (const look of maskedLooks(this.context, this.record, {
      start,
      justRead,
      mayPromote: () => this.mayPromote(start),
      verifier: start.verification && new Verifier(cluster, this.record.key),
    })) {
      if (await this.handsOver(start)) return STALE;
      const isUnearned = look.verdict?.outcome === 'deployed' && start.verification && this.hasOtherChecks(start);
      const [verdict, { verification }] = [isUnearned ? unverified(start.pin.version) : look.verdict, look];
      const rollout = { ...start, clock: look.clock, verdict, ...(verification && { verification }) };
      // A scale that came before a doubt must not lift the hold that follows from it.
      const isInDoubt = verdict?.outcome === 'unknown' && verdict.final && look.live?.Version !== start.pin.version;
      const mayBeScaled = isInDoubt || (verification && look.verdict?.outcome === 'superseded');
      const scaled = mayBeScaled && (await this.movedByScaling(start, look.live));
      if (scaled && isInDoubt) return yield* this.conclude({ ...rollout, pin: scaled });
      if (scaled) return yield* this.followToEnd({ ...rollout, pin: scaled, verdict: null }, { late: false });
      if (verdict && look.restores) return yield* this.goBack(rollout, verdict, look.live);
      if (look.progress) yield { type: 'progress', progress: look.progress };
      const doubt = verdict?.outcome === 'deployed' ? await this.doubtAfterRestore(look.redact) : null;
      const setback = (await this.writeDown(doubt ? { ...rollout, verdict: null } : rollout, look)) ?? doubt;
      if (setback) return setback;
      if (this.isTakenOver(rollout)) return STALE;

      const wasOver = told === undefined && late && verdict?.final === true;
      const movedOn = look.live?.JobModifyIndex !== start.pin.jobModifyIndex;
      if (wasOver && movedOn && ['superseded', 'deployed'].includes(verdict.outcome)) return STALE;
      if (wasOver && (isPastVerdict(verdict, start.pin, look.live) || (await this.isDownSince(verdict)))) return STALE;
      if (isDeepStrictEqual(verdict, told)) continue;
      const newlyBad = verdict !== null && isBad(verdict.outcome) && verdict.outcome !== told?.outcome;
      const stderrTail = newlyBad ? await lastWords(this.context, look) : [];
      yield verdictOn(this.desired, rollout, { isNews: !wasOver || start.cause !== 'found', stderrTail });
      told = verdict;
    }
    return RECORDED;
  }

  private isOurs(stored: JobRecord, rollout: Rollout): boolean {
    return isSameRollout(stored, { ...this.record, rollout }) && !isJudgedOtherwise(stored, this.record);
  }

  private hasOtherChecks(rollout: Rollout): boolean {
    return hasOtherChecks({ ...this.record, rollout }, this.context.permit.policy());
  }

  /** A commit that keeps the spec and changes its checks takes the verification over. One with another spec cannot. */
  private async handsOver(rollout: Rollout): Promise<boolean> {
    const { permit } = this.context;
    const finding = this.hasOtherChecks(rollout) ? permit.findingOf(this.record.key) : undefined;
    if (!finding?.spec || finding.work === 'none' || !isSameSpec(this.record, finding.spec)) return false;
    const checks = permit.policy();
    const { commit, now } = permit.attribution();
    if (!(await permit.isCurrent('exact'))) return true;
    if (this.saved.pin === null) await this.save(rollout);
    await this.ledger.updateRecord(this.record.key, (current) =>
      this.isOurs(current, rollout) ? handedOver(current, checks, commit, now) : undefined,
    );
    return true;
  }

  /** A person has asked for a rollback or a recheck, or another process has seen a check fail or has newer checks. */
  private isTakenOver({ verification }: Rollout): boolean {
    const stored = readable(this.ledger.record(this.record.key));
    if (!stored || !isSameRollout(stored, { ...this.record, rollout: this.saved })) return false;
    return (
      isJudgedOtherwise(stored, this.record) ||
      stored.rollout.undo !== undefined ||
      stored.rollout.verification?.id !== verification?.id
    );
  }

  /** An autoscaler's version is the same spec, and its verification goes on. Gives that version, once the record has it. */
  private async movedByScaling(start: Pinned, live: LiveJob | null): Promise<Pin | null> {
    const pin = live && pinOf(live, this.record.keepCount);
    if (pin?.fingerprint !== start.pin.fingerprint || pin.createIndex !== start.pin.createIndex) return null;
    await this.ledger.updateRecord(this.record.key, (current) =>
      this.isOurs(current, start) ? { ...current, rollout: { ...current.rollout, pin } } : undefined,
    );
    return pin;
  }

  /** After a failed verification. */
  private async *goBack(rollout: Pinned, failure: Verdict, live: LiveJob | null): Work {
    const { cluster, permit } = this.context;
    const { key } = this.record;
    await this.ledger.readRecord(key);
    if (this.isTakenOver(rollout)) return STALE;
    const to = versionToRestore(this.record);
    if (!to) {
      if (live) await abortCanaries(cluster, key, live);
      return yield* this.conclude({
        ...rollout,
        verdict: { ...failure, summary: `${failure.summary}; there is no good version to go back to` },
      });
    }
    await this.save({ ...rollout, verdict: null });
    const [{ jobModifyIndex, fingerprint }, { reasons }] = [rollout.pin, failure];
    const why = `: ${reasons[0] ?? failure.summary}`;
    const undo = {
      why,
      reasons,
      by: 'check',
      to,
      base: { jobModifyIndex, fingerprint },
      pin: null,
      startedAt: permit.attribution().now,
    } as const;
    await this.ledger.updateRecord(key, (current) =>
      this.isOurs(current, rollout) && !current.rollout.undo && !current.rollout.verdict?.final
        ? withUndo(current, undo)
        : undefined,
    );
    const stored = readable(this.ledger.record(key));
    return stored && this.isOurs(stored, rollout) && stored.rollout.undo
      ? yield* resumeUndo(this.context, stored)
      : STALE;
  }

  /** A good verdict that was there before this run says nothing about now. The next assessment reports what is wrong. */
  private async isDownSince(verdict: Verdict | null): Promise<boolean> {
    const { key, kind } = this.record;
    if (verdict?.outcome !== 'deployed' || !keepsRunning(kind)) return false;
    const vitals = await readVitals(this.context.cluster, key);
    return vitals !== null && !vitals.live.Stop && vitals.state !== 'up';
  }

  /** A suspension stops promotions, and so do new checks. Either may have come since the ledger was last read. */
  private async mayPromote(rollout: Rollout): Promise<boolean> {
    await Promise.all([this.ledger.readControl(), this.ledger.readRecord(this.record.key)]);
    const isOutdated = rollout.verification !== undefined && this.hasOtherChecks(rollout);
    if (wasAborted(readable(this.ledger.record(this.record.key)) ?? this.record, rollout.pin?.version)) return false;
    return !this.context.permit.policy().suspended && !isOutdated && !this.isTakenOver(rollout);
  }

  /** A verdict that cannot be written down is true all the same, and is reported as a setback so that it is tried again. */
  private async writeDown(rollout: Rollout, { promoted }: Look): Promise<Ending | null> {
    try {
      const promotion = {
        at: this.context.permit.attribution().now,
        event: 'promote',
        summary: rollout.verification?.canariesPassed
          ? 'canaries promoted, having passed their checks'
          : `canaries promoted${rollout.verification?.returns ? ', as this version was good before' : ' by promote_after'}`,
      };
      if (promoted) await this.ledger.updateRecord(this.record.key, (current) => withHistory(current, promotion));
      await this.save(rollout);
      return null;
    } catch (error) {
      const result = rolloutResult(this.desired, rollout);
      if (!result) throw error;
      return {
        ended: 'setback',
        result: {
          ...result,
          reasons: [...result.reasons, redact(`not recorded: ${describeError(error)}`, this.desired.secrets)],
        },
      };
    }
  }
}

export function resumeUndo({ cluster, recall, permit, turn }: RolloutContext, record: JobRecord): Work {
  turn.claim();
  return followUndo({ cluster, recall, policy: permit.policy, signal: turn.signal }, record);
}

/** A standby's view of the leader's rollout. It ends in a setback, since the leader may not have recorded the verdict yet. */
export async function* watchRollout(context: RolloutContext): Work {
  const { desired, record } = context.assessment;
  const pin = record?.rollout.pin;
  if (!record || !pin) return STALE;
  if (record.rollout.verification ?? record.rollout.undo) return yield* watchRecord(context, record);
  const start = { ...record.rollout, pin };
  for await (const look of maskedLooks(context, record, { start, mayPromote: () => Promise.resolve(false) })) {
    const rollout = { ...start, verdict: look.verdict };
    const result = recordedResult({ ...record, rollout }, desired);
    if (look.progress) yield { type: 'progress', progress: look.progress };
    if (result && look.verdict?.final) return { ended: 'setback', result };
    yield verdictOn(desired, rollout, { isNews: true });
  }
  return STALE;
}

/** Each look at the rollout, with its secrets masked. The job holds a slot for as long as Nomad is at work on it. */
async function* maskedLooks(
  { cluster, assessment: { desired }, turn, permit }: RolloutContext,
  record: JobRecord,
  { start, ...request }: Pick<FollowRequest, 'justRead' | 'mayPromote' | 'verifier'> & { readonly start: Pinned },
): AsyncGenerator<Look<Redacted> & { readonly redact: Redactor }> {
  const { key, kind } = record;
  const policy = (): FollowPolicy => (start.soaks ? permit.policy() : { ...permit.policy(), soak: 0 });
  let read: Promise<Finder | undefined> | undefined;
  let made: Promise<string[]> | undefined;
  for await (const look of followRollout(cluster, {
    ...request,
    key,
    start: { ...start, kind, isKnown: isKnownVersion(record, start) },
    policy,
    signal: turn.signal,
  })) {
    const { verdict, progress } = look;
    const isQuoting = look.culprit || (verdict ?? progress)?.reasons.length;
    const values = isQuoting ? await (read ??= finderOfValues(cluster.nomad, key, look.live)) : undefined;
    const secrets = isQuoting ? await (made ??= withMadeSecrets(desired, look.live)) : desired.secrets;
    const since = look.versions.filter(({ Version }) => Version >= start.pin.version);
    const others = isQuoting ? await heldByOthers(desired, record, since) : [];
    const redact = redactorFor([...secrets, ...others], look.live, values);
    if (look.busy) turn.claim();
    else turn.release();
    const live = (): { job: LiveJob; pin: Pin } | null =>
      look.live && { job: look.live, pin: pinOf(look.live, record.keepCount) };
    const stored = readable(cluster.ledger(key.region).record(key)) ?? record;
    const earned = verdict && withoutLostAbort(verdict, stored, start.pin.version);
    yield {
      ...look,
      redact,
      verdict: earned && maskedVerdict(withoutFalseRollback(earned, record, live), redact),
      progress: progress && { ...progress, reasons: tidyReasons(progress.reasons, redact) },
    };
  }
}

function verdictOn(
  desired: DesiredJob,
  rollout: Rollout,
  { isNews, stderrTail = [] }: { isNews: boolean; stderrTail?: readonly Redacted[] },
): Update {
  const result = rolloutResult(desired, rollout);
  return { type: 'verdict', result: result && !isNews ? asUnchanged(result) : result, stderrTail };
}
