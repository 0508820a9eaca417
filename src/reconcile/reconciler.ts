/** Makes Nomad run what one source says. `sync` makes one pass and waits for it to settle; the operator keeps passing. */
import type { Assessment } from '../decide/assessment.js';
import type { Circumstances } from '../decide/gate.js';
import type { Attribution } from '../decide/records.js';
import { problemResult } from '../decide/results.js';
import { cleanCommit, pruneContext, type Survey } from '../decide/survey.js';
import type { Ledger } from '../ledger/ledger.js';
import { describeError } from '../model/errors.js';
import { type JobKey, keyText } from '../model/identity.js';
import { entryLabel, type JobResult } from '../model/report.js';
import { Pacer } from '../timing/pacer.js';
import { claimPass } from './claim.js';
import type { Cluster } from '../cluster/cluster.js';
import { HeadGuard } from './head-guard.js';
import {
  asReported,
  type JobState,
  overtakenResult,
  resultOf,
  stateOfOrphan,
  stateOfProblem,
  stateOfResult,
  stateOfRow,
  statesOfConfirmed,
} from './job-state.js';
import { type ObstacleFinder, obstaclesIn } from './obstacles.js';
import type { ReconcileListener, ReconcileOptions } from './options.js';
import { Pruner, type PrunerHost } from './pruner.js';
import { RolloutQueue } from './queue.js';
import { Row } from './row.js';
import { Runner, type RunnerHost } from './runner.js';
import type { Surveyor, SurveyRequest } from './survey.js';
import { tidyLedger } from './upkeep.js';

export class Reconciler {
  readonly queue = new RolloutQueue();
  private readonly cluster: Cluster;
  private readonly runner: Runner;
  private readonly guard: HeadGuard;
  private readonly pacer = new Pacer(
    () => this.advance(),
    () => this.cluster.nomad.now(),
  );
  private readonly chores = new Set<Promise<void>>();
  private latest: Survey | undefined;
  private rows = new Map<string, Row>();
  private orphans = new Set<string>();
  private pruner: Pruner | undefined;
  private waiters: (() => void)[] = [];
  private findObstacle: ObstacleFinder = () => null;
  private ticks = 0;
  /** How many results listeners have heard of. */
  private told = 0;
  private closed = false;

  constructor(
    private readonly surveyor: Surveyor,
    private readonly options: ReconcileOptions,
    private readonly listener: ReconcileListener = {},
  ) {
    this.cluster = surveyor.cluster;
    this.guard = new HeadGuard(this.cluster, () => listener.stale?.());
    this.runner = new Runner(this.cluster, this.queue, options, listener, this.runnerHost());
    surveyor.onRegionBack = () => listener.stale?.();
  }

  /** The last pass that got as far as deciding. */
  get survey(): Survey | undefined {
    return this.latest;
  }

  /** The newer commit that this source has been synced to by someone else, if there is one. */
  get overtakenBy(): string | null {
    return this.guard.overtakenBy;
  }

  /** The ledgers of the regions that answered. */
  get ledgers(): Ledger[] {
    return (this.latest?.reachable ?? []).map((region) => this.cluster.ledger(region));
  }

  /** The ledgers that hold this source's head record. Empty if the last pass may not write. */
  get headLedgers(): Ledger[] {
    return this.guard.regions.map((region) => this.cluster.ledger(region));
  }

  /** The latest look at each job. */
  assessments(): Assessment[] {
    return [...this.rows.values()].map(({ assessment }) => assessment);
  }

  /**
   * Surveys, and sets off the work. It does not wait for any rollout, and leaves those under way alone unless Git has a
   * newer spec. Make one pass at a time. If it throws, the last pass stands.
   */
  async pass(request: SurveyRequest): Promise<void> {
    const tick = ++this.ticks;
    const survey = await this.surveyor.survey(request);
    if (this.closed) return;
    if (survey.overtaken !== null || this.options.dryRun) return this.install(survey, [], tick);
    const rechecked = this.latest?.snapshot.commit?.sha;
    const claim = claimPass(this.surveyor, request, survey, {
      rechecked,
      isOwn: (key) => this.rows.get(keyText(key))?.task != null,
    });
    const installed = claim.then((claimed) => this.install(claimed.survey, claimed.regions, tick));
    this.guard.expect(installed);
    await installed;
  }

  /** Looks at one job again, as when Nomad says that it changed. Returns false if it is not one of this source's. */
  touch(key: JobKey): boolean {
    const row = this.rows.get(keyText(key));
    if (row) this.track(this.reassess(row));
    return row !== undefined;
  }

