/** What people do to jobs. It all goes through Nomad, so it works with or without a running operator. */
import { deploymentOf, isActive } from '../decide/judge.js';
import { advanceRollout, isSameRollout } from '../decide/records.js';
import { redactorFor } from '../decide/redactor.js';
import { maskedVerdict } from '../decide/reasons.js';
import { recordedResult } from '../decide/results.js';
import { releasedRecord } from '../decide/runs.js';
import { isInForce, type Suspension } from '../model/control.js';
import { formatTime } from '../model/duration.js';
import { describeError, DroverError } from '../model/errors.js';
import { type JobKey, keyText } from '../model/identity.js';
import type { LiveJob } from '../model/job.js';
import type { Deployment } from '../model/live.js';
import { isGood, isPending } from '../model/outcome.js';
import { DEFAULT_JOB_SETTINGS } from '../model/project.js';
import {
  type Happening,
  holds,
  isHeld,
  isPruned,
  isUnreadable,
  type JobRecord,
  remember,
  type Verdict,
  withHistory,
} from '../model/record.js';
import type { JobResult, Progress } from '../model/report.js';
import { oneLine, truncate } from '../model/text.js';
import { isNomadError } from '../nomad/errors.js';
import { readJob } from '../nomad/jobs.js';
import { readDeployments, steerDeployment } from '../nomad/rollouts.js';
import type { Cluster } from '../cluster/cluster.js';
import { confirmPrune } from './prune.js';
import { followRollout } from '../kinds/job/follow.js';

/** A variable holds 64 KiB. */
const MOST_SUSPENSIONS = 100;

export interface Asker {
  readonly by: string;
  readonly reason: string | null;
}

/** Each method returns a sentence on what it did, and throws a `DroverError` where there is nothing to do. */
export class Controls {
  private readonly asker: Asker;

  constructor(
    private readonly cluster: Cluster,
    { by, reason }: Asker,
  ) {
    this.asker = { by: truncate(oneLine(by), 100), reason: reason ? truncate(oneLine(reason), 200) : null };
  }

  async promote(key: JobKey): Promise<string> {
    const { live, deployment } = await this.activeDeployment(key, 'promote');
    if (!Object.values(deployment.TaskGroups ?? {}).some((group) => group.DesiredCanaries > 0 && !group.Promoted)) {
      throw new DroverError(
        `v${live.Version} of ${keyText(key)} has no canaries that await promotion`,
        '"drover status" shows how it stands.',
      );
    }
    await steerDeployment(this.cluster.nomad, key, 'promote', deployment.ID).catch((error: unknown) => {
      throw isNomadError(error, 'refused')
        ? new DroverError(error.message, 'Wait until the canaries are healthy.')
        : error;
    });
    const summary = `promoted the canaries of v${live.Version}`;
    await this.noteDone(key, 'promote', summary, live);
    return summary;
  }

  async abort(key: JobKey): Promise<{ summary: string; version: number }> {
    const { live, deployment } = await this.activeDeployment(key, 'abort');
    await steerDeployment(this.cluster.nomad, key, 'fail', deployment.ID);
    const summary = `aborted the rollout of v${live.Version}`;
    await this.noteDone(key, 'abort', summary, live);
    return { summary, version: live.Version };
  }

  /** Follows an aborted rollout to the end of its rollback, and records that. Null if the ledger has no such rollout. */
  async followAborted(
    key: JobKey,
    version: number,
    onProgress: (progress: Progress) => void,
    signal: AbortSignal,
  ): Promise<JobResult | null> {
    const record = await this.recordOf(key);
    const { pin } = record.rollout;
    if (!pin || !isAbout(record, version)) return null;
    const start = {
      ...record.rollout,
      pin,
      kind: record.kind,
      clock: { startedAt: this.cluster.nomad.now(key.region), healthyAt: null },
    };
    const policy = { ...DEFAULT_JOB_SETTINGS, waitForPromotion: false };
    for await (const look of followRollout(this.cluster, { key, start, policy: () => policy, signal })) {
      if (look.progress) onProgress({ ...look.progress, reasons: [] });
      if (!look.verdict) continue;
      const rollout = { ...record.rollout, verdict: maskedBlind(look.verdict, record, look.live) };
      await this.cluster
        .ledger(key.region)
        .updateRecord(key, (now) =>
          isSameRollout(now, record) ? advanceRollout(now, rollout, this.cluster.nomad.now()) : undefined,
        );
      return recordedResult({ ...record, rollout });
    }
    return null;
  }

