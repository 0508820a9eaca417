/**
 * Decides whether what one source knows of each region is recent enough to show. A pass reads a region. After that,
 * events keep the knowledge current, but only for as long as the region also goes on answering. It is given the time.
 * A sighting in the future means that the clock has been set, and says nothing of how long ago it was.
 */
import type { ResourceStatus } from '../model/status.js';

/** After this long without word of a region, a pass is due. A healthy one is heard from twice as often. */
export const QUIET_MS = 10_000;
/** After this long, the region's jobs are unknown. */
const STALE_MS = 20_000;

interface Sighting {
  /** Epoch milliseconds. */
  at: number;
  /** Something may have been missed since, and only a pass can make up for that. */
  lost: boolean;
}

export class Freshness {
  private readonly sightings = new Map<string, Sighting>();

  /** A pass has been tried, and has looked at the jobs of these regions only. */
  passed(read: readonly string[], now: number): void {
    for (const sighting of this.sightings.values()) sighting.lost = true;
    for (const region of read) this.sightings.set(region, { at: now, lost: false });
  }

  /** The region has answered, and its events are being followed. */
  heard(region: string, now: number): void {
    this.expire(now);
    const sighting = this.sightings.get(region);
    if (sighting && !sighting.lost) sighting.at = now;
  }

  /** Gives up on the regions that have been silent for too long. Returns whether any region is out of sight. */
  expire(now: number): boolean {
    for (const sighting of this.sightings.values()) sighting.lost ||= Math.abs(now - sighting.at) > STALE_MS;
    return [...this.sightings.values()].some(({ lost }) => lost);
  }

  needsPass(now: number): boolean {
    return [...this.sightings.values()].some(({ at }) => Math.abs(now - at) > QUIET_MS);
  }

  /** When a region that is now out of sight was last seen. Null if it is in sight, or has never been read. */
  lostSince(region: string | null): number | null {
    const sighting = region === null ? undefined : this.sightings.get(region);
    return sighting?.lost ? sighting.at : null;
  }

  /** For each region that has ever been read. */
  lastSeen(): Map<string, number> {
    return new Map([...this.sightings].map(([region, { at }]) => [region, at]));
  }
}

/** `status` with nothing taken for known. */
export function asOutOfSight(status: ResourceStatus, lastSeen: number): ResourceStatus {
  const { region, drift } = status;
  // A finding that is already unknown says why.
  const summary = drift.drift === 'unknown' ? drift.summary : `region ${region} has not been read lately`;
  return {
    ...status,
    lastSeen,
    liveVersion: null,
    drift: { ...drift, drift: 'unknown', moved: null, since: null, health: 'unknown', changes: [], summary },
  };
}
