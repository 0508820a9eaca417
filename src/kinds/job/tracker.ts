/** Follows a rollout, writing what it finds to the job's record before telling anyone. */
import { isDeepStrictEqual } from 'node:util';
import { maskedVerdict, tidyReasons } from '../../decide/reasons.js';
import { advanceRollout, isSameRollout } from '../../decide/records.js';
import { type Redactor, redactorFor } from '../../decide/redactor.js';
import { asUnchanged, recordedResult, rolloutResult } from '../../decide/results.js';
import { scrub } from '../../decide/secret-shapes.js';
import type { FollowPolicy } from '../../decide/step.js';
import type { Ending, Update } from '../../decide/transitions.js';
import type { Ledger } from '../../ledger/ledger.js';
import type { DesiredJob } from '../../model/desired.js';
import { describeError } from '../../model/errors.js';
import { keepsRunning, type LiveJob } from '../../model/job.js';
import { isBad } from '../../model/outcome.js';
import { type JobRecord, type Pin, type Rollout, type Verdict, withHistory } from '../../model/record.js';
import { redact, type Redacted } from '../../model/secrets.js';
import { readStderrTail } from '../../nomad/rollouts.js';
import { valuesReadBy } from './variable-values.js';
import { followRollout, type FollowRequest, type Look } from './follow.js';
import { RECORDED, STALE, type Work } from '../kind.js';
import type { RolloutContext } from './context.js';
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
    const ours = { ...this.record, rollout };
    await this.ledger.updateRecord(ours.key, (current) =>
      isSameRollout(current, ours)
        ? advanceRollout(current, rollout, this.context.permit.attribution().now)
        : undefined,
    );
    this.saved = rollout;
  }

  private async *followToEnd(start: Pinned, { late, justRead }: Arrival): Work {
    const { cluster, wantsLogs } = this.context;
    let told: Verdict | null | undefined;
    for await (const look of maskedLooks(this.context, this.record, {
      start,
      justRead,
      mayPromote: () => this.mayPromote(),
    })) {
      const { verdict, redact } = look;
      const rollout = { ...start, clock: look.clock, verdict };
      if (look.progress) yield { type: 'progress', progress: look.progress };
      const setback = await this.writeDown(rollout, look);
      if (setback) return setback;

      const wasOver = told === undefined && late && verdict?.final === true;
      const movedOn = look.live?.JobModifyIndex !== start.pin.jobModifyIndex;
      if (wasOver && movedOn && ['superseded', 'deployed'].includes(verdict.outcome)) return STALE;
      if (wasOver && (await this.isDownSince(verdict))) return STALE;
      if (isDeepStrictEqual(verdict, told)) continue;
      const newlyBad = verdict !== null && isBad(verdict.outcome) && verdict.outcome !== told?.outcome;
      const logs =
        newlyBad && look.culprit && wantsLogs ? await readStderrTail(cluster.nomad, this.record.key, look.culprit) : [];
      const stderrTail = logs.map((line) => redact(scrub(redact(line))));
      yield verdictOn(this.desired, rollout, { isNews: !wasOver || start.cause !== 'found', stderrTail });
      told = verdict;
    }
    return RECORDED;
  }

  /** A good verdict that was there before this run says nothing about now. The next assessment reports what is wrong. */
  private async isDownSince(verdict: Verdict | null): Promise<boolean> {
    const { key, kind } = this.record;
    if (verdict?.outcome !== 'deployed' || !keepsRunning(kind)) return false;
    const vitals = await readVitals(this.context.cluster, key);
    return vitals !== null && !vitals.live.Stop && vitals.state !== 'up';
  }

  /** A suspension takes `promote_after` out of the policy, and may have come since the ledger was last read. */
  private async mayPromote(): Promise<boolean> {
    await this.ledger.readControl();
    return this.context.permit.policy().promoteAfter !== null;
  }

  /** A verdict that cannot be written down is true all the same, and is reported as a setback so that it is tried again. */
  private async writeDown(rollout: Rollout, { promoted }: Look): Promise<Ending | null> {
    try {
      const promotion = {
        at: this.context.permit.attribution().now,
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
        result: {
          ...result,
          reasons: [...result.reasons, redact(`not recorded: ${describeError(error)}`, this.desired.secrets)],
        },
      };
    }
  }
}

/** A standby's view of the leader's rollout. It ends in a setback, since the leader may not have recorded the verdict yet. */
export async function* watchRollout(context: RolloutContext): Work {
  const { desired, record } = context.assessment;
  const pin = record?.rollout.pin;
  if (!record || !pin) return STALE;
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
  { cluster, assessment, turn, permit }: RolloutContext,
  { key, kind }: JobRecord,
  { start, ...request }: Pick<FollowRequest, 'justRead' | 'mayPromote'> & { readonly start: Pinned },
): AsyncGenerator<Look<Redacted> & { readonly redact: Redactor }> {
  const policy = (): FollowPolicy => (start.soaks ? permit.policy() : { ...permit.policy(), soak: 0 });
  let read: Promise<string[]> | undefined;
  for await (const look of followRollout(cluster, {
    ...request,
    key,
    start: { ...start, kind },
    policy,
    signal: turn.signal,
  })) {
    const { verdict, progress } = look;
    const isQuoting = look.culprit || (verdict ?? progress)?.reasons.length;
    const values = isQuoting ? await (read ??= valuesReadBy(cluster.nomad, key, look.live)) : [];
    const redact = redactorFor([...assessment.desired.secrets, ...values], look.live);
    if (look.busy) turn.claim();
    else turn.release();
    yield {
      ...look,
      redact,
      verdict: verdict && maskedVerdict(verdict, redact),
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
