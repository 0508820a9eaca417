import { releasedRecord } from '../decide/runs.js';
import { LONGEST_GLOB } from '../model/control.js';
import { DroverError } from '../model/errors.js';
import { isResourceKey, type JobKey, keyText } from '../model/identity.js';
import { isUnreadable } from '../model/record.js';
import { isResourceRecord } from '../model/resource.js';
import { type Actor, happeningOf, notManaged } from './actor.js';

export async function release(actor: Actor, key: JobKey): Promise<string> {
  const { cluster } = actor;
  const ledger = cluster.ledger(key.region);
  const { value, index } = await ledger.readAnyRecord(key);
  if (isUnreadable(value) && value.newer) throw new DroverError(value.unreadable);
  if (value === null) throw notManaged(key);
  const record = isUnreadable(value) ? null : value;
  if (record && isResourceRecord(record) && record.rollout.watched && !record.rollout.verdict) {
    throw new DroverError(
      `a change to ${keyText(key)} has no verdict yet`,
      'Let a sync or the operator finish it first.',
    );
  }
  if (isResourceKey(key)) await ledger.writeResource(key, null, index);
  else await ledger.writeRecord(key, record && !isResourceRecord(record) ? releasedRecord(record) : null, index);
  // Its record is gone, so the region's history says who let go of it.
  await cluster.ledger(key.region).poke({
    ...happeningOf(actor, 'release', `released ${keyText(key)}`),
    glob: keyText(key).slice(0, LONGEST_GLOB),
  });
  return `released, and left ${key.kind ? 'as it is' : 'running'}; remove or exclude its file, or the next pass takes it over again if it matches Git`;
}
