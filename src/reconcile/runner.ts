/** Starts the rollouts that may start, and takes in how they end. */
import { isSameSpec } from '../decide/action.js';
import type { Assessment } from '../decide/assessment.js';
import { type Bar, barByHealing, barByOrder, barByPeople, type Circumstances } from '../decide/gate.js';
import type { Obstacle } from '../decide/order.js';
import { claimOn } from '../decide/ownership.js';
import type { Attribution } from '../decide/records.js';
import { plainResult } from '../decide/results.js';
import type { Survey } from '../decide/survey.js';
import { backoff } from '../model/backoff.js';
import { suspensionOf } from '../model/control.js';
import { keyText } from '../model/identity.js';
import { isUnreadable } from '../model/record.js';
import type { JobResult } from '../model/report.js';
import { failureAction } from '../kinds/job/compare.js';
import type { Cluster } from '../cluster/cluster.js';
import type { Freshness } from './head-guard.js';
import type { ReconcileListener, ReconcileOptions } from './options.js';
import type { RolloutQueue, Turn } from './queue.js';
import { runRollout } from '../kinds/job/rollout.js';
import type { Ending, RolloutHost } from '../kinds/kind.js';
import type { Row, Task } from './row.js';

const MOST_STALE_RUNS = 8;

/** What the runner needs from the reconciler. */
export interface RunnerHost {
  survey(): Survey;
  tick(): number;
  attribution(region: string): Attribution;
  circumstances(region: string): Circumstances;
  isCurrent(region: string, freshness: Freshness): Promise<boolean>;
  obstacleFor(row: Row): Obstacle | null;
  /** Whether the row is still one of the survey's. */
  has(row: Row): boolean;
  reassess(row: Row): Promise<void>;
  /** The row's result may have changed. */
  publish(row: Row, stderrTail?: readonly string[]): void;
}

export class Runner {
  constructor(
    private readonly cluster: Cluster,
    private readonly queue: RolloutQueue,
    private readonly options: ReconcileOptions,
    private readonly listener: ReconcileListener,
    private readonly host: RunnerHost,
  ) {}

  /** Starts the row's work if nothing bars it. Returns when to ask again, if time alone will change the answer. */
  consider(row: Row, now: number): number | null {
    row.bar = this.barFor(row, now);
    if (row.bar) return row.bar.until;
    if (row.setback && row.setback.retryAt > now) return row.setback.retryAt;
    this.start(row, row.assessment);
    return null;
  }

  /** A rollout is followed to its verdict even if Git has moved on to a spec that cannot go yet. */
  followOutdated(row: Row): void {
    const { record, desired } = row.assessment;
    if (
      row.assessment.unsettled ||
      !record?.rollout.pin ||
      record.rollout.verdict?.final ||
      row.task ||
      row.reassessing ||
      row.setback
    )
      return;
    if (isSameSpec(record, desired) || claimOn(record, this.host.survey().owner) !== 'ours') return;
    if (row.followAgainAt > this.cluster.nomad.now()) return;
    const outdated = { ...desired, specHash: record.specHash, inputs: record.inputs };
    this.start(row, { ...row.assessment, desired: outdated, action: { do: 'resume' } });
  }

  private barFor(row: Row, now: number): Bar | null {
    const { desired, action, record } = row.assessment;
    if (this.options.dryRun) {
      const summary =
        action.do === 'apply'
          ? 'it would be applied, but this is a dry run'
          : 'it matches Git, and a dry run gives no verdict';
      return { outcome: 'waiting', summary, until: null };
    }
    if (action.do !== 'apply' || row.assessment.unsettled) return null;
    const { key, file, settings } = desired;
    const bar = barByPeople(key, file, this.host.circumstances(key.region));
    const behind = barByOrder(this.host.obstacleFor(row));
    if (bar ?? behind) return behind?.outcome === 'skipped' ? behind : (bar ?? behind);
    if (!this.options.continuous || action.cause !== 'heal' || !record?.rollout.verdict) return null;
    return barByHealing(
      { key, history: record.history, since: row.driftSince ?? now, healAfter: settings.healAfter },
      now,
    );
  }

  private start(row: Row, assessment: Assessment): void {
    const { desired, action, record } = assessment;
    const found = action.do === 'follow' || (action.do === 'resume' && record?.rollout.cause === 'found');
    const { key, file, inputs, specHash } = desired;
    const task: Task = {
      spec: { key, file, inputs, specHash },
      found,
      looked: false,
      result: null,
      resultTick: 0,
      progress: null,
    };
    row.task = task;
    void this.queue.run(key, async (turn) => {
      const ending = await this.run(assessment, turn, this.hostFor(row, task));
      if (row.task === task && !turn.signal.aborted) void this.end(row, task, ending);
    });
  }

