/** Gathers deploys and prunes, so that a commit of many jobs makes one message of each kind. It does no I/O. */
import type { Outcome } from '../../model/outcome.js';
import type { JobResult } from '../../model/report.js';

const EVENTS: Partial<Record<Outcome, Batch['event']>> = { deployed: 'deploy', completed: 'deploy', pruned: 'prune' };

interface Batch {
  readonly event: 'deploy' | 'prune';
  readonly commit: string | null;
  /** When its first result came. */
  readonly since: number;
  readonly results: JobResult[];
}

export class Announcements {
  private batches: Batch[] = [];

  get isEmpty(): boolean {
    return this.batches.length === 0;
  }

  add(commit: string | null, result: JobResult, now: number): void {
    const event = EVENTS[result.outcome];
    if (event === undefined) return;
    const batch = this.batches.find((one) => one.event === event && one.commit === commit);
    if (batch) batch.results.push(result);
    else this.batches.push({ event, commit, since: now, results: [result] });
  }

  /** Removes and returns the batches that began no later than `time`, oldest first. */
  take(time: number): Batch[] {
    const due = this.batches.filter(({ since }) => since <= time);
    this.batches = this.batches.filter(({ since }) => since > time);
    return due;
  }
}
