import PQueue from 'p-queue';
import { type JobKey, keyText } from '../model/identity.js';

export interface Limits {
  readonly overall: number;
  readonly perRegion: number | null;
}

/** What a piece of work may ask of the queue. */
export interface Turn {
  /** Aborts when newer work for the same job takes over, or the queue closes. */
  readonly signal: AbortSignal;
  /** Waits for a slot. */
  acquire(): Promise<void>;
  /** Gives the slot up, or claims one without waiting, for a rollout that Nomad is running whether we like it or not. */
  setBusy(busy: boolean): void;
}

interface Slot {
  readonly granted: Promise<void>;
  release(): void;
}

interface Running {
  readonly stop: AbortController;
  readonly ended: Promise<void>;
}

const CLAIM = 1;

/** Runs one piece of work at a time for each job, and limits the rollouts in flight, overall and in each region. */
export class RolloutQueue {
  private readonly overall = new PQueue();
  private readonly regions = new Map<string, PQueue>();
  private readonly running = new Map<string, Running>();
  /** A slot belongs to the job, so newer work inherits it, or its place in the line. */
  private readonly slots = new Map<string, Slot>();
  private perRegion = Infinity;

  setLimits({ overall, perRegion }: Limits): void {
    this.overall.concurrency = overall;
    this.perRegion = perRegion ?? Infinity;
    for (const queue of this.regions.values()) queue.concurrency = this.perRegion;
  }

  get inFlight(): number {
    return this.overall.pending;
  }

  get waiting(): number {
    return Math.max(0, this.slots.size - this.inFlight);
  }

  /** Aborts the job's earlier work, and starts `work` once that has ended. `work` must not reject. */
  run(key: JobKey, work: (turn: Turn) => Promise<void>): Promise<void> {
    const name = keyText(key);
    const earlier = this.running.get(name);
    const stop = new AbortController();
    const { signal } = stop;
    const turn: Turn = {
      signal,
      acquire: () => untilAborted(this.slotFor(key, 0).granted, signal),
      setBusy: (busy) => {
        if (!signal.aborted) void (busy ? this.slotFor(key, CLAIM) : this.release(name));
      },
    };
    earlier?.stop.abort();
    const ended = (earlier ? earlier.ended.then(() => work(turn)) : work(turn)).finally(() => {
      if (this.running.get(name)?.stop !== stop) return;
      this.running.delete(name);
      this.release(name);
    });
    this.running.set(name, { stop, ended });
    return ended;
  }

  cancel(key: JobKey): void {
    this.running.get(keyText(key))?.stop.abort();
  }

  /** Aborts all work, and waits for it to end. */
  async close(): Promise<void> {
    const all = [...this.running.values()];
    for (const { stop } of all) stop.abort();
    await Promise.all(all.map(({ ended }) => ended));
  }

  private release(name: string): void {
    this.slots.get(name)?.release();
    this.slots.delete(name);
  }

  /** The region's place is taken first, so that a full region does not tie up places that the others could use. */
  private slotFor(key: JobKey, priority: number): Slot {
    const held = this.slots.get(keyText(key));
    if (held) return held;
    const region = this.regions.get(key.region) ?? new PQueue({ concurrency: this.perRegion });
    this.regions.set(key.region, region);
    let wanted = true;
    let letGo = (): void => undefined;
    const granted = new Promise<void>((grant) => {
      const hold = async (): Promise<void> => {
        if (!wanted) return;
        grant();
        await new Promise<void>((resolve) => (letGo = resolve));
      };
      void region.add(async () => wanted && this.overall.add(hold, { priority }), { priority });
    });
    const release = (): void => {
      wanted = false;
      letGo();
    };
    this.slots.set(keyText(key), { granted, release });
    return { granted, release };
  }
}

async function untilAborted(promise: Promise<void>, signal: AbortSignal): Promise<void> {
  signal.throwIfAborted();
  await new Promise<void>((resolve) => {
    signal.addEventListener('abort', () => resolve(), { once: true });
    void promise.then(resolve);
  });
  signal.throwIfAborted();
}
