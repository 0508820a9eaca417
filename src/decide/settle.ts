/** Records that cannot be acted on as they stand, because another pass may still be at work on them or has let them go. */
import type { KnownRender } from '../model/desired.js';
import { isIntent, isPruned, type JobRecord, type Managed, type Removal, type Replaced } from '../model/record.js';
import { isSameSpec } from './action.js';
import { claimOn, type Owner } from './ownership.js';
import { returningRun } from './runs.js';

/** By Nomad's clock, until when a register or stop call that the record announces may still land. */
export function callDeadline(record: JobRecord): number | undefined {
  if (isPruned(record)) return undefined;
  return record.removal?.until ?? (isIntent(record) ? record.rollout.intent?.until : undefined);
}

/** Whether the record announces the register call of a spec that this pass does not want. */
export function announcesOtherSpec(record: JobRecord, desired: KnownRender): boolean {
  return isIntent(record) && record.rollout.intent !== undefined && !isSameSpec(record, desired);
}

/** What an intent keeps of the record that it replaces. */
export function replacedBy(record: JobRecord, baseIndex: number): Replaced | undefined {
  const { inputs, specHash, commit, kind, keepCount, hadSecrets, rollout } = record;
  if (record.released || isPruned(record)) return undefined;
  if (isIntent(record)) return rollout.baseIndex === baseIndex ? rollout.intent?.replaced : undefined;
  return { inputs, specHash, commit, kind, keepCount, hadSecrets, rollout };
}

export function withoutRemoval<R extends Managed>({ removal, ...record }: R): R {
  return record as R;
}

/**
 * The record as it will be once it is settled, supposing that no call lands; null if it is settled already.
 * `liveIndex` is the live job's `JobModifyIndex`, or 0.
 */
export function settledRecord(
  record: JobRecord,
  desired: KnownRender,
  liveIndex: number,
  owner: Owner,
  restoredAt?: number,
): JobRecord | null {
  if (record.released || isPruned(record)) {
    const run = isSameSpec(record, desired) ? returningRun(record, restoredAt) : null;
    return run && { ...run, owner: owner.name, source: owner.source, file: desired.file };
  }
  if (claimOn(record, owner) !== 'ours') return null;
  if (record.removal?.until !== undefined) return withoutRemoval(record);
  if (!announcesOtherSpec(record, desired) || liveIndex !== record.rollout.baseIndex) return null;
  const { intent, ...rollout } = record.rollout;
  return { ...record, rollout, ...intent?.replaced };
}

/** The mark of a prune that waits at `commit`; undefined if the record has it already. */
export function waitingMark({ removal }: Managed, commit: string, isMass: boolean): Removal | undefined {
  const isMarked = removal?.commit === commit && (removal.mass === true || !isMass);
  return isMarked ? undefined : { commit, ...((isMass || removal?.mass) && { mass: true }) };
}
