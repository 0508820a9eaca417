/** Takes a job back to an earlier version, and follows that. The record has each step, so that any process can finish it. */
import { setTimeout as sleep } from 'node:timers/promises';
import type { Cluster } from '../../cluster/cluster.js';
import { withoutBookkeeping } from '../../decide/counts.js';
import { isSameSpec } from '../../decide/action.js';
import { withPackMeta } from '../../decide/pack-meta.js';
import { deploymentOf, isActive } from '../../decide/judge.js';
import { sinceRevert, withoutFalseUndo, withPresent } from '../../decide/moved-on.js';
import { maskedVerdict, tidyReasons } from '../../decide/reasons.js';
import { advanceRollout, isSameRollout } from '../../decide/records.js';
import { redactorFor } from '../../decide/redactor.js';
import { recordedResult } from '../../decide/results.js';
import { nameOfVersion, restorable, undoVerdict, withoutAutoRevert } from '../../decide/rollback.js';
import type { FollowPolicy } from '../../decide/step.js';
import type { Update } from '../../decide/transitions.js';
import { readable } from '../../ledger/ledger.js';
import type { DesiredJob } from '../../model/desired.js';
import { describeError, DroverError, UnavailableError } from '../../model/errors.js';
import { type JobKey, shortSha } from '../../model/identity.js';
import type { Job, LiveJob, Submission } from '../../model/job.js';
import {
  type EarlierVersion,
  type JobRecord,
  type Pin,
  tookOutsideValues,
  type Undo,
  type Verdict,
  verdictOf,
} from '../../model/record.js';
import { isNomadError } from '../../nomad/errors.js';
import { readSubmission, readVersions } from '../../nomad/jobs.js';
import { readDeployments, steerDeployment } from '../../nomad/rollouts.js';
import { RECORDED, STALE, type Work } from '../kind.js';
import { followRollout, throughOutage } from './follow.js';
import { findSubmitted, pinOf, submitJob } from './submit.js';
import { finderOfValues } from './variable-values.js';

const NO_PLACE = 'the restored version cannot be placed; "nomad job status" shows why';

/** Gives the job as a commit has it. */
export type Recall = (commit: string, key: JobKey) => Promise<DesiredJob>;

export interface Restoring {
  readonly cluster: Cluster;
  readonly recall: Recall;
  readonly policy: () => FollowPolicy;
  readonly signal: AbortSignal;
}

export interface Restorable {
  readonly job: Job;
  readonly submission: Submission | null;
}

export function keptVersion(
  { fingerprint, version }: EarlierVersion,
  versions: readonly LiveJob[],
  keepCount: JobRecord['keepCount'],
): LiveJob | undefined {
  return versions.find((one) =>
    fingerprint === null ? one.Version === version : pinOf(one, keepCount).fingerprint === fingerprint,
  );
}

/** From Nomad while it has the version, and else from Git. Throws if neither has it as it was. */
export async function loadGood(
  { cluster: { nomad }, recall }: Pick<Restoring, 'cluster' | 'recall'>,
  { key, keepCount, inputs, specHash }: JobRecord,
  { good, versions }: { good: EarlierVersion; versions: readonly LiveJob[] },
): Promise<Restorable> {
  const { commit, spec } = good;
  const kept = keptVersion(good, versions, keepCount);
  if (kept) return { job: kept, submission: await readSubmission(nomad, key, kept.Version) };
  if (commit === null)
    throw new DroverError(
      `Nomad no longer has ${nameOfVersion(good)}, and no commit has it`,
      'Name a commit with --to.',
    );
  const desired = await recall(commit, key);
  // One that was noted from a history differed from the record's spec, as by another `--var` on the same commit.
  const isOwnSpec = good.fingerprint !== null && desired.specHash === specHash;
  const lacks = spec
    ? !isSameSpec(desired, spec)
    : isOwnSpec || inputs.outside.some((name) => !desired.inputs.outside.includes(name));
  if (!lacks) {
    const { job, submission } = await desired.load();
    return { job: withPackMeta(job, versions[0] ?? null, desired.inputs), submission };
  }
  const problem = `Nomad no longer has ${nameOfVersion(good)}, and commit ${shortSha(commit)} does not give the job as it ran`;
  throw new DroverError(problem, 'Give the values from outside Git that it was deployed with.');
}

