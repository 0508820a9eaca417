/** What to do about jobs that Git no longer has. It fails closed: in any doubt, the job keeps running. */
import { keyText, shortSha } from '../model/identity.js';
import type { JobStub } from '../model/live.js';
import { isGood, type Outcome } from '../model/outcome.js';
import type { JobRecord, Managed } from '../model/record.js';
import { compareText } from '../model/text.js';
import { nanosToMs } from '../model/duration.js';
import { claimOn, type Owner } from './ownership.js';
import type { Fate } from './removal.js';

type Origin = Pick<JobStub, 'CreateIndex' | 'SubmitTime'>;

export interface Orphan {
  readonly record: JobRecord;
  /** Null once a read by name has confirmed that there is no such job. */
  readonly live: (Origin & Pick<JobStub, 'ParentID' | 'Stop'>) | null;
  readonly fate: Fate;
}

export interface PruneContext {
  readonly owner: Owner;
  readonly enabled: boolean;
  readonly allowMass: boolean;
  /** The files are exactly a commit's. */
  readonly clean: boolean;
  /** A commit that was synced before, and that may be newer than this one. */
  readonly rival: string | null;
  /** `--only` was given. */
  readonly partial: boolean;
  /** How many jobs this owner has, the orphans among them. */
  readonly managed: number;
  /** Every job and file that Git has; null for one that is still rolling out. */
  readonly others: readonly { readonly label: string; readonly outcome: Outcome | null }[];
}

export type PruneAction =
  | { readonly do: 'prune' }
  /** Delete the record, and leave the job as it is. */
  | { readonly do: 'release' }
  | { readonly do: 'leave' }
  | PruneWait;

export interface PruneWait {
  readonly do: 'wait';
  readonly summary: string;
  /** `drover prune` may stop it. */
  readonly confirmable: boolean;
  /** It does not end when the other jobs come right. */
  readonly needsPerson: boolean;
}

const LEAVE = { do: 'leave' } as const;
const RELEASE = { do: 'release' } as const;
export const REMOVED = 'removed from Git, but not pruned';

export function notPruned(why: string): string {
  return `${REMOVED}: ${why}`;
}

const MOST_AT_ONCE = 3;
/** How far from its intent a register can be, with retries and clocks that differ. */
const REGISTER_WITHIN = 60_000;

export function decidePrunes(orphans: readonly Orphan[], context: PruneContext): PruneAction[] {
  if (orphans.length === 0) return [];
  const doubt = doubtAboutPass(context);
  const own = orphans.map((orphan) => decideAlone(orphan, context, doubt));
  const count = own.filter((action) => action.do === 'prune').length;
  return orphans.map(({ record }, index) => {
    const action = own[index] ?? LEAVE;
    const guard = doubt ?? massDoubt(record, count, context, 'jobs');
    return action.do === 'prune' && guard ? waitForConfirmation(record, REMOVED, guard, context) : action;
  });
}

interface Doubt {
  readonly why: string;
  readonly needsPerson: boolean;
}

/** Whether the guard holds these jobs, and would lift itself if some of them were confirmed or released. */
export function areManyJobs(orphans: readonly Orphan[], context: PruneContext): boolean {
  return areMany(orphans.filter((orphan) => decideAlone(orphan, context, null).do === 'prune').length, context);
}

export function areMany(count: number, { managed }: Pick<PruneContext, 'managed'>): boolean {
  return count > MOST_AT_ONCE && count * 4 > managed;
}

/** `count` are still to go. Those of the same removal that have gone count too, by way of the record's mark. */
export function massDoubt(record: Managed | null, count: number, context: PruneContext, things: string): Doubt | null {
  const { managed, allowMass } = context;
  const isMass = count >= managed || areMany(count, context);
  if (allowMass || !(isMass || record?.removal?.mass)) return null;
  const what = isMass ? `${count} of ${managed} ${things} would go at once` : `many ${things} were removed with it`;
  return { why: `${what}; if that is meant, sync with --allow-mass-prune`, needsPerson: true };
}

export function waitForConfirmation(
  { key }: Pick<Managed, 'key'>,
  start: string,
  doubt: Doubt,
  { clean }: PruneContext,
): PruneAction {
  const confirm = clean ? `. "drover prune ${keyText(key)}" ${key.kind ? 'deletes' : 'stops'} it now` : '';
  return {
    do: 'wait',
    summary: `${start}: ${doubt.why}${confirm}`,
    confirmable: clean,
    needsPerson: doubt.needsPerson,
  };
}

export function waitForRelease({ key }: Pick<Managed, 'key'>, why: string): PruneAction {
  const summary = `not pruned: ${why}; "drover release ${keyText(key)}" lets go of it`;
  return { do: 'wait', summary, confirmable: false, needsPerson: true };
}

export function doubtAboutPass({ clean, partial, rival, others }: PruneContext): Doubt | null {
  if (partial) return { why: 'a pass with --only never prunes', needsPerson: false };
  if (!clean) return { why: 'only a clean Git checkout prunes; commit first', needsPerson: false };
  if (rival !== null) {
    const why = `this commit may be older than ${shortSha(rival)}, which was synced before it; give the clone its history, or access to its origin`;
    return { why, needsPerson: true };
  }
  const [first] = others
    .filter(({ outcome }) => outcome === null || !isGood(outcome))
    .sort((a, b) => compareText(a.label, b.label));
  if (!first) return null;
  const why = `it waits until all else is well, and ${first.label} is ${first.outcome ?? 'rolling out'}`;
  return { why, needsPerson: false };
}

function decideAlone({ record, live, fate }: Orphan, context: PruneContext, doubt: Doubt | null): PruneAction {
  if (claimOn(record, context.owner) !== 'ours') return LEAVE;
  if (fate.is === 'dropped') return context.clean && !context.partial ? RELEASE : LEAVE;
  const proved = fate.is === 'removed' || (fate.is === 'displaced' && context.allowMass);
  if (!live) return proved && doubt === null ? RELEASE : LEAVE;
  if (!isPrunable(record, context)) return LEAVE;
  if (record.protect) return waitForRelease(record, 'it is protected');
  if (live.ParentID || !isDeployedBy(record, live)) {
    return waitForRelease(record, 'the live job is not the one that Drover deployed');
  }
  if (proved) return { do: 'prune' };
  const own = { why: fate.why, needsPerson: true };
  return waitForConfirmation(record, 'not pruned', context.clean ? own : (doubt ?? own), context);
}

/** A job that was deployed without a name was deployed by someone who had not asked for pruning. */
export function isPrunable(record: Managed, { enabled }: Pick<PruneContext, 'enabled'>): boolean {
  return enabled && record.owner !== null;
}

/**
 * A process that dies right after its intent leaves no pin, and once the file is gone there is nothing to compare with.
 * The job is then the one that the intent was made against, or the one that appeared just as it was made.
 */
export function isDeployedBy({ rollout }: JobRecord, { CreateIndex, SubmitTime }: Origin): boolean {
  const { pin, baseIndex, clock, verdict, undo } = rollout;
  // A rollback makes a job anew that was gone.
  if (undo?.by === 'person' && undo.pin) return CreateIndex === undo.pin.createIndex;
  if (pin) return CreateIndex === pin.createIndex;
  if (baseIndex > 0) return CreateIndex <= baseIndex;
  return verdict === null && Math.abs(nanosToMs(SubmitTime) - clock.startedAt) < REGISTER_WITHIN;
}
