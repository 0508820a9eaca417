/** Writes Git's resource: the intent first, then the write, then a read that shows what Nomad made of it. */
import { setTimeout as sleep } from 'node:timers/promises';
import { maskedVerdict } from '../../decide/reasons.js';
import { redactorFor } from '../../decide/redactor.js';
import { concluded, openRollout, withRollout } from '../../decide/resources/records.js';
import { plainResult } from '../../decide/results.js';
import { textsIn } from '../../model/public-text.js';
import { type Cause, type Verdict, verdictOf, withHistory } from '../../model/record.js';
import type { DesiredResource, Fields, ResourceRecord } from '../../model/resource.js';
import { isNomadError, tidy } from '../../nomad/errors.js';
import { announce } from '../job/calls.js';
import { entering } from '../job/context.js';
import { STALE, type Work } from '../kind.js';
import type { Found } from './api.js';
import { APIS } from './apis.js';
import { differingFields, readLive, type ResourceContext, wantedFields } from './context.js';
import { awaitReplicas } from './homes.js';
import { Recovery } from './recovery.js';
import { Rollout } from './rollout.js';
import { judgeReadersNow, readersNow, unproved } from './unwell-readers.js';
import { followChange, prepareChange } from './variable-rollout.js';

/** How long a region's copy may lag behind a write, and how long a node may take to report a volume ready. */
const LAG = 5000;
const READY_WITHIN = 60_000;
const PLUGIN_REFUSES = "its plugin gave an error, which Nomad's log has";

/** Null if the record is no longer the one that was assessed. */
async function begin(context: ResourceContext, record: ResourceRecord): Promise<Rollout | null> {
  const { cluster, assessment } = context;
  try {
    await cluster.ledger(record.key.region).writeResource(record.key, record, assessment.recordIndex);
    return new Rollout(context, record);
  } catch (error) {
    if (isNomadError(error, 'conflict')) return null;
    throw error;
  }
}

/** Takes over what already matches Git, and writes only to the ledger. */
export async function* recordMatch(
  context: ResourceContext,
  desired: DesiredResource,
  verdict = verdictOf('unchanged', 'matches Git'),
): Work {
  const { assessment, permit } = context;
  if (!(await permit.isCurrent('recent'))) return STALE;
  const attribution = permit.attribution();
  const opened = openRollout({ ...assessment, desired }, { cause: 'found' }, attribution);
  const rollout = await begin(context, concluded(opened, verdict, attribution.now));
  return rollout ? yield* rollout.report() : STALE;
}

export async function* applyResource(context: ResourceContext, desired: DesiredResource, cause: Cause): Work {
  const { cluster, assessment, turn, permit } = context;
  const { key, sight, record } = assessment;
  yield entering('queued', permit);
  await turn.acquire();
  if ((await permit.objection('recent')) !== null) return STALE;
  yield entering('writing', permit);
  // What the look did not find by its ID, it did not find at all.
  const ref = sight?.live?.ref ?? record?.ref ?? null;
  const live =
    sight?.live === null && key.kind === 'acl-binding-rule'
      ? null
      : await readLive(cluster, { key, desired, record: { ref } });
  if (live?.mark !== sight?.live?.mark) return STALE;
  const wanted = await wantedFields(context, desired, live);
  if (key.kind === 'variable' && !sight?.differs)
    return yield* recordMatch(context, desired, await judgeReadersNow(context, wanted));
  const change = key.kind === 'variable' ? await prepareChange(context, { wanted, live }) : null;

  const { until, isFresh } = announce(cluster, key.region);
  const [attribution, note] = [permit.attribution(), permit.override()];
  const opened = openRollout({ ...assessment, desired }, { cause, until, watched: change !== null }, attribution);
  const intent = { ...opened, ref: live?.ref ?? APIS[key.kind].likeness?.(wanted) ?? null };
  const rollout = await begin(context, note ? withHistory(intent, { at: attribution.now, ...note }) : intent);
  if (!rollout) return STALE;
  const withdraw = (): Promise<unknown> => Promise.all([rollout.withdraw(), change?.discard()]);

  let [wasSent, written]: [boolean, string | null] = [false, null];
  try {
    await change?.save(attribution.now);
    if ((await permit.objection('exact')) !== null || !isFresh()) return await withdraw().then(() => STALE);
    wasSent = true;
    written = await APIS[key.kind].write(cluster.nomad, key, wanted, live);
  } catch (error) {
    // It may have landed all the same, which the intent lets the next look find out.
    if (wasSent && isNomadError(error, 'transient')) return STALE;
    await withdraw();
    if (isNomadError(error, 'conflict')) return STALE;
    if (!wasSent || !isNomadError(error, 'refused', 'not-found')) throw error;
    // Nomad hands a CSI plugin the secrets that it has stored, and those cannot be read in order to mask them.
    const detail =
      live && wanted['type'] === 'csi' && /plugin|rpc error: code/i.test(error.detail)
        ? PLUGIN_REFUSES
        : tidy(error.detail);
    const summary = redactorFor(secretsIn(desired, wanted), null)(`${desired.file}: Nomad refuses it: ${detail}`);
    return { ended: 'setback', result: plainResult(desired, 'invalid', summary) };
  }
  return yield* change
    ? followChange(context, rollout, change)
    : confirmWrite(context, rollout, { desired, ref: written });
}