export async function* followUndo(restoring: Restoring, record: JobRecord): Work {
  return yield* new Undoing(restoring, record).follow();
}

class Undoing {
  private undo: Undo;

  constructor(
    private readonly restoring: Restoring,
    private record: JobRecord,
  ) {
    this.undo = record.rollout.undo as Undo;
  }

  async *follow(): Work {
    const { signal } = this.restoring;
    for (let tries = 0; !this.undo.pin;) {
      yield this.progress({ healthy: 0, desired: 0, reasons: this.undo.reasons });
      const isHeldUp = this.undo.by === 'check' && (await this.isSuspended());
      const verdict = isHeldUp
        ? verdictOf('failed', `failed, and is not rolled back while it is suspended${this.undo.why}`, {
            reasons: this.undo.reasons,
            final: false,
          })
        : ++tries > 5
          ? this.giveUp('something else keeps changing the job')
          : await throughOutage(() => this.register(), signal);
      if (!(await this.save(verdict))) return STALE;
      if (verdict) yield this.told();
      if (verdict?.final) return RECORDED;
      if (isHeldUp) await sleep(2000, undefined, { signal });
    }
    return yield* this.followRestored(this.undo.pin);
  }

  private async *followRestored(pin: Pin): Work {
    const { cluster, policy, signal } = this.restoring;
    const { key, kind, keepCount } = this.record;
    const start = { pin, kind, clock: { startedAt: cluster.nomad.now(key.region), healthyAt: null }, verdict: null };
    // Going back after a promotion makes canaries again. Those of a person's own revert are theirs to promote.
    const promoteAfter = this.undo.by === 'revert' ? null : 0;
    const plain = (): FollowPolicy => ({ ...policy(), soak: 0, verify: [], verifyFor: null, promoteAfter });
    for await (const look of followRollout(cluster, { key, start, policy: plain, signal })) {
      const scaled = look.verdict?.outcome === 'superseded' && look.live && pinOf(look.live, keepCount);
      if (scaled && scaled.fingerprint === pin.fingerprint && scaled.createIndex === pin.createIndex) {
        this.undo = { ...this.undo, pin: scaled };
        return yield* this.followRestored(scaled);
      }
      // What values the restored version took from outside Git is not known, so nothing of its tasks is quoted.
      const quoted = look.verdict && (tookOutsideValues(this.record) ? { ...look.verdict, reasons: [] } : look.verdict);
      const values = quoted?.reasons.length ? await finderOfValues(cluster.nomad, key, look.live) : undefined;
      const redact = redactorFor([], look.live, values);
      const told = undoVerdict(this.undo, quoted, kind);
      const undone = told && withoutFalseUndo(told, this.undo, look.live);
      const verdict = undone?.final ? withPresent(undone, sinceRevert(this.undo, look.live)) : undone;
      const isShort = look.progress?.phase === 'waiting for capacity';
      const short = !isShort ? [] : tookOutsideValues(this.record) ? [NO_PLACE] : (look.progress?.reasons ?? []);
      const reasons = tidyReasons([...short, ...this.undo.reasons], redact);
      if (look.progress) yield this.progress({ ...look.progress, reasons });
      if (!(await this.save(verdict && maskedVerdict(verdict, redact)))) return STALE;
      yield this.told();
    }
    return RECORDED;
  }

