import type { JobView } from './facade.js';
import { jobViews } from './job-views.js';
import type { Steward } from './target.js';

/** A list that takes less time than this to make is never served stale. */
const CHEAP = 10;
const LONGEST_REST = 500;

/** Every source's jobs, listed when someone asks. However often they ask, that gets only a share of the time. */
export class JobList {
  private readonly bySource = new Map<string, readonly JobView[]>();
  private all: readonly JobView[] = [];
  private restUntil = 0;

  constructor(private readonly stewards: readonly Steward[]) {}

  forget(source: string): void {
    this.bySource.delete(source);
  }

  get(): readonly JobView[] {
    const started = performance.now();
    if (this.bySource.size === this.stewards.length || started < this.restUntil) return this.all;
    this.all = this.stewards.flatMap((steward) => {
      const { name } = steward.around.source;
      const views = this.bySource.get(name) ?? jobViews(steward);
      this.bySource.set(name, views);
      return views;
    });
    const cost = performance.now() - started;
    this.restUntil = cost < CHEAP ? 0 : performance.now() + Math.min(LONGEST_REST, 4 * cost);
    return this.all;
  }
}
