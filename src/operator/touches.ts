/** Turns Nomad's events into looks at single jobs. Events about other people's jobs cost nothing. */
import { type JobKey, keyText } from '../model/identity.js';
import type { JobEvent } from '../nomad/events.js';
import type { Reconciler } from '../reconcile/reconciler.js';
import { Alarm } from './pacing.js';

/** A change to a job may be drift. Anything else can only change its health, or is our own rollout at work. */
const DELAYS = { urgent: 100, lazy: 1000 };
/** For more jobs than this, one pass is cheaper than two calls for each. */
const MOST_TOUCHES = 40;

interface Batch {
  readonly keys: Map<string, JobKey>;
  readonly alarm: Alarm;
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
    this.batches[pace].keys.set(keyText(key), key);
    this.batches[pace].alarm.set(DELAYS[pace]);
  }

  close(): void {
    for (const { alarm } of Object.values(this.batches)) alarm.close();
  }

  private newBatch(): Batch {
    const keys = new Map<string, JobKey>();
    const alarm = new Alarm(() => {
      const due = [...keys.values()];
      keys.clear();
      // Only a pass looks at a job that Git no longer has.
      if (due.length > MOST_TOUCHES || !due.every((key) => this.reconciler.touch(key))) this.pass();
    });
    return { keys, alarm };
  }
}
