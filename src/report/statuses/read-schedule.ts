/** When to read each commit's statuses from the forge. It is given the time, and does no I/O. */
import type { LoggedStatus } from '../../model/status-log.js';

const RECENT_COMMITS = 5;
/** Stray posts come soon after a change, so the gap between reads starts short and doubles. */
const GAP_MS = { first: 2000, current: 60_000, earlier: 600_000 };
/** At most 180 reads an hour after the first 30, however busy the repository. Bitbucket allows 1,000 calls an hour. */
const BUDGET = { burst: 30, refillMs: 20_000 };

export interface RecentCommit {
  readonly sha: string;
  /** It is the commit that is deployed, or the last to have got a status. */
  readonly current: boolean;
  /** Changes whenever one of its statuses does. */
  readonly revision: string;
}

/** The newest first. `log` is oldest first. */
export function recentCommits(log: readonly LoggedStatus[], head: string | undefined): RecentCommit[] {
  const byAge = log.map(({ sha }) => sha).reverse();
  const shas = new Set([...byAge.filter((sha) => sha === head), ...byAge]);
  return [...shas].slice(0, RECENT_COMMITS).map((sha) => ({
    sha,
    current: sha === head || sha === byAge[0],
    revision: log.flatMap((status) => (status.sha === sha && status.delivered ? status.at : [])).join(),
  }));
}

interface Slot {
  readonly revision: string;
  gap: number;
  dueAt: number;
}

export class ReadSchedule {
  private slots = new Map<string, Slot>();
  /** When the budget is whole again. */
  private refilledAt = -Infinity;

  /** The commits to read now. They count as read. */
  take(commits: readonly RecentCommit[], now: number): RecentCommit[] {
    const earlier = this.slots;
    this.slots = new Map();
    return commits.filter(({ sha, current, revision }) => {
      const old = earlier.get(sha);
      const soon = Math.min(old?.dueAt ?? Infinity, now + GAP_MS.first);
      const slot = old?.revision === revision ? old : { revision, gap: GAP_MS.first, dueAt: soon };
      this.slots.set(sha, slot);
      if (slot.dueAt > now || !this.spend(now)) return false;
      slot.gap = Math.min(2 * slot.gap, current ? GAP_MS.current : GAP_MS.earlier);
      slot.dueAt = now + slot.gap;
      return true;
    });
  }

  /** Makes every commit due, as far as the budget goes. */
  hurry(): void {
    for (const slot of this.slots.values()) slot.dueAt = -Infinity;
  }

  private spend(now: number): boolean {
    const refilledAt = Math.max(this.refilledAt, now) + BUDGET.refillMs;
    if (refilledAt - now > BUDGET.burst * BUDGET.refillMs) return false;
    this.refilledAt = refilledAt;
    return true;
  }
}