  async retry(key: JobKey, { restart }: { restart: boolean }): Promise<string> {
    const [record, live] = await Promise.all([this.recordOf(key), readJob(this.cluster.nomad, key)]);
    const { verdict, pin } = record.rollout;
    const unmoved = live !== null && live.JobModifyIndex === pin?.jobModifyIndex;
    if (
      !verdict ||
      isPending(verdict.outcome) ||
      verdict.outcome === 'completed' ||
      (isGood(verdict.outcome) && unmoved)
    ) {
      throw new DroverError(
        `${keyText(key)} has nothing to retry: ${verdict?.summary ?? 'it is rolling out'}`,
        '"drover status" shows how it stands.',
      );
    }
    if (unmoved && !restart) {
      const what = `v${live.Version} of ${keyText(key)} already is this spec, so registering it again would do nothing`;
      throw new DroverError(what, `"drover retry --restart ${keyText(key)}" stops the job and registers it.`);
    }
    const summary = `${isHeld(record) ? 'lifted the hold' : 'asked for another try'}${restart ? ', with a restart' : ''}`;
    await this.note(key, 'retry', summary, (now) => {
      // The request must not land on a newer rollout, which it would then restart.
      if (isSameRollout(now, record)) return { ...now, retry: restart ? 'restart' : 'register' };
      throw new DroverError(`a new rollout of ${keyText(key)} has just begun`, '"drover status" shows how it stands.');
    });
    return `${summary}; a running operator submits it now, or else the next sync`;
  }

  /** `job` is null for the whole region. */
  async suspend(region: string, job: Suspension['job'], duration: number | null): Promise<string> {
    const at = this.cluster.nomad.now();
    const suspension = {
      job: job && { namespace: job.namespace, id: job.id },
      at,
      until: duration && at + duration,
      ...this.asker,
    };
    const summary = `suspended${job ? '' : ` region ${region}`}${suspension.until ? ` until ${formatTime(suspension.until)}` : ''}`;
    await this.changeSuspensions(region, job, this.happening('suspend', summary), (others) => {
      if (others.length < MOST_SUSPENSIONS || !job) return [...others.filter((one) => !isFor(one, job)), suspension];
      throw new DroverError(
        `region ${region} already has ${MOST_SUSPENSIONS} suspensions`,
        'Suspend the region, or resume some jobs.',
      );
    });
    return summary;
  }

  /** `job` is null for the region's own suspension. `all` lifts those of its jobs too, and mends a damaged list. */
  async resume(region: string, job: Suspension['job'], { all }: { all: boolean }): Promise<string> {
    const control = await this.cluster.ledger(region).readControl();
    const standing = isUnreadable(control)
      ? []
      : control.suspensions.filter((one) => isInForce(one, this.cluster.nomad.now()));
    const lifted = standing.filter((one) => all || isFor(one, job));
    const summary = job ? 'resumed' : `resumed region ${region}`;
    if (lifted.length > 0 || isUnreadable(control)) {
      const lift = (others: readonly Suspension[]): Suspension[] => others.filter((one) => !all && !isFor(one, job));
      await this.changeSuspensions(region, job, this.happening('resume', summary), lift, all);
    }
    if (isUnreadable(control)) return `${summary}, and emptied its damaged list of suspensions`;
    const left = standing.filter((one) => !lifted.includes(one) && (!job || !one.job));
    const rest =
      left.length === 0
        ? ''
        : job
          ? `; its region still is, until "drover resume --region ${region}"`
          : `; ${left.length} of its jobs ${left.length === 1 ? 'stays' : 'stay'} suspended, until "drover resume --all"`;
    if (lifted.length > 0) return summary + (job && rest ? `; region ${region} is still suspended` : rest);
    return `${job ? 'it' : `region ${region}`} was not suspended${rest}`;
  }

  async release(key: JobKey): Promise<string> {
    const ledger = this.cluster.ledger(key.region);
    const { value, index } = await ledger.readRecord(key);
    if (isUnreadable(value) && value.newer) throw new DroverError(value.unreadable);
    if (value === null) throw notManaged(key);
    await ledger.writeRecord(key, isUnreadable(value) ? null : releasedRecord(value), index);
    await this.poke(key.region);
    return 'released, and left running; remove or exclude its file, or the next pass takes it over again';
  }

  /** Stops a job whose prune waits for a person. */
  async prune(key: JobKey): Promise<string> {
    const summary = await confirmPrune(this.cluster, await this.recordOf(key), this.asker);
    await this.poke(key.region);
    return summary;
  }