  /** Sets the pin, moves the base, or gives a verdict. */
  private async register(): Promise<Verdict | null> {
    const { nomad } = this.restoring.cluster;
    const { record, undo } = this;
    const { key, keepCount } = record;
    const versions = await readVersions(nomad, key);
    const [live] = versions;
    const wasGone = undo.base.jobModifyIndex === 0;
    // An autoscaler may have made a version since.
    const isAsItWas = live && pinOf(live, keepCount).fingerprint === undo.base.fingerprint;
    if (!wasGone && (!live || (live.Stop && !isAsItWas))) return this.giveUp('someone has stopped the job');
    const base = isAsItWas ? live : versions.find((one) => one.JobModifyIndex === undo.base.jobModifyIndex);
    if (!base && !wasGone) return this.giveUp('someone else changed the job first');
    try {
      const { job: good, submission } = await loadGood(this.restoring, record, { good: undo.to, versions });
      const job = withoutAutoRevert(base ? restorable(good, base, keepCount) : withoutBookkeeping(good));
      const baseIndex = base?.JobModifyIndex ?? 0;
      if (!(await this.isStillWanted())) return null;
      const done =
        base === live
          ? await submitJob(nomad, key, { job, submission, baseIndex })
          : await findSubmitted(nomad, key, baseIndex, () => job);
      if (done !== 'untouched' && done.result === 'registered')
        this.undo = { ...undo, pin: pinOf(done.version, keepCount) };
      return this.undo.pin || base === live ? null : this.giveUp('someone else changed the job first');
    } catch (error) {
      if (!(error instanceof DroverError) || (error instanceof UnavailableError && !isNomadError(error, 'refused')))
        throw error;
      if (live && !wasGone) await abortCanaries(this.restoring.cluster, key, live);
      const mayQuoteValues = isNomadError(error, 'refused') && tookOutsideValues(record);
      return this.giveUp(mayQuoteValues ? 'Nomad refuses the good version' : describeError(error));
    }
  }

  private giveUp(why: string): Verdict {
    const { undo } = this;
    const summary = `${undo.by === 'check' ? 'failed, and was' : 'was'} not rolled back${undo.why}; ${why}`;
    return maskedVerdict(verdictOf<string>('failed', summary, { reasons: undo.reasons }), redactorFor([], null));
  }

  private async isSuspended(): Promise<boolean> {
    await this.restoring.cluster.ledger(this.record.key.region).readControl();
    return this.restoring.policy().suspended ?? false;
  }

  private isOurs(stored: JobRecord): boolean {
    return isSameRollout(stored, this.record) && stored.rollout.undo?.startedAt === this.undo.startedAt;
  }

  /** Another process may have called it off, for a commit that corrects the check. */
  private async isStillWanted(): Promise<boolean> {
    const ledger = this.restoring.cluster.ledger(this.record.key.region);
    await ledger.readRecord(this.record.key);
    const stored = readable(ledger.record(this.record.key));
    return stored ? this.isOurs(stored) : false;
  }

  /** Returns whether the ledger still has this undo. */
  private async save(verdict: Verdict | null): Promise<boolean> {
    const { record, undo } = this;
    const ledger = this.restoring.cluster.ledger(record.key.region);
    await ledger.updateRecord(record.key, (current) =>
      this.isOurs(current)
        ? advanceRollout(
            current,
            { ...current.rollout, undo: undo.pin ? undo : current.rollout.undo, verdict },
            ledger.store.now(),
          )
        : undefined,
    );
    const stored = readable(ledger.record(record.key));
    if (stored && this.isOurs(stored)) this.record = stored;
    return this.record === stored;
  }

  private told(): Update {
    const result = recordedResult(this.record);
    return { type: 'verdict', result: result && { ...result, held: false }, stderrTail: [] };
  }

  private progress({
    healthy,
    desired,
    reasons,
  }: Pick<Extract<Update, { type: 'progress' }>['progress'], 'healthy' | 'desired' | 'reasons'>): Update {
    const version = this.record.rollout.pin?.version ?? null;
    return {
      type: 'progress',
      progress: { phase: 'rolling back', healthy, desired, reasons, version, startedAt: this.undo.startedAt },
    };
  }
}

/** Where there is nothing to go back to, the canaries of a version that has failed must at least not serve. */
export async function abortCanaries({ nomad }: Cluster, key: JobKey, live: LiveJob): Promise<void> {
  const deployment = deploymentOf(live, { deployments: await readDeployments(nomad, key) });
  if (deployment && isActive(deployment)) await steerDeployment(nomad, key, 'fail', deployment.ID);
}
