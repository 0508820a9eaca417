/** One job's rollout, from the intent to the verdict, with every step in the ledger so that another process can finish it. */
import { isDeepStrictEqual } from 'node:util';
import { mayHaveRun } from '../decide/action.js';
import type { Assessment } from '../decide/assessment.js';
import { withLiveCounts } from '../decide/counts.js';
import { explained } from '../decide/evidence.js';
import { unplaceableIn } from '../decide/placement.js';
import { tidyReasons } from '../decide/reasons.js';
import { advanceRollout, isSameRollout, type Occasion, openRollout } from '../decide/records.js';
import { redactorFor } from '../decide/redactor.js';
import { asUnchanged, plainResult, rolloutResult } from '../decide/results.js';
import type { FollowPolicy } from '../decide/step.js';
import type { Ledger } from '../ledger/ledger.js';
import type { DesiredJob } from '../model/desired.js';
import { describeError } from '../model/errors.js';
import { type Job, kindOf, type LiveJob } from '../model/job.js';
import { isBad, isGood } from '../model/outcome.js';
import { type Cause, type JobRecord, type Rollout, verdictOf, withHistory } from '../model/record.js';
import type { JobResult, Progress } from '../model/report.js';
import { oneLine, truncate } from '../model/text.js';
import { isNomadError } from '../nomad/errors.js';
import { planJob } from '../nomad/jobs.js';
import { readStderrTail } from '../nomad/rollouts.js';
import type { Cluster } from './cluster.js';
import { followRollout, type Look } from './follow.js';
import { refusalOf } from './inspect.js';
import type { Turn } from './queue.js';
import { changesAgainst, findSubmitted, pinOf, stopAndSettle, type Submitted, submitJob } from './submit.js';

export type Ending =
  /** Its result was reported, and is in the ledger. */
  | { readonly ended: 'recorded' }
  /** Things have moved since the assessment. Make a new one. */
  | { readonly ended: 'stale' }
  /** It came to nothing that the ledger holds, and may be tried again later. */
  | { readonly ended: 'setback'; readonly result: JobResult };

const RECORDED = { ended: 'recorded' } as const;
const STALE = { ended: 'stale' } as const;

/** What a rollout needs from the reconciler, and tells it. */
export interface RolloutHost {
  occasion(): Occasion;
  policy(): FollowPolicy;
  /** Asked with the slot in hand, just before the first write. */
  mayStart(): Promise<boolean>;
  /** Something to add to the job's history as it is submitted, such as a window that was overridden. */
  note(): { event: string; summary: string; by: string } | null;
  /** Whether to fetch the stderr of a failed task. */
  readonly wantsLogs: boolean;
  progress(progress: Progress): void;
  /** `result` is null when a verdict that was not final no longer holds. */
  verdict(result: JobResult | null, stderrTail: readonly string[]): void;
}

export class RolloutRun {
  private readonly desired: DesiredJob;
  private readonly ledger: Ledger;

  constructor(
    private readonly cluster: Cluster,
    private readonly assessment: Assessment,
    private readonly turn: Turn,
    private readonly host: RolloutHost,
  ) {
    this.desired = assessment.desired;
    this.ledger = cluster.ledger(this.desired.key.region);
  }

  async run(): Promise<Ending> {
    const { action, record, inspection } = this.assessment;
    try {
      if (action.do === 'apply') return await this.apply(action.cause);
      this.turn.setBusy(true);
      if (action.do === 'resume' && record) return await this.resume(record);
      if (!inspection?.live) return STALE;
      const { kind, stopped, ...pin } = inspection.live;
      const found = openRollout(
        this.assessment,
        { cause: 'found', kind, baseIndex: pin.jobModifyIndex, pin },
        this.host.occasion(),
      );
      await this.ledger.writeRecord(this.desired.key, found, this.assessment.recordIndex);
      return await this.follow(found, found.rollout, { late: true });
    } catch (error) {
      if (isNomadError(error, 'conflict')) return STALE;
      throw error;
    }
  }

