/** Follows a rollout, writing what it finds to the job's record before telling anyone. */
import { isDeepStrictEqual } from 'node:util';
import { scrub } from '../../decide/mask.js';
import { maskedVerdict, tidyReasons } from '../../decide/reasons.js';
import { advanceRollout, isSameRollout } from '../../decide/records.js';
import { redactorFor } from '../../decide/redactor.js';
import { asUnchanged, rolloutResult } from '../../decide/results.js';
import type { FollowPolicy } from '../../decide/step.js';
import type { Ledger } from '../../ledger/ledger.js';
import type { DesiredJob } from '../../model/desired.js';
import { describeError } from '../../model/errors.js';
import { keepsRunning, type LiveJob } from '../../model/job.js';
import { isBad } from '../../model/outcome.js';
import { type JobRecord, type Pin, type Rollout, type Verdict, withHistory } from '../../model/record.js';
import { readStderrTail } from '../../nomad/rollouts.js';
import { followRollout, type FollowRequest, type Look } from './follow.js';
import { type Ending, RECORDED, type Run, STALE } from '../kind.js';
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
    private readonly run: Run,
    private readonly record: JobRecord,
  ) {
    this.desired = run.assessment.desired;
    this.ledger = run.cluster.ledger(record.key.region);
    this.saved = record.rollout;
  }

  async follow(start: Pinned, arrival: Arrival): Promise<Ending> {
    try {
      return await this.followToEnd(start, arrival);
    } catch (error) {
      // Whoever takes over must find that the intent became a version.
      if (this.saved.pin === null) await this.save(start).catch(() => undefined);
      throw error;
    }
  }

  /** Records and reports a rollout that needs no following. */
  async conclude(rollout: Rollout): Promise<Ending> {
    await this.save(rollout);
    if (await this.isDownSince(rollout.verdict)) return STALE;
    this.report(rollout, rollout.cause === 'found');
    return RECORDED;
  }

  /** Does nothing if the record has moved on to another rollout. */
  async save(rollout: Rollout): Promise<void> {
    if (isDeepStrictEqual(rollout, this.saved)) return;
    const ours = { ...this.record, rollout };
    await this.ledger.updateRecord(ours.key, (current) =>
      isSameRollout(current, ours) ? advanceRollout(current, rollout, this.run.host.attribution().now) : undefined,
    );
    this.saved = rollout;
  }

  private async followToEnd(start: Pinned, { late, justRead }: Arrival): Promise<Ending> {
    const { cluster, turn, host } = this.run;
    let told: Verdict | null | undefined;
    for await (const look of followRollout(cluster, { ...this.request(start), justRead })) {
      const redact = redactorFor(this.desired.secrets, look.live);
      const verdict = look.verdict && maskedVerdict(look.verdict, redact);
      const rollout = { ...start, clock: look.clock, verdict };
      turn.setBusy(look.busy);
      if (look.progress) host.progress({ ...look.progress, reasons: tidyReasons(look.progress.reasons, redact) });
      const setback = await this.writeDown(rollout, look);
      if (setback) return setback;

      const wasOver = told === undefined && late && verdict?.final === true;
      const movedOn = look.live?.JobModifyIndex !== start.pin.jobModifyIndex;
      if (wasOver && movedOn && ['superseded', 'deployed'].includes(verdict.outcome)) return STALE;
      if (wasOver && (await this.isDownSince(verdict))) return STALE;
      if (isDeepStrictEqual(verdict, told)) continue;
      const newlyBad = verdict !== null && isBad(verdict.outcome) && verdict.outcome !== told?.outcome;
      const logs =
        newlyBad && look.culprit && host.wantsLogs
          ? await readStderrTail(cluster.nomad, this.record.key, look.culprit)
          : [];
      this.report(
        rollout,
        wasOver && start.cause === 'found',
        logs.map((line) => scrub(redact(line)) ?? ''),
      );
      told = verdict;
    }
    return RECORDED;
  }

  /** A good verdict that was there before this run says nothing about now. The next assessment reports what is wrong. */
  private async isDownSince(verdict: Verdict | null): Promise<boolean> {
    const { key, kind } = this.record;
    if (verdict?.outcome !== 'deployed' || !keepsRunning(kind)) return false;
    const vitals = await readVitals(this.run.cluster, key);
    return vitals !== null && !vitals.live.Stop && vitals.state !== 'up';
  }

  private request(start: Pinned): FollowRequest {
    const { turn, host } = this.run;
    const policy = (): FollowPolicy => (start.soaks ? host.policy() : { ...host.policy(), soak: 0 });
    // A suspension takes `promote_after` out of the policy, and may have come since the ledger was last read.
    const mayPromote = (): Promise<boolean> => this.ledger.readControl().then(() => policy().promoteAfter !== null);
    return {
      key: this.record.key,
      start: { ...start, kind: this.record.kind },
      policy,
      mayPromote,
      signal: turn.signal,
    };
  }

  /** A verdict that cannot be written down is true all the same, and is reported as a setback so that it is tried again. */
  private async writeDown(rollout: Rollout, { promoted }: Look): Promise<Ending | null> {
    try {
      const promotion = {
        at: this.run.host.attribution().now,
        event: 'promote',
        summary: 'canaries promoted by promote_after',
      };
      if (promoted) await this.ledger.updateRecord(this.record.key, (current) => withHistory(current, promotion));
      await this.save(rollout);
      return null;
    } catch (error) {
      const result = rolloutResult(this.desired, rollout);
      if (!result) throw error;
      return {
        ended: 'setback',
        result: { ...result, reasons: [...result.reasons, `not recorded: ${describeError(error)}`] },
      };
    }
  }

  private report(rollout: Rollout, nothingNew: boolean, stderrTail: readonly string[] = []): void {
    const result = rolloutResult(this.desired, rollout);
    this.run.host.verdict(result && nothingNew ? asUnchanged(result) : result, stderrTail);
  }
}
