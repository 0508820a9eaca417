import type { JobKey } from './identity.js';
import type { HistoryEntry } from './record.js';

export interface Suspension {
  /** Null for every job of the region. */
  readonly job: Omit<JobKey, 'region'> | null;
  readonly at: number;
  readonly until: number | null;
  readonly by: string;
  readonly reason: string | null;
}

/** What people have asked of one region. A stored format; a running operator watches it. */
export interface Control {
  readonly suspensions: readonly Suspension[];
  /** Suspending and resuming the whole region. A job's own history is in its record. */
  readonly history: readonly HistoryEntry[];
  /** Moves with every command, so that an operator wakes and rereads the records. */
  readonly pokedAt: number;
}

export const NO_CONTROL: Control = { suspensions: [], history: [], pokedAt: 0 };

export function isInForce(suspension: Suspension, now: number): boolean {
  return suspension.until === null || suspension.until > now;
}

export function suspensionOf(control: Control, key: JobKey, now: number): Suspension | undefined {
  return control.suspensions.find((one) => isInForce(one, now) && (one.job === null || isFor(one, key)));
}

export function isFor({ job }: Suspension, wanted: Suspension['job']): boolean {
  return job?.id === wanted?.id && job?.namespace === wanted?.namespace && job?.kind === wanted?.kind;
}
