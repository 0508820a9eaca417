/** Takes up a write, a rollout or a removal that the ledger has, and that this process did not begin. */
import { setTimeout as sleep } from 'node:timers/promises';
import { isOpen } from '../../decide/resources/action.js';
import { prunedRecord } from '../../decide/resources/records.js';
import { withoutRemoval } from '../../decide/settle.js';
import type { Ending } from '../../decide/transitions.js';
import { readable } from '../../ledger/ledger.js';
import { verdictOf } from '../../model/record.js';
import type { ResourceRecord } from '../../model/resource.js';
import { entering } from '../job/context.js';
import { STALE, type Work } from '../kind.js';
import { confirmWrite } from './apply.js';
import { readLive, type ResourceContext } from './context.js';
import { Rollout } from './rollout.js';
import { discardUndo, openUndo } from './undo.js';
import { followChange } from './variable-rollout.js';

/** No announcement holds a resource up for longer, whatever time it names. */
const LONGEST_WAIT = 65_000;

/** Waits until the announced call has landed, its time has passed, or the record has changed. */
async function outlast(
  { cluster, assessment, turn }: ResourceContext,
  { until, hasLanded }: { until: number; hasLanded?: () => Promise<boolean> },
): Promise<'landed' | 'expired' | 'moved'> {
  const { key, recordIndex } = assessment;
  const giveUpAt = performance.now() + LONGEST_WAIT;
  for (let pause = 20; ; pause = Math.min(pause * 2, 500)) {
    const isOver = cluster.nomad.now(key.region) >= until || performance.now() >= giveUpAt;
    const landed = await hasLanded?.();
    if ((await cluster.ledger(key.region).readResource(key)).index !== recordIndex) return 'moved';
    if (landed || isOver) return landed ? 'landed' : 'expired';
    await sleep(pause, undefined, { signal: turn.signal });
  }
}

/** The process that announced the delete may have died after making it. */
async function resumeRemoval(
  context: ResourceContext,
  record: ResourceRecord,
  { commit, until }: { commit: string; until: number },
): Promise<Ending> {
  const [{ cluster }, { key }] = [context, record];
  if ((await outlast(context, { until })) === 'moved') return STALE;
  const isGone = (await readLive(cluster, { key, record }).catch(() => undefined)) === null;
  if (isGone && key.kind === 'variable') await discardUndo(cluster.nomad, key);
  const pruning = { commit, now: cluster.nomad.now(key.region), summary: 'removed from Git, and from Nomad' };
  const settled = (latest: ResourceRecord): ResourceRecord =>
    isGone ? prunedRecord(latest, pruning) : withoutRemoval(latest);
  await cluster
    .ledger(key.region)
    .updateResource(key, (latest) => (latest.removal?.until === until ? settled(latest) : undefined));
  return STALE;
}

export async function* resumeResource(context: ResourceContext, record: ResourceRecord): Work {
  const { cluster, assessment, permit } = context;
  const { key, removal, specHash } = record;
  const { intent, watched, startedAt } = record.rollout;
  if (removal?.until !== undefined) {
    yield entering('stopping', permit);
    return resumeRemoval(context, record, { commit: removal.commit, until: removal.until });
  }
  yield entering(watched ? 'restarting' : 'writing', permit);

  const rollout = new Rollout(context, record);
  const desired = assessment.desired?.specHash === specHash ? assessment.desired : null;
  let live = await readLive(cluster, { key, desired, record });
  if (intent) {
    const hasLanded = async (): Promise<boolean> =>
      ((live = await readLive(cluster, { key, desired, record }))?.mark ?? null) !== intent.base;
    const call = await outlast(context, { until: intent.until, hasLanded });
    if (call === 'expired' && watched) await discardUndo(cluster.nomad, key);
    if (call === 'expired') await rollout.withdraw();
    if (call !== 'landed') return STALE;
  }
  if (watched)
    return yield* followChange(context, rollout, live && (await openUndo(cluster.nomad, key, { startedAt, live })));
  if (desired) return yield* confirmWrite(context, rollout, { desired, ref: live?.ref ?? null });
  const verdict = verdictOf('superseded', 'Git changed it again before its write was confirmed');
  await rollout.conclude(verdict, (latest) => ({ ...latest, ref: live?.ref ?? latest.ref }));
  return STALE;
}

/** For a standby: waits for the leader's verdict, and writes nothing. */
export async function* watchResource({ cluster, assessment: { key, record }, turn, permit }: ResourceContext): Work {
  for (let latest = record; latest && isOpen(latest);) {
    const { undoing, watched } = latest.rollout;
    yield entering(undoing ? 'rolling back' : watched ? 'restarting' : 'writing', permit);
    await sleep(1000, undefined, { signal: turn.signal });
    latest = readable(await cluster.ledger(key.region).readResource(key));
  }
  return STALE;
}
