import PQueue from 'p-queue';
import type { Turn } from '../kinds/kind.js';
import { type JobKey, keyText } from '../model/identity.js';

export interface Limits {
  readonly overall: number;
  readonly perRegion: number | null;
}

interface Slot {
  readonly name: string;
  readonly region: string;
  readonly granted: Promise<void>;
  readonly released: Promise<void>;
  grant(): void;
  release(): void;
}

interface Running {
  readonly stop: AbortController;
  readonly ended: Promise<void>;
}

/** Runs one piece of work at a time for each job, and limits the rollouts in flight, overall and in each region. */
export class RolloutQueue {
  private readonly overall = new PQueue();
  private readonly regions = new Map<string, PQueue>();
  private readonly running = new Map<string, Running>();
  /** A slot belongs to the job, so newer work inherits it, or its place in the line. */
  private readonly slots = new Map<string, Slot>();
  /** The slots of rollouts in flight. Claims do not queue, so there can be more than the limits allow. */
  private readonly active = new Set<Slot>();
  private readonly wakers: (() => void)[] = [];
  private perRegion = Infinity;

  setLimits({ overall, perRegion }: Limits): void {
    this.overall.concurrency = overall;
    this.perRegion = perRegion ?? Infinity;
    for (const queue of this.regions.values()) queue.concurrency = this.perRegion;
    this.wake();
  }

  get inFlight(): number {
    return this.active.size;
  }

  get waiting(): number {
    return this.slots.size - this.active.size;
  }

  /** Aborts the job's earlier work, and starts `work` once that has ended. `work` must not reject. */
  run(key: JobKey, work: (turn: Turn) => Promise<void>): Promise<void> {
    const name = keyText(key);
    const earlier = this.running.get(name);
    const stop = new AbortController();
    const { signal } = stop;
    const turn: Turn = {
      signal,
      acquire: () => untilAborted((this.slots.get(name) ?? this.enqueue(this.open(key))).granted, signal),
      claim: () => void (signal.aborted || (this.slots.get(name) ?? this.open(key)).grant()),
      release: () => void (signal.aborted || this.slots.get(name)?.release()),
    };
    earlier?.stop.abort();
    const ended = (earlier ? earlier.ended.then(() => work(turn)) : work(turn)).finally(() => {
      if (this.running.get(name)?.stop !== stop) return;
      this.running.delete(name);
      this.slots.get(name)?.release();
    });
    this.running.set(name, { stop, ended });
    return ended;
  }

  has(key: JobKey): boolean {
    return this.running.has(keyText(key));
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

  private open(key: JobKey): Slot {
    const [granted, released] = [latch(), latch()];
    const slot: Slot = {
      name: keyText(key),
      region: key.region,
      granted: granted.opened,
      released: released.opened,
      grant: () => {
        this.active.add(slot);
        granted.open();
      },
      release: () => {
        this.slots.delete(keyText(key));
        this.active.delete(slot);
        released.open();
        this.wake();
      },
    };
    this.slots.set(keyText(key), slot);
    return slot;
  }

  /** The region's place is taken first, so that a full region does not tie up places that the others could use. */
  private enqueue(slot: Slot): Slot {
    const region = this.regions.get(slot.region) ?? new PQueue({ concurrency: this.perRegion });
    this.regions.set(slot.region, region);
    const waits = (): boolean => this.slots.get(slot.name) === slot && !this.active.has(slot);
    const regionIsFull = (): boolean =>
      [...this.active].filter((one) => one.region === slot.region).length >= this.perRegion;
    // Claims hold no place in either line, so having reached the front is not yet having room.
    void region.add(async () => {
      while (waits() && regionIsFull()) await this.nextChange();
      if (!waits()) return;
      await this.overall.add(async () => {
        while (waits() && (this.active.size >= this.overall.concurrency || regionIsFull())) await this.nextChange();
        if (waits()) slot.grant();
        await slot.released;
      });
    });
    return slot;
  }

  private nextChange(): Promise<void> {
    return new Promise((resolve) => this.wakers.push(resolve));
  }

  private wake(): void {
    for (const waker of this.wakers.splice(0)) waker();
  }
}

function latch(): { readonly opened: Promise<void>; readonly open: () => void } {
  let open = (): void => undefined;
  const opened = new Promise<void>((resolve) => (open = resolve));
  return { opened, open };
}

async function untilAborted(promise: Promise<void>, signal: AbortSignal): Promise<void> {
  signal.throwIfAborted();
  await new Promise<void>((resolve) => {
    signal.addEventListener('abort', () => resolve(), { once: true });
    void promise.then(resolve);
  });
  signal.throwIfAborted();
}