  private async run(assessment: Assessment, turn: Turn, host: RolloutHost): Promise<Ending> {
    try {
      turn.signal.throwIfAborted();
      return await runRollout({ cluster: this.cluster, assessment, turn, host });
    } catch (error) {
      const { outcome, summary } = failureAction(error, assessment.desired);
      return { ended: 'setback', result: plainResult(assessment.desired, outcome, summary) };
    }
  }

  private async end(row: Row, task: Task, ending: Ending): Promise<void> {
    const { continuous } = this.options;
    const { desired } = row.assessment;
    row.staleRuns = ending.ended === 'stale' ? row.staleRuns + 1 : 0;
    const restless =
      row.staleRuns > MOST_STALE_RUNS
        ? plainResult(desired, 'unknown', 'something else keeps changing it or its record; try again')
        : null;
    const setback = ending.ended === 'setback' ? ending.result : restless;
    if (setback) this.setBack(row, task, setback);
    if (!continuous && (setback || ending.ended === 'recorded')) return;
    // The task stays on the row meanwhile, so that its result does not flicker.
    row.reassessing = true;
    await this.host.reassess(row);
    row.reassessing = false;
    if (row.task === task) row.task = null;
    this.host.publish(row);
  }

  private setBack(row: Row, task: Task, result: JobResult): void {
    const failures = (row.setback?.failures ?? 0) + 1;
    const retryAt = this.cluster.nomad.now() + backoff(failures - 1, 1000, 120_000, Math.random());
    row.followAgainAt = retryAt;
    row.setback = { spec: task.spec, result, failures, retryAt };
    Object.assign(task, { result, resultTick: this.host.tick(), progress: null });
    this.host.publish(row);
  }

  private noteOnOverride({ assessment: { desired, action, record } }: Row): ReturnType<RolloutHost['note']> {
    const { host, options } = this;
    if (action.do === 'apply' && action.cause === 'retry' && record?.retry === null && record.rollout.verdict) {
      return { event: 'force', summary: '--force overrode the hold', by: options.actor };
    }
    if (!options.ignoreWindows) return null;
    const { windows } = host.survey().project;
    const bar = barByPeople(desired.key, desired.file, { ...host.circumstances(desired.key.region), windows });
    return bar && { event: 'ignore-windows', summary: `--ignore-windows overrode: ${bar.summary}`, by: options.actor };
  }

  private hostFor(row: Row, task: Task): RolloutHost {
    const { host, options } = this;
    const { key } = task.spec;
    const isOurs = (): boolean => row.currentTask === task && host.has(row);
    // Where things have just moved under this job, a newer commit is the likeliest cause.
    const isCurrent = (freshness: Freshness): Promise<boolean> =>
      host.isCurrent(key.region, row.staleRuns > 0 ? 'exact' : freshness);
    return {
      wantsLogs: !options.continuous,
      attribution: () => host.attribution(key.region),
      policy: () => {
        const { settings } = row.assessment.desired;
        const { control, now } = host.circumstances(key.region);
        // Promoting replaces allocations, which is what a suspension is there to stop.
        const suspended = isUnreadable(control) || suspensionOf(control, key, now) !== undefined;
        return {
          ...settings,
          promoteAfter: suspended ? null : settings.promoteAfter,
          waitForPromotion: options.waitForPromotion,
        };
      },
      isCurrent,
      mayStart: async (freshness) => {
        const current = await isCurrent(freshness);
        return (
          current &&
          isOurs() &&
          row.assessment.action.do === 'apply' &&
          this.barFor(row, this.cluster.nomad.now()) === null
        );
      },
      note: () => this.noteOnOverride(row),
      progress: (byNomadsClock) => {
        const skew = this.cluster.nomad.now(key.region) - Date.now();
        const progress = { ...byNomadsClock, startedAt: byNomadsClock.startedAt - skew };
        task.progress = progress;
        if (isOurs() && task.result === null) this.listener.progress?.(keyText(key), progress);
      },
      verdict: (result, stderrTail) => {
        Object.assign(task, { result, resultTick: host.tick(), looked: true });
        if (isOurs()) row.setback = null;
        host.publish(row, stderrTail);
      },
    };
  }
}
