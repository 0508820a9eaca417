/** `drover logs --follow`: the output of a job's tasks as it comes, and of those that take their place. */
import { setTimeout as sleep } from 'node:timers/promises';
import { LineReader } from '../../decide/task-output.js';
import { describeError } from '../../model/errors.js';
import type { Redacted } from '../../model/secrets.js';
import { isNomadError } from '../../nomad/errors.js';
import { type Stream, streamLog, STREAMS } from '../../nomad/logs.js';
import { nextTurn } from '../../timing/turns.js';
import { type Choice, chooseTasks, type LogQuery, type Source } from './choose.js';
import { addressOf, type LogReader, NoOutput } from './reader.js';

/** Each takes two connections, and an agent allows 100 from one address. */
export const MOST_TASKS = 20;
const POLL = 1000;
const RETRY = 3000;
/** A task's last words reach its log a moment after it has ended. */
const LAST_WORDS = 2000;

export interface Audience {
  /** It is told of each task before that task's lines. */
  begin(source: Source): void;
  /** Nothing more is read from that log until this resolves. */
  lines(source: Source, stream: Stream, lines: readonly Redacted[]): Promise<void>;
  warn(text: string, source?: Source): void;
  withheld(text: string): void;
}

interface Followed {
  readonly source: Source;
  /** When it was first seen to have ended, or was no longer chosen. */
  endedAt: number | null;
}

function nameOf({ allocation, task }: Source): string {
  return `${allocation.ID} ${task}`;
}

function hasEnded({ allocation, task }: Source): boolean {
  return (
    allocation.TaskStates?.[task]?.State === 'dead' || ['complete', 'failed', 'lost'].includes(allocation.ClientStatus)
  );
}

export class Follower {
  private readonly seen = new Set<string>();
  private readonly open = new Map<string, Followed>();
  /** The allocations that were there at the start. Of those, only the end is shown. */
  private readonly old = new Set<string>();
  private fatal: unknown;

  constructor(
    private readonly reader: LogReader,
    private readonly audience: Audience,
  ) {}

  /** Goes on until the reader's signal is aborted. It rejects if the job goes, or the token may not read it. */
  async follow(first: Choice, query: () => Promise<LogQuery>): Promise<void> {
    const { nomad, signal } = this.reader;
    for (const { allocation } of first.sources) this.old.add(allocation.ID);
    this.adopt(first, first.index);
    while (await this.pause(POLL)) {
      try {
        const choice = await chooseTasks(nomad, await query(), first.index);
        if (!signal.aborted) this.adopt(choice, first.index);
      } catch (error) {
        if (!isNomadError(error, 'transient', 'no-region')) throw error;
        if (!signal.aborted) this.audience.warn(`new allocations are not seen for now: ${describeError(error)}`);
      }
    }
    if (this.fatal) throw this.fatal;
  }

  private adopt({ sources }: Choice, oldIndex: number): void {
    const chosen = new Map(sources.map((source) => [nameOf(source), source]));
    for (const [name, followed] of this.open) {
      const source = chosen.get(name);
      if (!source || hasEnded(source)) followed.endedAt ??= performance.now();
    }
    const fresh = sources.filter((source) => !this.seen.has(nameOf(source)));
    const room = MOST_TASKS - this.open.size;
    if (fresh.length > room)
      this.audience.warn(`only ${MOST_TASKS} tasks are followed at a time. --task narrows them down`);
    for (const source of fresh.slice(0, room)) {
      const name = nameOf(source);
      const followed = { source, endedAt: hasEnded(source) ? performance.now() : null };
      this.seen.add(name);
      this.open.set(name, followed);
      this.audience.begin(source);
      const isNew = source.allocation.CreateIndex > oldIndex && !this.old.has(source.allocation.ID);
      void Promise.all(STREAMS.map((stream) => this.followLog(followed, stream, isNew)))
        .catch((error: unknown) => (this.fatal ??= error))
        .finally(() => this.open.delete(name));
    }
  }

  private async followLog(followed: Followed, stream: Stream, isNew: boolean): Promise<void> {
    const { reader, audience } = this;
    const { source } = followed;
    /** Bytes before the log's end, or null for its start. Undefined until its tail has been measured. */
    let from: number | null | undefined = isNew ? null : undefined;
    for (let wait = 0; await this.pause(wait);) {
      const isLastTry = followed.endedAt !== null;
      try {
        const show = await reader.masker(source);
        if (from === undefined) {
          const tail = await reader.tail(source, stream);
          if (isLastTry) return await audience.lines(source, stream, await show(tail.lines));
          from = tail.isWhole ? null : tail.bytes + 1;
        }
        const lines = new LineReader(from !== null);
        let quiet = 0;
        for await (const text of streamLog(reader.nomad, addressOf(source, stream), from, reader.signal)) {
          // Should it break off, nothing is said twice.
          if (text !== '') from = 1;
          await audience.lines(source, stream, await show(lines.take(text)));
          // With a backlog nothing here waits, and Ctrl-C would go unheard.
          await nextTurn();
          reader.signal.throwIfAborted();
          // Nomad keeps the stream of a task that has ended open.
          quiet = text === '' ? quiet + 1 : 0;
          if (quiet > 1 && performance.now() - (followed.endedAt ?? Infinity) > LAST_WORDS) break;
        }
        if (followed.endedAt !== null) return await audience.lines(source, stream, await show(lines.rest()));
        throw new NoOutput('unreachable', 'its output broke off');
      } catch (error) {
        if (reader.signal.aborted) return;
        const { why, message } = reader.explain(error, source);
        if (why === 'withheld') return audience.withheld(message);
        const isOver = isLastTry || why === 'disabled' || (why === 'collected' && from === 1);
        const isEarly = !isOver && why !== 'unreachable';
        if (!isEarly)
          audience.warn(isOver ? message : `${message.replace(/\.$/, '')}. Trying again; lines may be missed`, source);
        if (isOver) return;
        wait = isEarly ? POLL : RETRY;
      }
    }
  }

  /** Whether to go on. */
  private async pause(ms: number): Promise<boolean> {
    const { signal } = this.reader;
    await sleep(ms, undefined, { signal }).catch(() => undefined);
    return !signal.aborted && !this.fatal;
  }
}