  private async apply(cause: Cause): Promise<Ending> {
    const { desired, turn, host } = this;
    const { record, recordIndex, inspection } = this.assessment;
    const { nomad } = this.cluster;
    this.announce('queued');
    await turn.acquire();
    if (!(await host.mayStart())) return STALE;
    this.announce('registering');
    const rendered = await desired.load();
    const job = withLiveCounts(rendered.job, inspection?.counts ?? null, desired.settings.keepCount);
    const refusal = await this.refuseIfUnplaceable(job);
    if (refusal) return { ended: 'setback', result: refusal };
    turn.signal.throwIfAborted();
    if (record?.retry === 'restart' && cause === 'retry' && inspection?.live?.stopped === false) {
      await stopAndSettle(nomad, desired.key, turn.signal);
      return STALE;
    }

    const baseIndex = inspection?.live?.jobModifyIndex ?? 0;
    const opened = openRollout(this.assessment, { cause, kind: kindOf(job), baseIndex, pin: null }, host.occasion());
    const note = host.note();
    const intent = note ? withHistory(opened, { at: Date.now(), ...note }) : opened;
    const { index } = await this.ledger.writeRecord(desired.key, intent, recordIndex);
    // If this fails the intent stays, and the next pass finds that nothing came of it.
    const withdraw = (): Promise<unknown> => this.ledger.writeRecord(desired.key, record, index).catch(() => undefined);
    let submitted: Submitted;
    try {
      submitted = await submitJob(nomad, desired.key, { job, submission: rendered.submission, baseIndex });
    } catch (error) {
      if (isNomadError(error) && error.unapplied) await withdraw();
      if (!isNomadError(error, 'refused') || !error.unapplied) throw error;
      return { ended: 'setback', result: plainResult(desired, 'invalid', refusalOf(error, desired, job)) };
    }
    if (submitted.result === 'overtaken') return withdraw().then(() => STALE);
    if (submitted.result === 'vanished')
      return this.conclude(intent, 'superseded', 'purged as soon as it was registered');
    return this.followSubmitted(intent, job, submitted);
  }

  /** The dry run is made now, and not with the assessment: jobs ahead in the queue may have taken the room, or freed it. */
  private async refuseIfUnplaceable(job: Job): Promise<JobResult | null> {
    const { desired } = this;
    if (desired.settings.onUnplaceable !== 'fail') return null;
    try {
      const plan = await planJob(this.cluster.nomad, desired.key, job);
      const reasons = tidyReasons(unplaceableIn(plan, job), redactorFor(desired.secrets, job));
      if (reasons.length === 0) return null;
      return plainResult(desired, 'unplaceable', explained('unplaceable, so not registered', reasons), reasons);
    } catch (error) {
      if (isNomadError(error, 'refused')) return plainResult(desired, 'invalid', refusalOf(error, desired, job));
      throw error;
    }
  }

  private async followSubmitted(
    intent: JobRecord,
    job: Job,
    { version, live }: Extract<Submitted, { result: 'registered' }>,
  ): Promise<Ending> {
    const { desired } = this;
    const pin = pinOf(version, desired.settings.keepCount);
    const before = this.assessment.record?.rollout;
    if (pin.jobModifyIndex === intent.rollout.baseIndex) {
      // Nomad saw nothing to change, so the old version's verdict is this spec's too.
      const verdict =
        before?.pin?.jobModifyIndex === pin.jobModifyIndex && before.verdict?.final ? before.verdict : null;
      const soaks = before?.soaks === true && verdict === null;
      const rollout = { ...intent.rollout, cause: 'found', pin, soaks, verdict } as const;
      if (!verdict) return this.follow(intent, rollout, { late: true, justRead: live });
      await this.save(intent, rollout);
      return this.report(rollout, true);
    }
    const left = await changesAgainst(this.cluster.nomad, desired.key, job, version).catch(() => null);
    const diverges = tidyReasons(
      (left ?? []).slice(0, 5).map(({ path }) => path),
      redactorFor(desired.secrets, job),
    );
    return this.follow(intent, { ...intent.rollout, pin, diverges }, { late: false, justRead: live });
  }

  /** Picks up where another process, or an earlier pass, left off. */
  private async resume(record: JobRecord): Promise<Ending> {
    if (record.rollout.pin) return this.follow(record, record.rollout, { late: true });
    const { desired } = this;
    const { job } = await desired.load();
    const jobFor = (candidate: LiveJob): Job => withLiveCounts(job, candidate, desired.settings.keepCount);
    const found = await findSubmitted(this.cluster.nomad, desired.key, record.rollout.baseIndex, jobFor);
    if (found === 'untouched') {
      if (!mayHaveRun(record, Date.now())) return STALE;
      return this.conclude(
        record,
        'unknown',
        'Drover was stopped while registering it, and it may since have run and been collected',
      );
    }
    if (found.result === 'registered') {
      return this.follow(
        record,
        { ...record.rollout, pin: pinOf(found.version, desired.settings.keepCount) },
        { late: true },
      );
    }
    await this.save(record, {
      ...record.rollout,
      verdict: verdictOf('superseded', 'someone else changed the job first'),
    });
    return STALE;
  }

