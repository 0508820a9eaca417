/**
 * Makes Nomad run what one source says. It keeps an entry for each resource, sends it events, and carries out the effects
 * that come back. `sync` makes one pass and waits for it to settle; the operator keeps passing.
 */
import { EventEmitter } from 'node:events';
import type { Cluster } from '../cluster/cluster.js';
import { mayBeForeign } from '../decide/assessment.js';
import { Backlog, inTurn } from '../decide/backlog.js';
import { activeOf, awaitsLook, type Entry, resultOf } from '../decide/entry.js';
import { findingOf, findingOfResource, findingsOf, type FullFinding, withFall } from '../decide/findings.js';
import { problemResult } from '../decide/results.js';
import { asReported, isUnfinished } from '../decide/status.js';
import type { Survey } from '../decide/survey.js';
import { type EntryEffect, type EntryEvent, newEntry, next } from '../decide/transitions.js';
import type { Turn } from '../kinds/kind.js';
import type { Home } from '../ledger/heads.js';
import { type JobKey, keyText } from '../model/identity.js';
import type { DriftReport } from '../model/report.js';
import type { Snapshot } from '../model/snapshot.js';
import type { PassStatus } from '../model/status.js';
import { Pacer } from '../timing/pacer.js';
import { type Claimed, claimHeads, claimPass } from './claim.js';
import { surveyEdits } from './early-survey.js';
import type { Events } from './events.js';
import { Gatekeeper } from './gatekeeper.js';
import { HeadGuard } from './head-guard.js';
import type { ReconcileOptions } from './options.js';
import { type Pass, passOf, withEdits } from './pass.js';
import { type Built, driftOfEntries } from './pass-status.js';
import { RolloutQueue } from './queue.js';
import { Strays } from './strays.js';
import type { Surveyor, SurveyRequest } from './survey.js';
import { runWork } from './work.js';

const SHOW_PROGRESS = 200;
/** An advance goes over every entry, and what it starts would only join the queue. */
const LONG_QUEUE = 100;
const BEHIND_LONG_QUEUE = 1000;
/** A sync heals what it finds at its end, and then looks again. That must not go on for ever. */
const MOST_RELAPSES = 8;

export class Reconciler extends EventEmitter<Events> {
  readonly queue = new RolloutQueue();
  readonly strays: Strays;
  private readonly cluster: Cluster;
  private readonly entries = new Map<string, Entry<FullFinding>>();
  private readonly built: Built = new Map();
  private readonly guard: HeadGuard;
  private readonly gatekeeper: Gatekeeper;
  private readonly advances = new Pacer(() => this.advance(), { rests: true });
  private readonly chores = new Set<Promise<unknown>>();
  private readonly waiters: (() => void)[] = [];
  private latest: Pass | undefined;
  private known: PassStatus | undefined;
  private rechecking: Promise<void> | undefined;
  private backlog: Backlog | undefined;
  private ticks = 0;
  private relapses = 0;
  private closed = false;

  constructor(
    private readonly surveyor: Surveyor,
    readonly options: ReconcileOptions,
  ) {
    super();
    this.cluster = surveyor.cluster;
    this.guard = new HeadGuard(this.cluster);
    this.gatekeeper = new Gatekeeper(this.cluster, this.entries, this.guard, options);
    this.strays = new Strays(surveyor, this.queue, this.gatekeeper, this);
  }

  get survey(): Survey | undefined {
    return this.latest?.survey;
  }

  get queued(): number {
    return this.queue.waiting + (this.backlog?.size ?? 0);
  }

  get home(): Home | undefined {
    return this.latest?.home;
  }

  /** Undefined before the first pass that worked. It is the same value until something has changed. */
  status(): PassStatus | undefined {
    return (this.known ??= this.latest?.statuses?.build(this.entries, this.guard.overtakenBy, this.built));
  }

  driftReport(): DriftReport | undefined {
    return this.survey && driftOfEntries(this.survey, this.entries, Date.now());
  }

  /**
   * Surveys, and sets off the work. It does not wait for any rollout, and leaves those under way alone unless Git has a
   * newer spec. Make one pass at a time. If it throws, the last pass stands.
   */
  pass(request: SurveyRequest): Promise<void> {
    const passing = this.surveyAndClaim(request);
    if (request.snapshot.commit?.sha !== this.survey?.snapshot.commit?.sha) this.guard.pauseFor(passing);
    return passing;
  }

