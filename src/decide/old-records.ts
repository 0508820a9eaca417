/** What a record that an earlier Drover wrote leaves in doubt. A doubt is reported, and restarts nothing. */
import { isGood } from '../model/outcome.js';
import type { JobRecord, Pin } from '../model/record.js';
import { earlierVersionsOf } from './rollback.js';

const VERSIONS_NOMAD_KEEPS = 6;

/** Whether it rests on a register call that made no version. Nomad may have undone that call, and kept the old spec. */
export function isUnproved({ rollout: { cause, planned, pin, verdict }, history }: JobRecord): boolean {
  if (cause !== 'found' || planned || !pin || !verdict || !isGood(verdict.outcome)) return false;
  const opening = history.findLastIndex(({ event }) => ['submit', 'heal', 'found'].includes(event));
  if (opening < 0 || history[opening]?.event === 'found') return false;
  const version = history.slice(opening + 1).find((one) => one.version !== null)?.version ?? pin.version;
  return (
    version === pin.version || version === history.slice(0, opening).findLast((one) => one.version !== null)?.version
  );
}

/** Whether a version was there to revert to when the job was last seen, and Nomad dropped it before it could be noted. */
export function hasLostVersion(record: JobRecord, live: Pin): boolean {
  const seen = record.rollout.pin?.version ?? Infinity;
  return earlierVersionsOf(record).some(
    ({ version, fingerprint }) =>
      fingerprint === null && version > seen - VERSIONS_NOMAD_KEEPS && version <= live.version - VERSIONS_NOMAD_KEEPS,
  );
}
