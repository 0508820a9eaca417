import { randomUUID } from 'node:crypto';
import { describeError } from '../../model/errors.js';
import type { DriftReport, JobResult } from '../../model/report.js';
import type { ToldResult } from '../../model/status.js';
import { atMost } from '../../timing/timers.js';
import { fitUrl } from '../forges/limits.js';
import { Sender } from '../sender.js';
import { Saver, STORE_PATIENCE_MS } from '../../timing/saver.js';
import { Announcements } from './announcements.js';
import { composeMessage, type NotifyEvent, type Subject, USUAL_EVENTS } from './message.js';
import { byCommit, findNews, TOPICS, type Item, type News, type Situation } from './news.js';
import { postMessage, type NotifyTarget } from './post.js';
import { emptyMemory, packMemory, unpackMemory, type Letter, type NotifierState } from './state.js';

export { NOTIFY_EVENTS, type NotifyEvent } from './message.js';
export type { Situation } from './news.js';
export type { NotifyTarget } from './post.js';
export type { NotifierState } from './state.js';

const EVENTS = ['failure', 'awaiting-promotion', 'recovery', 'drift'] as const;
type Event = (typeof EVENTS)[number];

/** How long news is gathered into one message: with no rollout under way, with some, and after a commit's first. */
const GATHER_MS = { settled: 2000, first: 60_000, later: 600_000 };
const LOOK_EVERY_MS = 250;
const MAX_LETTERS = 50;
const MAX_AGE_MS = 24 * 3_600_000;

export interface NotifierOptions {
  /** The owner's name, as in the statuses. */
  readonly name: string;
  readonly targets: readonly NotifyTarget[];
  /** Replaces the stored state. */
  readonly store: { save(state: NotifierState): Promise<void> };
  /** The page that a message leads to. */
  readonly link?: (event: NotifyEvent, commit: string | null) => string | null;
  readonly warn: (message: string) => void;
  readonly gatherMs?: Partial<typeof GATHER_MS>;
}

/**
 * Tells chat and webhooks what changed for one source. Make one on becoming leader, and `close` it on ceasing to be:
 *
 *     const notifier = new Notifier({ name, targets, store, link, warn });
 *     notifier.restore(stored);                                  // what `store.save` was last given, if anything
 *     notifier.update({ commit, results, unfinished, drift });   // as often as you like
 *     notifier.announce(commit, result);                         // once for each rollout or prune that ends
 *     notifier.sendDriftReport(report);                          // on its schedule
 *     await notifier.flush(2000);
 *     notifier.close();
 *
 * It compares each situation with what it has told, so an unchanged one sends nothing, after a restart too.
 * Only `flush` waits for anything. Texts must be masked already.
 */
export class Notifier {
  private memory = emptyMemory();
  private situation: Situation | undefined;
  private timer: NodeJS.Timeout | undefined;
  private timerDue = Infinity;
  private closed = false;
  /** When each kind of news that is being gathered was first seen. */
  private readonly since = new Map<Event, number>();
  /** The commit of the last message of each kind. */
  private readonly lastSent = new Map<Event, string | null>();
  /** The commit that each job had when this process told of its failure. */
  private readonly failedAt = new Map<string, string | undefined>();
  private readonly announcements = new Announcements();
  private readonly saver: Saver;
  private readonly routes: { readonly id: string; readonly target: NotifyTarget; readonly sender: Sender<Letter> }[];

  constructor(private readonly options: NotifierOptions) {
    this.saver = new Saver(
      () => options.store.save(packMemory(this.memory, this.situation?.commit ?? null)),
      (error) =>
        options.warn(`Notifications could not be recorded, so a restart may repeat some: ${describeError(error)}`),
    );
    this.routes = options.targets.map((target, index) => {
      const id = `${index + 1} (${target.kind})`;
      return { id, target, sender: this.senderFor(id, target) };
    });
  }

  /** Messages that some target has yet to take. */
  get undelivered(): number {
    return this.memory.outbox.length;
  }

  /** Takes over stored state if it is newer than its own, and delivers what that owes. Call it before `update`. */
  restore(stored: unknown): void {
    if (stored === null || stored === undefined) return;
    const memory = unpackMemory(stored);
    if (!memory) return this.options.warn('The record of notifications cannot be read, so some may be repeated.');
    if (memory.revision <= this.memory.revision) return;
    this.memory = memory;
    for (const { message, to } of memory.outbox) {
      const wanted = this.recipients(message.event);
      for (const id of to) if (!wanted.includes(id)) to.delete(id);
    }
    this.dispatch();
  }

  /** Only keeps the situation, to look at it shortly. */
  update(situation: Situation): void {
    this.situation = situation;
    if (this.routes.length > 0) this.lookIn(LOOK_EVERY_MS);
  }

  /**
   * Tells of a rollout or a prune that has just ended well, and passes over any other result. `commit` is the one that
   * asked for it, and null for a heal. Unlike `update`, each call is news.
   */
  announce(commit: string | null, result: JobResult): void {
    this.announcements.add(commit, result, performance.now());
    this.lookIn(LOOK_EVERY_MS);
  }

  /** For the rollout of an earlier commit, which no situation will show. */
  sendFailure(commit: string, result: JobResult): void {
    this.enqueue('failure', commit, [result]);
  }

  /** Sends one message, also when there is no drift: silence would look the same as a schedule that has stopped. */
  sendDriftReport({ commit, jobs }: DriftReport): void {
    this.enqueue(
      'drift-report',
      commit,
      jobs.filter(({ drift }) => drift !== 'in-sync'),
    );
  }

