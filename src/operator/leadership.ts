/** One owner's source as a position to hold: it contends for the lease, and has a term to match the answer. */
import type { Owner } from '../decide/ownership.js';
import { Lease } from '../ledger/lease.js';
import { describeError } from '../model/errors.js';
import { atMost } from '../timing/timers.js';
import { Trouble } from './log.js';
import { postOf, type Prompt, sendPrompt } from './prompts.js';
import type { Surroundings } from './surroundings.js';
import { Term, type TermOptions } from './term.js';

/** Each step of stopping gets this long, so that nothing that is down can hold up the next leader. */
const GRACE = 1500;

export interface PostOptions extends Pick<TermOptions, 'surveyor' | 'forge' | 'prompt' | 'unsure'> {
  readonly owner: Owner;
}

export class Post {
  readonly name: string;
  /** A dry run has none. */
  readonly lease: Lease | undefined;
  readonly trouble: Trouble;
  term: Term;
  /** Until the present term has made a pass, the one before it still has something to show. */
  private earlier: Term | undefined;
  private records = 0;
  private left = false;
  private heard = { instance: '', news: '' };

  constructor(
    private readonly around: Surroundings,
    private readonly options: PostOptions,
  ) {
    const { operator, cluster, leaseClient, instance, log } = around;
    this.name = postOf(options.owner);
    this.trouble = new Trouble(log, 'the lease can be reached again');
    this.term = this.newTerm({ leading: false });
    if (operator.dryRun) return;
    this.lease = new Lease({
      nomad: leaseClient,
      namespace: cluster.settings.ledgerNamespace,
      name: this.name,
      instance,
      ttl: operator.leaseTime,
      regions: () => cluster.knownRegions(),
      news: () => `${this.term.reconciler.survey?.snapshot.commit?.sha} ${this.records}`,
      changed: () => this.leaseChanged(),
    });
  }

  get leading(): boolean {
    return this.term.options.leading;
  }

  /** The latest term that has made a pass. */
  get shown(): Term {
    if (this.term.reconciler.survey) this.earlier = undefined;
    return this.earlier ?? this.term;
  }

  /** Asks the other replicas. Never rejects. */
  async tell(prompt: Prompt): Promise<void> {
    const region = this.lease?.region;
    if (region === undefined) return;
    await sendPrompt(this.around.cluster.ledger(region), this.name, prompt).catch((error: unknown) =>
      this.around.log.warn(`could not prompt the other replicas: ${describeError(error)}`),
    );
  }

  /** Stops, and has a standby take over at once. */
  async leave(): Promise<void> {
    const { leading, lease } = this;
    this.left = true;
    await this.term.end(GRACE);
    if (!lease) return;
    await atMost(GRACE, lease.release());
    if (leading) await atMost(GRACE, this.tell('fetch'));
  }

  private leaseChanged(): void {
    const { lease, around, heard } = this;
    if (!lease || this.left) return;
    const { leading, leader, error } = lease;
    this.trouble.set(error === undefined ? null : `the lease cannot be reached: ${describeError(error)}`);
    around.changed();
    if (leading !== this.leading) {
      if (leading) around.log.info('leading');
      else around.log.warn('lost the lease, and stopped acting');
      void this.term.end(0);
      this.earlier = this.shown;
      this.term = this.newTerm({ leading });
      this.options.prompt({ fetch: leading });
    }
    if (leading || !leader) return;
    this.heard = leader;
    if (leader.instance !== heard.instance) around.log.info({ leader: leader.instance }, 'standing by');
    // Writing a record makes no event, so this is how a standby learns of commits and verdicts.
    const commitOf = (news: string): string | undefined => news.split(' ')[0];
    if (leader.news !== heard.news) this.options.prompt({ fetch: commitOf(leader.news) !== commitOf(heard.news) });
  }

  private newTerm({ leading }: { leading: boolean }): Term {
    return new Term(this.around, { ...this.options, leading, recorded: () => this.records++ });
  }
}
