import { releasedRecord } from '../decide/runs.js';
import { DroverError } from '../model/errors.js';
import type { JobKey } from '../model/identity.js';
import { isUnreadable } from '../model/record.js';
import { type Actor, notManaged, poke } from './actor.js';

export async function release({ cluster }: Actor, key: JobKey): Promise<string> {
  const ledger = cluster.ledger(key.region);
  const { value, index } = await ledger.readRecord(key);
  if (isUnreadable(value) && value.newer) throw new DroverError(value.unreadable);
  if (value === null) throw notManaged(key);
  await ledger.writeRecord(key, isUnreadable(value) ? null : releasedRecord(value), index);
  await poke(cluster, key.region);
  return 'released, and left running; remove or exclude its file, or the next pass takes it over again';
}
