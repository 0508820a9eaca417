/** A record announces a register or stop call before it is made, with the time by which it will have landed or failed. */
import { setTimeout as sleep } from 'node:timers/promises';
import { callDeadline } from '../../decide/settle.js';
import { readable } from '../../ledger/ledger.js';
import type { JobKey } from '../../model/identity.js';
import { isIntent } from '../../model/record.js';
import { readJob } from '../../nomad/jobs.js';
import type { Cluster } from '../../cluster/cluster.js';

/** A call is sent within this long of its announcement, or it is announced again. */
const SEND_WITHIN = 5000;
/** A process that is killed holds its job up for no longer than this, whatever its own deadline for a call was. */
const LONGEST_CALL = 60_000;
const LONGEST_PAUSE = 500;

export interface Announcement {
  /** By Nomad's clock. */
  readonly until: number;
  /** Whether a call that is sent now will be over by then. */
  isFresh(): boolean;
}

export function announce({ nomad }: Cluster, region: string): Announcement {
  const madeAt = performance.now();
  return {
    until: nomad.now(region) + SEND_WITHIN + Math.min(nomad.timeoutOf(region), LONGEST_CALL),
    isFresh: () => performance.now() - madeAt < SEND_WITHIN,
  };
}

/**
 * Waits until nothing more can come of the call that the record at `index` announces. Gives `expired` if its time has
 * passed and the record is as it was, and `moved` if the record has changed or the register call has landed.
 */
export async function outlastCall(
  cluster: Cluster,
  key: JobKey,
  index: number,
  signal?: AbortSignal,
): Promise<'expired' | 'moved'> {
  const { nomad } = cluster;
  const giveUpAt = performance.now() + SEND_WITHIN + LONGEST_CALL;
  for (let pause = 20; ; pause = Math.min(pause * 2, LONGEST_PAUSE)) {
    const now = nomad.now(key.region);
    const stored = await cluster.ledger(key.region).readRecord(key);
    const record = readable(stored);
    if (stored.index !== index) return 'moved';
    const deadline = record ? callDeadline(record) : undefined;
    if (!record || deadline === undefined) return 'expired';
    const registers = isIntent(record) && record.removal?.until === undefined;
    if (registers && ((await readJob(nomad, key))?.JobModifyIndex ?? 0) !== record.rollout.baseIndex) return 'moved';
    if (now >= deadline || performance.now() >= giveUpAt) return 'expired';
    await sleep(pause, undefined, { signal });
  }
}