  /** `late`: the version was there before this run, so the first look may find that it is all over. */
  private async follow(
    record: JobRecord,
    start: Rollout,
    { late, justRead }: { late: boolean; justRead?: LiveJob },
  ): Promise<Ending> {
    const { pin } = start;
    if (!pin) return STALE;
    const policy = (): FollowPolicy => ({ ...this.host.policy(), ...(start.soaks ? {} : { soak: 0 }) });
    const request = {
      key: record.key,
      start: { ...start, pin, kind: record.kind },
      policy,
      signal: this.turn.signal,
      justRead,
    };
    let saved = record.rollout;
    let told: Rollout['verdict'] = null;
    let first = true;
    for await (const look of followRollout(this.cluster, request)) {
      const { verdict, progress } = this.masked(look);
      const rollout = { ...start, clock: look.clock, verdict };
      this.turn.setBusy(look.busy);
      if (progress) this.host.progress(progress);
      try {
        if (look.promoted) await this.notePromotion(record);
        if (!isDeepStrictEqual(rollout, saved)) await this.save(record, (saved = rollout));
      } catch (error) {
        const result = rolloutResult(this.desired, rollout);
        if (!result) throw error;
        return {
          ended: 'setback',
          result: { ...result, reasons: [...result.reasons, `not recorded: ${describeError(error)}`] },
        };
      }
      const over = first && late && verdict?.final === true;
      const movedOn = look.live?.JobModifyIndex !== pin.jobModifyIndex;
      if (over && movedOn && (verdict.outcome === 'superseded' || verdict.outcome === 'deployed')) return STALE;
      if (first || !isDeepStrictEqual(verdict, told)) {
        const tail =
          verdict && isBad(verdict.outcome) && verdict.outcome !== told?.outcome ? await this.stderrOf(look) : [];
        this.report(rollout, over && start.cause === 'found', tail);
      }
      told = verdict;
      first = false;
    }
    return RECORDED;
  }

  private masked({ verdict, progress, live }: Look): Pick<Look, 'verdict' | 'progress'> {
    const redact = redactorFor(this.desired.secrets, live);
    return {
      verdict: verdict && {
        ...verdict,
        summary: truncate(oneLine(redact(verdict.summary)), 500),
        reasons: tidyReasons(verdict.reasons, redact),
      },
      progress: progress && { ...progress, reasons: tidyReasons(progress.reasons, redact) },
    };
  }

  private async stderrOf({ culprit, live }: Look): Promise<string[]> {
    if (!culprit || !this.host.wantsLogs) return [];
    const lines = await readStderrTail(this.cluster.nomad, this.desired.key, culprit);
    return lines.map(redactorFor(this.desired.secrets, live));
  }

  private report(rollout: Rollout, nothingNew: boolean, stderrTail: readonly string[] = []): Ending {
    const result = rolloutResult(this.desired, rollout);
    this.host.verdict(result && nothingNew && isGood(result.outcome) ? asUnchanged(result) : result, stderrTail);
    return RECORDED;
  }

  private async conclude(record: JobRecord, outcome: 'superseded' | 'unknown', summary: string): Promise<Ending> {
    const rollout = { ...record.rollout, verdict: verdictOf(outcome, summary) };
    await this.save(record, rollout);
    return this.report(rollout, false);
  }

  private save(record: JobRecord, rollout: Rollout): Promise<void> {
    const ours = { ...record, rollout };
    return this.ledger.updateRecord(record.key, (current) =>
      isSameRollout(current, ours) ? advanceRollout(current, rollout, Date.now()) : undefined,
    );
  }

  private notePromotion({ key }: JobRecord): Promise<void> {
    const happening = { at: Date.now(), event: 'promote', summary: 'canaries promoted by promote_after' };
    return this.ledger.updateRecord(key, (current) => withHistory(current, happening));
  }

  private announce(phase: 'queued' | 'registering'): void {
    const reasons = this.assessment.inspection?.unplaceable ?? [];
    this.host.progress({
      phase,
      healthy: 0,
      desired: 0,
      version: null,
      startedAt: Date.now(),
      reasons: phase === 'queued' ? [] : reasons,
    });
  }
}