  /** What this source has to do with a job. `busy`: it is following a rollout that has no verdict. */
  involvement(key: JobKey): 'none' | 'idle' | 'busy' {
    const name = keyText(key);
    const row = this.rows.get(name);
    if (row) return row.task && row.task.result === null ? 'busy' : 'idle';
    return this.orphans.has(name) ? 'idle' : 'none';
  }

  jobs(): JobState[] {
    const survey = this.latest;
    if (!survey) return [];
    const commit = cleanCommit(survey);
    const { continuous } = this.options;
    return [
      ...[...this.rows.values()].map((row) => {
        const late = this.tooLate(row);
        return late ? { ...stateOfResult(late), changed: false } : stateOfRow(row, commit, continuous);
      }),
      ...survey.problems.map(stateOfProblem),
      ...(this.pruner?.states ?? []).flatMap(stateOfOrphan),
      ...statesOfConfirmed(survey, (name) => this.rows.has(name)),
    ];
  }

  /** A result for every job, finished or not. */
  results(): JobResult[] {
    return this.jobs().map(resultOf);
  }

  /** Resolves once every job has a result. Some may not be final, and are followed further until `close`. */
  settled(): Promise<void> {
    this.pacer.soon();
    return new Promise((resolve) => this.waiters.push(resolve));
  }

  /** Puts the results that no job record holds into the head records, for `drover status`. Writes only on a change. */
  async saveStanding(): Promise<void> {
    const survey = this.latest;
    if (!survey || survey.partial || this.overtakenBy !== null) return;
    const results = this.jobs().flatMap(({ result, standing }) => (standing && result ? [result] : []));
    await this.guard.saveStanding(survey, results);
  }

  /** Stops following. Nomad goes on with whatever it is doing, and the next pass of any process picks it up. */
  async close(): Promise<void> {
    this.closed = true;
    this.guard.close();
    this.pacer.close();
    await this.queue.close();
  }

  private install(survey: Survey, headRegions: readonly string[], tick: number): void {
    const { project } = survey;
    const earlier = this.rows;
    this.latest = survey;
    this.guard.install(survey, headRegions);
    this.queue.setLimits({
      overall: this.options.concurrency ?? project.concurrency,
      perRegion: project.regionConcurrency,
    });
    this.rows = new Map();
    this.orphans = new Set(
      [...survey.orphans, ...survey.pruned.filter(({ running }) => running)].map(({ record }) => keyText(record.key)),
    );
    for (const assessment of survey.assessments) {
      const name = keyText(assessment.desired.key);
      const row = earlier.get(name) ?? new Row(assessment);
      // Something looked at this job while the survey was under way, and may have seen more than it did.
      const outrun = row.assessedTick > tick;
      this.rows.set(name, row);
      if (outrun && row.isAbout(assessment.desired))
        row.assessment = { ...row.assessment, desired: assessment.desired };
      else this.adopt(row, assessment, tick);
      if (outrun) this.track(this.reassess(row));
    }
    this.pruner =
      survey.overtaken === null
        ? new Pruner(this.cluster, this.queue, this.prunerHost(survey), survey.orphans)
        : undefined;
    if (this.guard.regions.length > 0) this.track(this.tidy(survey));
    for (const problem of survey.problems) this.listener.finished?.(problemResult(problem), []);
    this.advance();
  }

  private adopt(row: Row, assessment: Assessment, tick: number): void {
    if (row.adopt(assessment, tick, this.cluster.nomad.now())) this.queue.cancel(assessment.desired.key);
  }

  private async reassess(row: Row): Promise<void> {
    const { desired } = row.assessment;
    const tick = ++this.ticks;
    if (!this.latest) return;
    const assessment = await this.surveyor.reassess(desired, this.latest);
    // A pass has brought other files meanwhile, but may have read the job before we did.
    if (row.assessment.desired !== desired) return this.closed ? undefined : this.reassess(row);
    if (row.assessedTick < tick) this.adopt(row, assessment, tick);
    this.pacer.soon();
  }

  private async tidy(survey: Survey): Promise<void> {
    const failure = await tidyLedger(this.cluster, survey, () => this.latest === survey && !this.closed);
    if (failure) this.listener.notice?.(`Some records could not be brought up to date: ${describeError(failure)}`);
  }