function secretsIn({ key }: DesiredResource, wanted: Fields): string[] {
  return key.kind === 'variable'
    ? Object.values(wanted).map(String)
    : textsIn([wanted['secrets'], wanted['mount_options']]);
}

/** Nomad passes over fields that its version or edition lacks, so only a read shows that a write did what Git asked. */
export async function* confirmWrite(
  context: ResourceContext,
  rollout: Rollout,
  { desired, ref }: { desired: DesiredResource; ref: string | null },
): Work {
  const { cluster, turn, permit } = context;
  const { key, settings } = desired;
  const [started, recovery] = [performance.now(), new Recovery(context, desired.specHash)];
  const end = (live: Found | null, verdict: Verdict<string>): Promise<void> =>
    rollout.conclude(maskedVerdict(verdict, redactorFor([], null)), (latest) => ({
      ...withRollout(latest, { mark: live?.mark ?? null }),
      ref: live?.ref ?? ref ?? latest.ref,
    }));
  for (let pause = 20; ; pause = Math.min(pause * 2, 1000)) {
    const live = await readLive(cluster, { key, desired, record: { ref: ref ?? rollout.record.ref } });
    const left = differingFields(key, await wantedFields(context, desired, live), live?.fields ?? {});
    const waited = performance.now() - started;
    if (live && left.length === 0 && !live.trouble) {
      const readers = key.kind === 'variable' ? await readersNow(context, key, permit.attribution().owner) : [];
      const isOver = await recovery.isOver(readers);
      const unseen = recovery.unwell(readers).filter(({ isOwn }) => !isOwn);
      // The wait disturbs nothing, and what the readers lack may be next in the queue.
      if (!isOver) turn.release();
      else if (unseen.length > 0) await end(live, unproved(unseen));
      else await end(live, await deployed(context, rollout, { desired, notes: recovery.describe(readers) }));
    } else if (live?.trouble && left.length === 0) {
      if (waited >= Math.min(READY_WITHIN, settings.timeout))
        await end(live, verdictOf('timed-out', `written, but ${live.trouble.summary}`));
    } else if (waited >= LAG) {
      const what =
        key.kind === 'variable'
          ? 'someone changed it at once'
          : `Nomad did not keep ${left.join(', ')}, which its version or edition may lack`;
      await end(live, verdictOf('failed', `written, but ${live ? what : 'Nomad does not have it'}`));
    }
    if (rollout.record.rollout.verdict || !(await rollout.isOpen())) break;
    await sleep(pause, undefined, { signal: turn.signal });
  }
  yield recovery.restarted([]);
  return yield* rollout.report();
}

async function deployed(
  { cluster }: ResourceContext,
  { record }: Rollout,
  { desired, notes }: { desired: DesiredResource; notes: readonly string[] },
): Promise<Verdict<string>> {
  const { cause, intent } = record.rollout;
  const behind = intent?.base === null ? await awaitReplicas(cluster, desired) : [];
  const words = [
    cause === 'heal' ? 'put back as Git has it' : intent?.base === null ? 'created' : 'updated',
    ...(behind.length > 0 ? [`but not yet copied to ${behind.join(', ')}`] : []),
    ...notes,
  ];
  return verdictOf('deployed', words.join(', '));
}