  /**
   * Starts the jobs that a new commit edits or adds, if that is all it does, and says whether it has. A `pass` must follow. Until
   * then there is no status, since only that pass rereads the other jobs and their records. Never rejects.
   */
  async startEdits(snapshot: Snapshot): Promise<boolean> {
    const { latest, guard } = this;
    if (!latest?.upkeep || guard.overtakenBy || snapshot.commit?.sha === latest.survey.snapshot.commit?.sha)
      return false;
    const tick = ++this.ticks;
    const start = async (): Promise<boolean> => {
      const edits = await surveyEdits(this.surveyor, latest.survey, snapshot);
      if (!edits || this.closed) return false;
      const claim = claimHeads(this.cluster, edits, this.surveyor.options);
      const installed = claim.then((claimed) => this.installEdits(latest, claimed, tick));
      guard.expect(installed);
      return installed;
    };
    const started = start().catch(() => false);
    guard.pauseFor(started);
    return started;
  }

  private installEdits(before: Pass, { survey, regions }: Claimed, tick: number): boolean {
    if (survey.overtaken !== null || survey.place.precedence !== 'ahead') return false;
    this.latest = withEdits(before, survey);
    this.guard.install(survey, regions);
    for (const one of survey.assessments) this.surveyed(findingOf(one, survey, 'leader'), tick);
    this.advance();
    return true;
  }

  private async surveyAndClaim(request: SurveyRequest): Promise<void> {
    const tick = ++this.ticks;
    const survey = await this.surveyor.survey({ ...request, yields: this.options.role === 'standby' });
    if (this.closed) return;
    const writes = this.options.role === 'sync' || this.options.role === 'leader';
    if (survey.overtaken !== null || !writes) return this.install(survey, [], tick);
    const isOwn = (key: JobKey): boolean => {
      const entry = this.entries.get(keyText(key));
      return entry !== undefined && (activeOf(entry) ?? entry.outdated) !== null;
    };
    const claim = claimPass(this.surveyor, request, survey, { rechecked: this.survey?.snapshot.commit?.sha, isOwn });
    const installed = claim.then(({ survey, regions }) => this.install(survey, survey.overtaken ? [] : regions, tick));
    this.guard.expect(installed);
    await installed;
  }

  /** Looks at one job again, as when Nomad says that it changed. Returns false if only a pass can do that. */
  touch(key: JobKey): boolean {
    const isWanted = this.latest?.wanted.has(keyText(key)) ?? false;
    if (isWanted) this.track(this.look(keyText(key)));
    return isWanted;
  }

  /** What this source has to do with a job. `busy`: it is following a rollout that has no verdict. */
  involvement(key: JobKey): 'none' | 'idle' | 'busy' {
    const name = keyText(key);
    const entry = this.entries.get(name);
    const active = entry && (activeOf(entry) ?? entry.outdated);
    if (entry) return active && !active.run.said?.result ? 'busy' : 'idle';
    const isLeaving = this.survey?.pruned.some(({ record, running }) => running && keyText(record.key) === name);
    return isLeaving || this.gatekeeper.prunes.has(name) ? 'idle' : 'none';
  }

  /** Resolves once every job has a result. Some may not be final, and are followed further until `close`. */
  settled(): Promise<void> {
    this.advances.within(0);
    return new Promise((resolve) => this.waiters.push(resolve));
  }

  /** Stops following. Nomad goes on with whatever it is doing, and the next pass of any process picks it up. */
  async close(): Promise<void> {
    this.closed = true;
    for (const part of [this.guard, this.advances, this.latest?.upkeep]) part?.close();
    await this.queue.close();
  }