  /** Starts whatever can start, and tells who is listening. */
  private advance(): void {
    const survey = this.latest;
    if (!survey || this.closed) return;
    const now = this.cluster.nomad.now();
    const rows = [...this.rows.values()];
    this.findObstacle = obstaclesIn(survey, (name) => this.rows.get(name));
    if (this.overtakenBy === null) {
      // Rollouts that Nomad is already running take their slots before new ones ask.
      const due = rows.filter((row) => row.needsWork);
      const applies = (row: Row): number => Number(row.assessment.action.do === 'apply');
      for (const row of due.sort((a, b) => applies(a) - applies(b))) this.pacer.at(this.runner.consider(row, now));
      if (this.options.continuous && !this.options.dryRun) for (const row of rows) this.runner.followOutdated(row);
    }
    const toldBefore = this.told;
    for (const row of rows) this.tell(row);
    this.advancePrunes(survey, rows);
    // A new result can be what another job is waiting for.
    if (this.told !== toldBefore && survey.order.size > 0) this.pacer.soon();
    else if (this.waiters.length > 0 && this.isSettled(rows)) for (const resolve of this.waiters.splice(0)) resolve();
    this.listener.changed?.();
  }

  private advancePrunes(survey: Survey, rows: readonly Row[]): void {
    if (!this.pruner?.states.length) return;
    const others = [
      ...rows.map((row) => ({
        label: keyText(row.assessment.desired.key),
        outcome: (this.tooLate(row) ?? row.result)?.outcome ?? null,
      })),
      ...survey.problems.map((problem) => ({ label: entryLabel(problem), outcome: problem.outcome })),
    ];
    this.pruner.advance(pruneContext(survey, this.options.allowMassPrune, others), this.options.dryRun);
    for (const { until } of this.pruner.states) this.pacer.at(until);
  }

  private isSettled(rows: readonly Row[]): boolean {
    const open = (row: Row): boolean => row.reassessing || (this.tooLate(row) ?? row.result) === null;
    return this.chores.size === 0 && !rows.some(open) && !this.pruner?.states.some(({ result }) => result === null);
  }

  /** An older commit's pass starts nothing. What it had already started, it follows to the end. */
  private tooLate(row: Row): JobResult | null {
    if (this.overtakenBy === null || row.currentTask || (this.latest?.overtaken === null && !row.needsWork))
      return null;
    return overtakenResult(row, this.current(), this.overtakenBy);
  }

  private tell(row: Row, stderrTail: readonly string[] = []): void {
    const result = this.tooLate(row) ?? row.result;
    if (!result || (result.outcome === row.told?.outcome && result.summary === row.told.summary)) return;
    row.told = result;
    this.told++;
    this.listener.finished?.(asReported(row, result, this.options.continuous), stderrTail);
  }

  private track(work: Promise<void>): void {
    this.chores.add(work);
    void work.finally(() => {
      this.chores.delete(work);
      this.pacer.soon();
    });
  }

  private attribution(region?: string): Attribution {
    const survey = this.current();
    return { owner: survey.owner, commit: cleanCommit(survey), now: this.cluster.nomad.now(region) };
  }

  private circumstances(region: string): Circumstances {
    const windows = this.options.ignoreWindows ? [] : this.current().project.windows;
    return { control: this.cluster.ledger(region).control(), windows, now: this.cluster.nomad.now() };
  }

  private current(): Survey {
    if (!this.latest) throw new Error('there has been no pass yet');
    return this.latest;
  }

  private prunerHost(survey: Survey): PrunerHost {
    return {
      attribution: () => this.attribution(),
      circumstances: (region) => this.circumstances(region),
      isCurrent: async (region, freshness) => (await this.guard.isCurrent(region, freshness)) && this.latest === survey,
      track: (work) => this.track(work),
      notice: (text) => this.listener.notice?.(text),
    };
  }

  private runnerHost(): RunnerHost {
    return {
      survey: () => this.current(),
      tick: () => ++this.ticks,
      attribution: (region) => this.attribution(region),
      circumstances: (region) => this.circumstances(region),
      isCurrent: (region, freshness) => this.guard.isCurrent(region, freshness),
      obstacleFor: (row) => this.findObstacle(keyText(row.assessment.desired.key)),
      has: (row) => this.rows.get(keyText(row.assessment.desired.key)) === row,
      reassess: (row) => this.reassess(row),
      publish: (row, stderrTail) => {
        this.tell(row, stderrTail);
        this.pacer.soon();
      },
    };
  }
}
