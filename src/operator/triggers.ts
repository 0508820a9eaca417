/** Turns Nomad's events into looks at single jobs. Events about other people's jobs cost nothing. */
import { type JobKey, keyText } from '../model/identity.js';
import type { JobEvent } from '../nomad/events.js';
import type { Reconciler } from '../reconcile/reconciler.js';
import { Alarm } from './pacing.js';

/** A change to a job may be drift. Anything else can only change its health, or is our own rollout at work. */
const DELAYS = { urgent: 100, lazy: 1000 };
/** After a batch so large that it took a pass. In a mass rollout, a pass each second would take most of the time. */
const CROWDED_DELAYS = { urgent: 500, lazy: 10_000 };
/** For more jobs than this, one pass is cheaper than two calls for each. */
const MOST_TOUCHES = 40;

interface Batch {
  readonly keys: Map<string, JobKey>;
  readonly alarm: Alarm;
  /** When it last overflowed. */
  crowdedAt: number;
}

export class Touches {
  private readonly batches = { urgent: this.newBatch(), lazy: this.newBatch() };

  constructor(
    private readonly reconciler: Reconciler,
    private readonly pass: () => void,
  ) {}

  note({ key, topic }: JobEvent): void {
    const involvement = this.reconciler.involvement(key);
    if (involvement === 'none' || topic === 'Evaluation') return;
    const pace = topic === 'Job' && involvement === 'idle' ? 'urgent' : 'lazy';
    const { keys, alarm, crowdedAt } = this.batches[pace];
    keys.set(keyText(key), key);
    alarm.set(Math.max(DELAYS[pace], crowdedAt + CROWDED_DELAYS[pace] - performance.now()));
  }

  close(): void {
    for (const { alarm } of Object.values(this.batches)) alarm.close();
  }

  private newBatch(): Batch {
    const keys = new Map<string, JobKey>();
    const alarm = new Alarm(() => {
      const due = [...keys.values()];
      keys.clear();
      if (due.length > MOST_TOUCHES) batch.crowdedAt = performance.now();
      // Only a pass looks at a job that Git no longer has.
      if (due.length > MOST_TOUCHES || !due.every((key) => this.reconciler.touch(key))) this.pass();
    });
    const batch = { keys, alarm, crowdedAt: -Infinity };
    return batch;
  }
}