  private install(survey: Survey, claimed: readonly string[], tick: number): void {
    if (this.closed) return;
    const { entries, options } = this;
    const before = this.survey?.snapshot.commit?.sha === survey.snapshot.commit?.sha ? this.status() : undefined;
    this.latest?.upkeep?.close();
    const { upkeep } = (this.latest = passOf({ survey, regions: claimed }, this.surveyor, this.guard, options.role));
    this.guard.install(survey, claimed);
    const { concurrency, regionConcurrency: perRegion } = survey.project;
    this.queue.setLimits({ overall: options.concurrency ?? concurrency, perRegion });

    this.gatekeeper.review(survey);
    const findings = [...findingsOf(survey, options.role, entries), ...this.gatekeeper.removals(survey)];
    const found = new Map(findings.map((finding) => [keyText(finding.key), finding]));
    for (const [name, { state, finding }] of entries) {
      // A prune that has begun stays until its result is in.
      if (!found.has(name) && !(state.is === 'running' && finding.work === 'remove')) entries.delete(name);
    }
    for (const [name, finding] of found) {
      const fallen = withFall(finding, before && entries.get(name)?.finding, () => isUnfinished(before));
      this.surveyed(fallen, tick);
    }
    for (const problem of survey.problems) this.emit('result', problemResult(problem), []);
    if (upkeep) this.track(upkeep.tidy());
    this.advance();
  }

  private surveyed(finding: FullFinding, tick: number): void {
    const name = keyText(finding.key);
    if (!this.entries.has(name)) this.entries.set(name, newEntry(finding, { once: this.options.role === 'sync' }));
    this.send(name, { type: 'surveyed', finding, tick });
  }

  /** Starts whatever can start, and tells who is listening. */
  private advance(): void {
    const { latest, entries, gatekeeper } = this;
    if (!latest || this.closed) return;
    gatekeeper.review(latest.survey);
    const backlog = (this.backlog = new Backlog(entries.values()));
    let isSettled = true;
    for (const [name, entry] of inTurn(entries)) {
      if (backlog.defers(entry)) continue;
      const block = gatekeeper.blockOf(entry);
      const relies = !block && (entry.finding.work === 'remove' || latest.survey.order.get(name)?.length);
      if (relies && !this.isEvidenceFresh(latest)) continue;
      this.send(name, { type: 'gated', block, tick: ++this.ticks });
      if (!block && entry.finding.work === 'apply' && !entry.setback) backlog.count(entry);
      // A new result can be what another job is waiting for.
      isSettled &&= entries.get(name)?.reported === entry.reported;
    }
    const mayWrite = latest.upkeep !== null && this.guard.overtakenBy === null;
    for (const chore of mayWrite ? this.strays.follow(latest.survey, entries) : []) this.track(chore);
    const isBlocked = (name: string): boolean => entries.get(name)?.state.is === 'blocked';
    for (const chore of latest.upkeep?.dealWithOrphans(gatekeeper.prunes, isBlocked) ?? []) this.track(chore);
    this.known = undefined;
    const isOpen = (entry: Entry): boolean => awaitsLook(entry) || resultOf(entry) === null;
    if (this.waiters.length > 0 && ![...entries.values()].some(isOpen)) {
      // Nobody hears that every result is in before those have been checked, or the commit would be green for a moment.
      if (this.relapses < MOST_RELAPSES && !this.isEvidenceFresh(latest)) return;
      if (isSettled && this.chores.size === 0) for (const resolve of this.waiters.splice(0)) resolve();
    }
    if (latest.statuses) this.emit('changed');
  }

  /** If it is not, it is read again, and another advance follows. */
  private isEvidenceFresh({ recheck, survey }: Pass): boolean {
    if (!this.rechecking && (!recheck.isDue || this.guard.overtakenBy !== null)) return true;
    const tick = ++this.ticks;
    const read = async (): Promise<void> => {
      const fallen = await recheck.findFallen(this.entries.values());
      // What a newer commit has changed since is no fault of this one's.
      for (const { key } of fallen.slice(0, 1)) await this.guard.isCurrent(key.region, 'exact').catch(() => false);
      if (this.survey !== survey || this.guard.overtakenBy !== null) return;
      if (fallen.length > 0) this.relapses++;
      for (const finding of fallen) this.send(keyText(finding.key), { type: 'looked', finding, tick });
    };
    if (!this.rechecking) this.track((this.rechecking = read().finally(() => (this.rechecking = undefined))));
    return false;
  }

  private send(name: string, event: EntryEvent<FullFinding>): void {
    const before = this.entries.get(name);
    if (!before || this.closed) return;
    const { entry, effects } = next(before, event, this.cluster.nomad.now());
    this.entries.set(name, entry);
    if (entry !== before) {
      const delay = event.type === 'progress' ? SHOW_PROGRESS : 0;
      this.known = undefined;
      this.advances.within(this.queue.waiting > LONG_QUEUE ? BEHIND_LONG_QUEUE : delay);
    }
    for (const effect of effects) this.perform(name, entry, effect);
  }

