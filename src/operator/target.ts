/** Keeps one source reconciled. Every trigger comes down to `prompt`, and prompts that pile up make one pass. */
import { CONTROL_PATH } from '../ledger/paths.js';
import { backoff } from '../model/backoff.js';
import { describeError } from '../model/errors.js';
import { shortSha } from '../model/identity.js';
import { redact } from '../model/secrets.js';
import type { Surveyor } from '../reconcile/survey.js';
import type { Forge } from '../report/forges/forge.js';
import { forgeFor } from '../wiring/forge.js';
import { createSurveyor } from '../wiring/pass.js';
import { openSource } from '../wiring/source.js';
import { Feed, type Fetched } from './fetcher.js';
import { Freshness, QUIET_MS } from './freshness.js';
import { Trouble } from './log.js';
import { Alarm, Coalescer } from './pacing.js';
import { mayGoBy, passOver } from './passage.js';
import { Post } from './leadership.js';
import { postOf, promptPath, PROMPTS } from './prompts.js';
import type { Surroundings } from './surroundings.js';
import type { Term } from './term.js';

/** How often to look for drift in a region whose events cannot be had. */
const BLIND_INTERVAL = 5000;
const FRESHNESS_INTERVAL = 1000;

export interface Wish {
  readonly fetch: boolean;
  /** Trust no cache. */
  readonly fresh?: boolean;
}

export class Steward {
  post: Post | undefined;
  readonly trouble: Trouble;
  readonly freshness = new Freshness(() => this.around.changed());
  passedAt: number | null = null;
  /** The latest pass looked at the jobs. */
  isCurrent = false;
  /** The latest pass failed for want of Nomad. */
  cutOff = false;
  private readonly surveyor: Surveyor;
  private readonly passes = new Coalescer(() => this.pass());
  private readonly poll = new Alarm(() => this.pollNow());
  private readonly blindPoll = new Alarm(() => void this.prompt({ fetch: false }));
  private readonly retry = new Alarm(() => void this.prompt({ fetch: this.feed.trouble.text !== null }));
  private readonly freshnessCheck = new Alarm(() => this.checkFreshness());
  /** When the last pass ended, whatever came of it. */
  private triedAt = 0;
  private forge: Promise<Forge | null> | undefined;
  private overtakenBy: string | null = null;
  private warnings: readonly string[] = [];
  private stopWatching: (() => Promise<void>) | undefined;
  private failures = 0;
  private fresh = false;
  private state: 'new' | 'running' | 'closed' = 'new';

  private constructor(
    readonly around: Surroundings,
    readonly feed: Feed,
  ) {
    this.surveyor = createSurveyor(around.source.settings, around.cluster, { explain: true });
    this.trouble = new Trouble(around.log, 'passes work again');
  }

  /** Throws for settings that cannot work. It needs no network. */
  static async open(around: Surroundings): Promise<Steward> {
    const source = await openSource(around.source.settings, around.source.dir);
    const steward = new Steward(around, new Feed(source, around));
    if (source.folder === null) return steward;
    await steward.openForge(await source.snapshot());
    const { watchFolder } = await import('../source/watch.js');
    steward.stopWatching = await watchFolder(source.folder, () => void steward.prompt({ fetch: true }));
    return steward;
  }

  start(): void {
    if (this.state === 'new') this.state = 'running';
    this.pollNow();
    this.checkFreshness();
  }

  /** Resolves once a pass has been tried that began after the wish. Never rejects. */
  async prompt({ fetch, fresh = false }: Wish): Promise<void> {
    if (this.state !== 'running') return;
    // A fetch can hang for minutes, so passes do not wait behind it. A folder is read by each pass.
    if (fetch && this.feed.source.folder === null) await this.feed.fetches.run();
    this.fresh ||= fresh;
    await this.passes.run();
  }

  /** A wish from outside, which may have landed on a standby. */
  relay(wish: Wish): void {
    if (this.post && !this.post.leading) void this.post.tell(wish.fresh ? 'sync' : 'fetch');
    void this.prompt(wish);
  }

  /** A variable that every replica watches has changed. */
  touched(path: string): void {
    const { post } = this;
    if (path === CONTROL_PATH) return void this.prompt({ fetch: false });
    const prompt = post && PROMPTS.find((one) => promptPath(post.name, one) === path);
    if (!prompt) return;
    if (!post.leading) void post.lease?.look();
    void this.prompt({ fetch: true, fresh: prompt === 'sync' && post.leading });
  }

  /** A term follows events only once it has made a pass. */
  heard(region: string): void {
    if (this.post?.term.reconciler.survey) this.freshness.heard(region, Date.now());
  }

  async close(): Promise<void> {
    this.state = 'closed';
    for (const alarm of [this.poll, this.blindPoll, this.retry, this.freshnessCheck]) alarm.close();
    await this.post?.leave();
    await Promise.all([this.stopWatching?.(), this.feed.close()]);
  }

