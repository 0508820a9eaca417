/** GitHub asks for a second between writes once there are many, and allows 80 in a minute. */
import { setTimeout as sleep } from 'node:timers/promises';

const MINUTE = 60_000;
const GAP = 1000;
/** Enough for every status of one commit, pending and then final. */
const UNHURRIED = 45;
const MOST = 80;

/** When the next write may be sent. `earlier` are the times of those before it, in order; some may be still to come. */
export function nextWriteAt(earlier: readonly number[], now: number): number {
  const recent = earlier.filter((time) => time > now - MINUTE);
  if (recent.length < UNHURRIED) return now;
  return Math.max(now, (recent.at(-1) ?? 0) + GAP, (recent.at(-MOST) ?? -Infinity) + MINUTE);
}

/** The limit is the account's, so the sources of one process share it for each server. */
const turns = new Map<string, number[]>();

export async function awaitTurnToWrite(server: string, signal?: AbortSignal): Promise<void> {
  const now = performance.now();
  const earlier = turns.get(server) ?? [];
  const at = nextWriteAt(earlier, now);
  turns.set(server, [...earlier, at].slice(-MOST));
  if (at > now) await sleep(at - now, undefined, { signal });
}