  private async changeSuspensions(
    region: string,
    job: Suspension['job'],
    happening: Happening,
    change: (standing: readonly Suspension[]) => Suspension[],
    mend = false,
  ): Promise<void> {
    const ledger = this.cluster.ledger(region);
    const before = await ledger.readControl();
    // Writing over a damaged list would lift suspensions that nobody can see any more.
    if (isUnreadable(before) && !mend) throw new DroverError(before.unreadable);
    await ledger.updateControl((control) => ({
      ...control,
      suspensions: change(control.suspensions.filter((one) => isInForce(one, happening.at))),
      history: job ? control.history : remember(control.history, happening),
      pokedAt: happening.at,
    }));
    if (!job || isUnreadable((await ledger.readRecord({ region, ...job })).value)) return;
    await ledger.updateRecord({ region, ...job }, (record) => withHistory(record, happening));
  }

  private async recordOf(key: JobKey): Promise<JobRecord> {
    const { value } = await this.cluster.ledger(key.region).readRecord(key);
    if (isUnreadable(value)) throw new DroverError(value.unreadable);
    if (value === null || isPruned(value)) throw notManaged(key);
    return value;
  }

  private async activeDeployment(key: JobKey, verb: string): Promise<{ live: LiveJob; deployment: Deployment }> {
    const { nomad } = this.cluster;
    const [{ rollout }, live, deployments] = await Promise.all([
      this.recordOf(key),
      readJob(nomad, key),
      readDeployments(nomad, key),
    ]);
    const deployment = live && deploymentOf(live, { deployments });
    if (live && deployment && isActive(deployment)) return { live, deployment };
    const soaking = verb === 'abort' && rollout.verdict === null && rollout.clock.healthyAt !== null;
    throw new DroverError(
      `${keyText(key)} has no deployment under way to ${verb}`,
      soaking
        ? 'It is soaking: "drover suspend" keeps it from the later stages, and a revert in Git takes it back.'
        : '"drover status" shows how it stands.',
    );
  }

  private happening(event: string, summary: string): Happening {
    return { at: this.cluster.nomad.now(), event, summary, ...this.asker };
  }

  /** Nomad has already acted, and an error must not suggest otherwise. */
  private async noteDone(key: JobKey, event: string, summary: string, { Version }: LiveJob): Promise<void> {
    try {
      await this.note(key, event, summary, (record) =>
        isAbout(record, Version) ? reopened(record, this.cluster.nomad.now(key.region)) : record,
      );
    } catch (error) {
      throw new DroverError(`${summary}, but could not record that: ${describeError(error)}`);
    }
  }

  private async note(
    key: JobKey,
    event: string,
    summary: string,
    change: (record: JobRecord) => JobRecord,
  ): Promise<void> {
    const happening = this.happening(event, summary);
    await this.cluster.ledger(key.region).updateRecord(key, (record) => withHistory(change(record), happening));
    await this.poke(key.region);
  }

  /** Writing a variable makes no event, so an operator watches this one. */
  private async poke(region: string): Promise<void> {
    const ledger = this.cluster.ledger(region);
    if (isUnreadable(await ledger.readControl())) return;
    await ledger.updateControl((control) => ({
      ...control,
      pokedAt: Math.max(this.cluster.nomad.now(), control.pokedAt + 1),
    }));
  }
}

function isFor({ job }: Suspension, wanted: Suspension['job']): boolean {
  return job?.id === wanted?.id && job?.namespace === wanted?.namespace;
}

function notManaged(key: JobKey): DroverError {
  return new DroverError(`${keyText(key)} is not managed by Drover`, '"drover status --all" lists the jobs that are.');
}

/** Whether that version is the record's own or its rollback, and not one that somebody registered by hand. */
function isAbout({ rollout: { pin, verdict } }: JobRecord, version: number): boolean {
  if (pin?.version === version) return !(verdict && isGood(verdict.outcome));
  return pin?.version === version - 1 && holds(verdict) && !verdict?.final;
}

/** A rollout that was waiting for a person is under way again, with a fresh timeout. */
function reopened(record: JobRecord, now: number): JobRecord {
  const { rollout } = record;
  if (rollout.verdict === null || rollout.verdict.final || holds(rollout.verdict)) return record;
  return { ...record, rollout: { ...rollout, verdict: null, clock: { ...rollout.clock, startedAt: now } } };
}

/** With no render at hand, the job's secrets are not known, so if it has any, nothing that its tasks said is kept. */
function maskedBlind(verdict: Verdict, { hadSecrets }: JobRecord, live: LiveJob | null): Verdict {
  if (hadSecrets) return { ...verdict, summary: verdict.summary.replace(/: .*/s, ''), reasons: [] };
  return maskedVerdict(verdict, redactorFor([], live));
}
