/** A snapshot brings back Nomad's list of allocations, and not their processes. Nomad never finds that out by itself. */
import { type Control, lastRestore } from '../model/control.js';
import { keepsRunning } from '../model/job.js';
import type { JobRecord, Unreadable } from '../model/record.js';

export const UNCONFIRMED = 'no pass has confirmed its allocations since the restore; "drover plan" looks at them';

/** The time of a restore that the service's allocations have yet to be confirmed after; otherwise null. */
export function unconfirmedSince(control: Control | Unreadable | undefined, record: JobRecord): number | null {
  const restoredAt = (control && lastRestore(control)) ?? 0;
  const knownAt = record.confirmedAt ?? record.history[0]?.at ?? 0;
  return keepsRunning(record.kind) && knownAt < restoredAt ? restoredAt : null;
}
