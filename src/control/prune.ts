/** `drover prune`: a person confirms a prune that the last pass left waiting. */
import { setTimeout as sleep } from 'node:timers/promises';
import { gate } from '../decide/gate.js';
import { DroverError } from '../model/errors.js';
import { isResourceKey, type JobKey, keyText, shortSha } from '../model/identity.js';
import { isResourceRecord } from '../model/resource.js';
import { syncedCommit } from '../ledger/heads.js';
import { hasTasksLeft, stopRemoved } from '../kinds/job/stop.js';
import { type Actor, managedRecord, managedResource } from './actor.js';

/** The job that takes its place can start as soon as its tasks have ended, so the command waits this long for that. */
const PATIENCE = 20_000;

export async function prune({ cluster, asker }: Actor, key: JobKey): Promise<string> {
  const record = await (isResourceKey(key) ? managedResource(cluster, key) : managedRecord(cluster, key));
  const [noun, verb, done] = key.kind ? [key.kind, 'delete', 'deleted'] : ['job', 'stop', 'stopped'];
  const { removal } = record;
  const name = keyText(key);
  if (record.protect) {
    throw new DroverError(
      `${name} is protected`,
      `"drover release ${name}" lets go of it, and you can then ${verb} it by hand.`,
    );
  }
  if (!removal) {
    const hint = `Remove the ${noun} from Git, with prune = true in drover.toml, and sync. "drover status" shows what waits.`;
    throw new DroverError(`no prune of ${name} is waiting`, hint);
  }

  const ledger = cluster.ledger(key.region);
  const holder = { name: record.owner, source: record.source };
  const objection = async (): Promise<string | null> => {
    const [control] = await Promise.all([ledger.readControl(), ledger.readHead(holder)]);
    if (syncedCommit(ledger, holder)?.sha !== removal.commit) {
      return `another commit has been synced since ${shortSha(removal.commit)} left it waiting; sync, and look again`;
    }
    return (
      gate(
        { do: 'remove', key, file: record.file, doubt: null },
        { control, owners: () => [record.owner], windows: [], now: cluster.nomad.now() },
      )?.summary ?? null
    );
  };
  const request = { commit: removal.commit, objection, asker };
  const pruned = await (isResourceRecord(record)
    ? (await import('../kinds/resource/remove.js')).deleteRemoved(cluster, record, request)
    : stopRemoved(cluster, record, request));
  if (typeof pruned === 'string') throw new DroverError(`${name} was not ${done}: ${pruned}`);
  if (key.kind)
    return cluster
      .ledger(key.region)
      .poke()
      .then(() => pruned.rollout.verdict?.summary.replace(' by "drover prune"', '') ?? done);

  let isOver = false;
  for (const deadline = performance.now() + PATIENCE; performance.now() < deadline; await sleep(200)) {
    if ((isOver = !(await hasTasksLeft(cluster.nomad, key).catch(() => true)))) break;
  }
  await cluster.ledger(key.region).poke();
  return isOver ? 'stopped' : 'stopped, and its tasks are still shutting down';
}