  private pollNow(): void {
    this.poll.set(this.around.source.interval);
    void this.prompt({ fetch: !this.feed.fetches.busy });
  }

  /** Reads can hang for long, so this waits for none of them. */
  private checkFreshness(): void {
    const now = Date.now();
    this.freshnessCheck.set(FRESHNESS_INTERVAL);
    this.freshness.expire(now);
    const rested = !this.passes.busy && now - this.triedAt >= QUIET_MS;
    if (rested && this.freshness.needsPass(now)) void this.prompt({ fetch: false });
  }

  private async pass(): Promise<void> {
    const { feed, around } = this;
    const inFolder = feed.source.folder !== null;
    if (inFolder && this.state === 'running') await feed.fetches.run();
    // What a folder's last snapshot reads from the disk is no longer what it says.
    const fetched = inFolder && feed.trouble.text !== null ? undefined : feed.latest;
    const post = fetched && (await this.postFor(fetched).catch(around.giveUp));
    if (this.state !== 'running') return;
    if (fetched && post) {
      // The lease can change hands during any wait.
      const { term } = post;
      if (await mayGoBy(around.cluster, term, fetched)) await this.passOver(term, fetched);
    } else {
      this.isCurrent = false;
      this.freshness.passed([], Date.now());
    }
    this.triedAt = Date.now();
    this.planAhead();
    around.changed();
  }

  private openForge(snapshot: Fetched['snapshot']): Promise<Forge | null> {
    const { source, operator, log } = this.around;
    return (this.forge ??= operator.dryRun
      ? Promise.resolve(null)
      : forgeFor(source.settings, snapshot, (text) => log.warn(text)));
  }

  /** Under another name in drover.toml it is another owner's source, with its own lease and statuses. */
  private async postFor({ owner, snapshot }: Fetched): Promise<Post | undefined> {
    if (this.post?.name === postOf(owner)) return this.post;
    const forge = await this.openForge(snapshot);
    await this.post?.leave();
    if (this.state !== 'running') return undefined;
    const prompt = (wish: Wish): void => {
      void this.prompt(wish);
      if (wish.fetch) void this.prompt({ fetch: false });
    };
    this.post = new Post(this.around, { owner, forge, surveyor: this.surveyor, prompt, unsure: () => this.tryAgain() });
    await this.post.lease?.look();
    return this.post;
  }

  private async passOver(term: Term, fetched: Fetched): Promise<void> {
    const { cluster, metrics, source } = this.around;
    const { fresh } = this;
    this.fresh = false;
    const stopTimer = metrics.passTime.startTimer({ source: source.name });
    const { looked, failure, cutOff } = await passOver(cluster, term, fetched, fresh);
    if (this.state !== 'running') return;
    stopTimer();
    metrics.passes.inc({ source: source.name, result: failure === undefined ? 'ok' : 'error' });
    this.cutOff = cutOff;
    this.isCurrent = looked;
    if (looked) this.passedAt = Date.now();
    else this.fresh ||= fresh;
    this.freshness.passed((looked && term.reconciler.survey?.reachable) || [], Date.now());
    const { commit } = fetched.snapshot;
    const what = commit && !cutOff ? `commit ${shortSha(commit.sha)} cannot be deployed` : 'the pass failed';
    this.trouble.set(failure === undefined ? null : `${what}: ${redact(describeError(failure), [])}`);
  }

  /** Sets up the next look, where the poll is too far off. */
  private planAhead(): void {
    const { cluster, log, source } = this.around;
    const reconciler = this.post?.term.reconciler;
    const { survey, overtakenBy = null } = reconciler ?? {};
    const unsure =
      survey?.problems.some(({ outcome }) => outcome === 'unknown') ||
      survey?.assessments.some(({ action }) => action.do === 'report' && action.outcome === 'unknown');
    if (this.cutOff || this.feed.trouble.text !== null || unsure) this.tryAgain();
    else this.failures = 0;
    this.blindPoll.clear();
    const blind = survey?.reachable.some((region) => !cluster.streams.isConnected(region));
    if (blind && source.interval > BLIND_INTERVAL) this.blindPoll.set(BLIND_INTERVAL);
    if (overtakenBy !== null && overtakenBy !== this.overtakenBy) void this.prompt({ fetch: true });
    this.overtakenBy = overtakenBy;
    const warnings = survey?.warnings ?? [];
    for (const warning of warnings) if (!this.warnings.includes(warning)) log.warn(warning);
    this.warnings = warnings;
  }

  private tryAgain(): void {
    if (this.retry.isSet) return;
    const pause = backoff(Math.min(this.failures++, 30), 1000, Infinity, Math.random());
    if (pause < this.around.source.interval) this.retry.set(pause);
  }
}
