/** A changed Variable restarts every task that reads it, with no deployment. This follows that, and undoes it if it fails. */
import { setTimeout as sleep } from 'node:timers/promises';
import type { Cluster } from '../../cluster/cluster.js';
import { maskedVerdict, tidyReasons } from '../../decide/reasons.js';
import { type Redactor, redactorFor } from '../../decide/redactor.js';
import { changedItems } from '../../decide/resources/changes.js';
import { judgeChange, judgeUndo, type Watched } from '../../decide/resources/outcome.js';
import { withRollout } from '../../decide/resources/records.js';
import {
  baselineOf,
  type Reading,
  runsAllTasks,
  standingAfterChange,
  standingAfterUndo,
} from '../../decide/resources/restarts.js';
import type { Update } from '../../decide/transitions.js';
import { type JobKey, keyText } from '../../model/identity.js';
import { groupsOf } from '../../model/job.js';
import { DEFAULT_JOB_SETTINGS } from '../../model/project.js';
import { type Verdict, verdictOf } from '../../model/record.js';
import type { Fields, Items } from '../../model/resource.js';
import { isNomadError } from '../../nomad/errors.js';
import { readJob } from '../../nomad/jobs.js';
import { readAllocationJob, readAllocations } from '../../nomad/rollouts.js';
import { readChecks } from '../job/checks.js';
import type { Work } from '../kind.js';
import type { Found } from './api.js';
import { APIS } from './apis.js';
import { readLive, type ResourceContext } from './context.js';
import { Recovery } from './recovery.js';
import { Reviver } from './revive.js';
import type { Rollout } from './rollout.js';
import { discardUndo, Undo } from './undo.js';
import { isUnwell, type ReaderVitals, readersNow } from './unwell-readers.js';

const PAUSE = 700;
/** How long Nomad may be out of reach before the outcome is `unknown`. The rollout stays open for the next pass. */
const OUTAGE = 30_000;

/** An allocation is held to the tasks and checks of the version that it runs. */
async function readingOf(cluster: Cluster, key: JobKey): Promise<Reading> {
  const [job, allocations] = await Promise.all([readJob(cluster.nomad, key), readAllocations(cluster.nomad, key)]);
  const running = allocations.filter((one) => one.ClientStatus === 'running' && one.DesiredStatus === 'run');
  const versions = [...new Map(running.map((one) => [one.JobVersion, one]))].map(async ([version, sample]) => {
    const spec = version === job?.Version ? job : await readAllocationJob(cluster.nomad, key, sample);
    if (!spec) return [];
    const own = running.filter((one) => one.JobVersion === version && runsAllTasks(one, spec));
    const groups = groupsOf(spec).map((group) => ({
      job: spec,
      group,
      allocations: own.filter((one) => one.TaskGroup === group.Name),
    }));
    return (await Promise.all(groups.map((request) => readChecks(cluster, key, request)))).flat();
  });
  const readings = (await Promise.all(versions)).flat();
  return { job, allocations, checks: new Map(readings.map((one) => [one.allocation.ID, one])) };
}

/** Null if no task that works can be reached by the change, so that there is nothing to follow. */
export async function prepareChange(
  { cluster, readers, assessment: { key } }: ResourceContext,
  { wanted, live }: { wanted: Fields; live: Found | null },
): Promise<Undo | null> {
  const [before, after] = [(live?.fields ?? null) as Items | null, wanted as Items];
  const change = {
    variable: key,
    items: changedItems(before ?? {}, after),
    isNew: before === null,
    now: cluster.nomad.now(key.region),
  };
  const found = await readers.of(key, change.items);
  const baselines = await Promise.all(
    found.map(async (job) => baselineOf(job.key, await readingOf(cluster, job.key), change)),
  );
  const jobs = baselines.filter((one) => one !== null);
  return jobs.length === 0 ? null : new Undo(cluster.nomad, key, { before, after, jobs });
}

/** `undo` is null if the copy of the old value could not be opened. */
export async function* followChange(context: ResourceContext, rollout: Rollout, undo: Undo | null): Work {
  const { cluster, turn } = context;
  if (undo) {
    turn.claim();
    const follower = new Follower(context, rollout, undo);
    for (let heardAt = performance.now(); ; await sleep(PAUSE, undefined, { signal: turn.signal })) {
      const update = await follower.look().catch((error: unknown) => {
        if (isNomadError(error, 'transient', 'conflict', 'no-region') && performance.now() - heardAt < OUTAGE)
          return undefined;
        throw error;
      });
      if (update === null) break;
      if (update) heardAt = performance.now();
      if (update) yield update;
    }
    await undo.discard();
    yield follower.recovery.restarted(undo.change.jobs.map(({ key }) => key));
  } else if (await rollout.isOpen()) {
    await rollout.conclude(CHANGED_BY_HAND);
    await discardUndo(cluster.nomad, rollout.record.key).catch(() => undefined);
  }
  return yield* rollout.report();
}

const CHANGED_BY_HAND = verdictOf(
  'unknown',
  'someone changed it before its rollout had a verdict; "drover retry" writes it again',
);
const PUT_BACK = verdictOf('failed', 'someone put the old value back before the new one had a verdict');