  private perform(name: string, entry: Entry<FullFinding>, effect: EntryEffect): void {
    const { work, assessment, resource } = entry.finding;
    switch (effect.do) {
      case 'start':
        return void this.queue.run(entry.finding.key, (turn) => this.run(entry, effect, turn));
      case 'abort':
        return this.queue.cancel(entry.finding.key);
      case 'look':
        return this.track(this.look(name));
      case 'wake':
        return this.advances.within(effect.at - this.cluster.nomad.now());
      case 'show':
        return void this.emit('progress', name, effect.progress);
      case 'report':
        this.emit('result', asReported(entry, effect.result), effect.stderrTail);
        if (activeOf(entry)?.run.found !== false) return;
        return void this.emit('applied', effect.result, work, (assessment ?? resource)?.record ?? null);
    }
  }

  private async run(
    entry: Entry<FullFinding>,
    { run, outdated }: Extract<EntryEffect, { do: 'start' }>,
    turn: Turn,
  ): Promise<void> {
    const name = keyText(entry.finding.key);
    const verb = this.options.role === 'standby' ? 'watch' : 'apply';
    const permit = this.gatekeeper.permit(entry.finding.key, run, entry);
    for await (const news of runWork(this.surveyor, entry.finding, { verb, outdated, turn, permit })) {
      if (!this.entries.has(name) || this.entries.get(name)?.outdated) this.strays.hear(entry.finding.key, news);
      if (news.type === 'restarted') await Promise.all(news.jobs.map((job) => this.look(job)));
      else this.send(name, { ...news, run, tick: ++this.ticks });
    }
  }

  private async look(name: string): Promise<void> {
    const tick = ++this.ticks;
    const [pass, desired] = [this.latest, this.latest?.wanted.get(name)];
    if (!this.latest || this.closed) return;
    if (this.entries.get(name)?.finding.resource) return this.lookAtResource(name, this.latest.survey, tick);
    if (!desired) {
      const finding = this.gatekeeper.removals(this.latest.survey).find(({ key }) => keyText(key) === name);
      return finding ? this.send(name, { type: 'looked', finding, tick }) : void this.entries.delete(name);
    }
    this.emit('looking', name);
    const assessment = await this.surveyor.reassess(desired, this.latest.survey);
    // What has changed may be a newer commit's doing, which must not reopen what this commit came to.
    const isSettled = this.entries.get(name)?.state.is === 'settled';
    const isForeign = mayBeForeign(assessment, this.latest.survey.snapshot.commit?.sha);
    if (!this.guard.overtakenBy && (isForeign || (isSettled && assessment.action.do !== 'keep'))) {
      await this.guard.isCurrent(desired.key.region, 'exact').catch(() => false);
      if (this.guard.overtakenBy !== null && isSettled) return;
    }
    // A pass has brought other files meanwhile, but may have read the job before we did.
    if (this.latest !== pass) return this.look(name);
    // Nor is a verdict by a newer commit's checks any word on this one.
    const overtaken = isForeign && !isSettled ? this.guard.overtakenBy : null;
    const survey = overtaken === null ? this.latest.survey : { ...this.latest.survey, overtaken };
    const finding = findingOf(assessment, survey, this.options.role);
    this.send(name, {
      type: 'looked',
      finding: withFall(finding, this.entries.get(name)?.finding, () => isUnfinished(this.status())),
      tick,
    });
  }

  private async lookAtResource(name: string, survey: Survey, tick: number): Promise<void> {
    const before = survey.resources.find(({ key }) => keyText(key) === name);
    const finding = before && findingOfResource(await survey.reassessResource(before), survey);
    if (this.survey !== survey) return this.look(name);
    if (finding) return this.send(name, { type: 'looked', finding, tick });
    this.entries.delete(name);
    this.known = undefined;
  }

  /** Runs work that the pass must wait for. If it gives a text, people are told that. */
  private track(work: Promise<string | null | void>): void {
    this.chores.add(work);
    void work.then((notice) => {
      if (notice) this.emit('notice', notice);
      this.chores.delete(work);
      this.advances.within(0);
    });
  }
}