  /** Sends what is being gathered and waits for delivery, for at most `withinMs`. Never rejects. */
  async flush(withinMs: number): Promise<void> {
    const deadline = performance.now() + withinMs;
    this.look({ gather: false });
    await Promise.all(this.routes.map(({ sender }) => sender.drain(deadline)));
    await atMost(deadline - performance.now(), this.saver.save());
  }

  close(): void {
    this.closed = true;
    clearTimeout(this.timer);
    this.saver.close();
    for (const { sender } of this.routes) sender.close();
  }

  private lookIn(ms: number): void {
    if (this.closed || this.timerDue <= performance.now() + ms) return;
    clearTimeout(this.timer);
    this.timerDue = performance.now() + ms;
    this.timer = setTimeout(() => this.look({ gather: true }), ms).unref();
  }

  private look({ gather }: { gather: boolean }): void {
    clearTimeout(this.timer);
    this.timerDue = Infinity;
    const { situation } = this;
    if (this.closed) return;
    this.sendAnnouncements({ gather });
    if (!situation) return;
    const news = findNews(this.memory.told, situation);
    this.catchUpSilently(news, situation);
    for (const event of EVENTS) {
      const since = this.since.get(event) ?? performance.now();
      const wait = gather ? since + this.gatherTime(event, situation) - performance.now() : 0;
      this.since.delete(event);
      if (news[event].length === 0) continue;
      if (wait > 0) {
        this.since.set(event, since);
        this.lookIn(wait);
      } else {
        const messages = byCommit(news[event], situation, event === 'recovery' ? this.failedAt : undefined);
        this.remember(event, news[event]);
        this.lastSent.set(event, situation.commit);
        for (const [commit, subjects] of messages) this.enqueue(event, commit, subjects);
      }
    }
  }

  private sendAnnouncements({ gather }: { gather: boolean }): void {
    const { settled, first } = { ...GATHER_MS, ...this.options.gatherMs };
    const wait = this.situation?.unfinished ? first : settled;
    for (const { event, commit, results } of this.announcements.take(gather ? performance.now() - wait : Infinity)) {
      if (this.recipients(event).length > 0) this.enqueue(event, commit, results);
    }
    if (!this.announcements.isEmpty) this.lookIn(LOOK_EVERY_MS);
  }

  /** Forgets what is over, and takes out of `news` what was told before a restart but did not fit in the store. */
  private catchUpSilently(news: News, { commit, unfinished, drift }: Situation): void {
    const { told, overflow } = this.memory;
    for (const topic of TOPICS) {
      for (const key of news.over[topic]) told[topic].delete(key);
      if (news.over[topic].length > 0) this.changed();
      if (overflow.get(topic) === commit) this.remember(topic, news[topic].splice(0));
      if (topic === 'drift' ? drift : !unfinished) overflow.delete(topic);
    }
  }

  private gatherTime(event: Event, { commit, unfinished }: Situation): number {
    const { settled, first, later } = { ...GATHER_MS, ...this.options.gatherMs };
    if (event === 'drift' || !unfinished) return settled;
    return this.lastSent.get(event) === commit ? later : first;
  }

  private remember(event: Event, items: readonly Item[]): void {
    for (const { key, print, subject } of items) {
      if (event === 'failure') this.failedAt.set(key, (subject as ToldResult).commit);
      if (event === 'recovery') this.memory.told.failure.delete(key);
      else this.memory.told[event].set(key, print);
    }
    if (items.length > 0) this.changed();
  }

  private recipients(event: NotifyEvent): string[] {
    const wants = ({ events = USUAL_EVENTS }: NotifyTarget): boolean => events.includes(event);
    return this.routes.filter(({ target }) => wants(target)).map(({ id }) => id);
  }

  private enqueue(event: NotifyEvent, commit: string | null, subjects: readonly Subject[]): void {
    const { name, link } = this.options;
    const url = fitUrl(link?.(event, commit) ?? null);
    const message = composeMessage(
      { id: randomUUID(), event, name, commit, time: new Date().toISOString(), url },
      subjects,
    );
    this.memory.outbox.push({ message, to: new Set(this.recipients(event)) });
    this.changed();
    this.dispatch();
  }

  private dispatch(): void {
    this.tidyOutbox();
    for (const { sender } of this.routes) sender.wake();
  }

  private tidyOutbox(): void {
    const owed = this.memory.outbox.filter(({ to }) => to.size > 0);
    const kept = owed.filter(({ message }) => Date.now() - Date.parse(message.time) < MAX_AGE_MS).slice(-MAX_LETTERS);
    this.memory.outbox = kept;
    if (kept.length === owed.length) return;
    this.changed();
    this.options.warn(
      `Dropped ${owed.length - kept.length} of the oldest notifications, which could not be delivered.`,
    );
  }

  private changed(): void {
    this.memory.revision = Math.max(Date.now(), this.memory.revision + 1);
    this.saver.touch();
  }

  /** Each target has its own, so that one that is down delays no other. */
  private senderFor(id: string, target: NotifyTarget): Sender<Letter> {
    const { warn } = this.options;
    return new Sender<Letter>({
      inOrder: true,
      owed: () => {
        this.tidyOutbox();
        return this.memory.outbox.filter(({ to }) => to.has(id));
      },
      send: async ({ message }, signal) => {
        // Saved first, so that a successor repeats this very message, with its id, and does not write another.
        await atMost(STORE_PATIENCE_MS, this.saver.save(), signal);
        await postMessage(target, message, signal);
      },
      settle: (letter, refusal) => {
        letter.to.delete(id);
        this.changed();
        void this.saver.save();
        if (refusal) warn(`A notification to target ${id} was dropped: ${describeError(refusal)}`);
      },
      delayed: (error) => warn(`Notifications to target ${id} are delayed: ${describeError(error)}`),
    });
  }
}