class Follower {
  readonly recovery: Recovery;
  private readonly redact: Redactor;
  private readonly reviver: Reviver;
  private readonly steady = new Map<string, { signature: string; since: number }>();
  /** The jobs of this pass that the baselines do not speak for, by key as text. The first look finds them. */
  private ailing: ReadonlySet<string> | undefined;
  /** Since when the Variable has been seen with each value. */
  private readonly seenAt: Partial<Record<'before' | 'after', number>> = {};

  constructor(
    private readonly context: ResourceContext,
    private readonly rollout: Rollout,
    private readonly undo: Undo,
  ) {
    const { before, after } = undo.change;
    this.redact = redactorFor([before ?? {}, after].flatMap(Object.values<string>), null);
    this.recovery = new Recovery(context, rollout.record.specHash);
    this.reviver = new Reviver(context.cluster.nomad, rollout, context.turn.signal);
  }

  /** Takes the rollout one step further. Null once it is over. */
  async look(): Promise<Update | null> {
    const { rollout, context } = this;
    const { key } = rollout.record;
    const { before, after } = this.undo.change;
    // The Variable is read first: an old value that another process wrote comes with a record that says why.
    const live = await readLive(context.cluster, { key, record: null });
    if (!(await rollout.isOpen())) return null;
    const has = (items: Items | null): boolean =>
      live !== null && items !== null && changedItems(live.fields as Items, items).length === 0;
    const side = has(after) ? 'after' : has(before) ? 'before' : null;
    if (!live || !side) return rollout.conclude(CHANGED_BY_HAND).then(() => null);

    const { mark, undoing } = rollout.record.rollout;
    if (side === 'before' && !undoing) return this.beginUndo(PUT_BACK);
    if (side === 'after' && undoing && before) {
      await APIS.variable.write(context.cluster.nomad, key, before, live);
      return this.look();
    }
    if (mark !== live.mark) await rollout.update((latest) => withRollout(latest, { mark: live.mark }));
    const jobs = await this.watch(side);
    const elapsed = performance.now() - (this.seenAt[side] ??= performance.now());
    const timing = { elapsed, timeout: (context.assessment.desired?.settings ?? DEFAULT_JOB_SETTINGS).timeout };
    const judged = undoing ? judgeUndo(jobs, timing, undoing.failure) : judgeChange(jobs, timing);
    const verdict = judged && maskedVerdict(judged, this.redact);
    if (verdict?.outcome === 'failed' && before) return this.beginUndo(verdict);
    const ailing = undoing ? [] : await this.readAiling();
    const hasWaited = await this.recovery.isOver(ailing);
    if (!verdict) return this.progress(jobs);
    if (verdict.outcome === 'deployed' && !hasWaited) {
      context.turn.release();
      return this.progress(jobs);
    }
    const summary =
      verdict.outcome === 'failed'
        ? `${verdict.summary}; there is no old value to go back to`
        : [verdict.summary, ...(verdict.outcome === 'deployed' ? this.recovery.describe(ailing) : [])].join(', ');
    return rollout.conclude({ ...verdict, summary }).then(() => null);
  }

  private async readAiling(): Promise<ReaderVitals[]> {
    const { context, ailing } = this;
    if (ailing?.size === 0) return [];
    const wants = (key: JobKey, isOwn: boolean): boolean => ailing?.has(keyText(key)) ?? isOwn;
    const readers = await readersNow(context, context.assessment.key, context.permit.attribution().owner, wants);
    if (ailing) return readers;
    const well = new Set(this.undo.change.jobs.map(({ key }) => keyText(key)));
    const found = readers.filter((one) => isUnwell(one) || !well.has(keyText(one.key)));
    this.ailing = new Set(found.map(({ key }) => keyText(key)));
    return found;
  }

  private async beginUndo(failure: Verdict): Promise<Update | null> {
    await this.rollout.update((latest) =>
      withRollout(latest, { undoing: latest.rollout.undoing ?? { failure, emptied: {} } }),
    );
    this.steady.clear();
    return this.look();
  }

  private watch(side: 'before' | 'after'): Promise<Watched[]> {
    return Promise.all(
      this.undo.change.jobs.map(async (baseline) => {
        const reading = await readingOf(this.context.cluster, baseline.key);
        const seen = (side === 'after' ? standingAfterChange : standingAfterUndo)(baseline, reading);
        const trouble = side === 'before' && seen.reacted ? await this.reviver.revive(baseline, reading) : null;
        const standing = trouble === null ? seen : { ...seen, ailments: [trouble, ...seen.ailments] };
        const [signature, last] = [`${standing.signature} ${trouble}`, this.steady.get(standing.label)];
        const since = last?.signature === signature ? last.since : performance.now();
        this.steady.set(standing.label, { signature, since });
        return { baseline, standing, steadyFor: performance.now() - since };
      }),
    );
  }

  private progress(jobs: readonly Watched[]): Update {
    const { startedAt, undoing } = this.rollout.record.rollout;
    const sum = (count: 'healthy' | 'desired'): number => jobs.reduce((all, { standing }) => all + standing[count], 0);
    const reasons =
      undoing?.failure.reasons ??
      tidyReasons(
        jobs.flatMap(({ standing }) => standing.ailments),
        this.redact,
      );
    const phase = undoing ? 'rolling back' : 'restarting';
    return {
      type: 'progress',
      progress: { phase, healthy: sum('healthy'), desired: sum('desired'), version: null, startedAt, reasons },
    };
  }
}
