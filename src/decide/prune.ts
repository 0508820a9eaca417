/** What to do about jobs that Git no longer has. It fails closed: in any doubt, the job keeps running. */
import { keyText } from '../model/identity.js';
import { runsToCompletion } from '../model/job.js';
import type { JobStub } from '../model/live.js';
import { isGood, type Outcome } from '../model/outcome.js';
import type { JobRecord } from '../model/record.js';
import { compareText } from '../model/text.js';
import { nanosToMs } from './evidence.js';
import { claimOn, type Owner } from './ownership.js';

type Origin = Pick<JobStub, 'CreateIndex' | 'SubmitTime'>;

export interface Orphan {
  readonly record: JobRecord;
  /** Null once a read by name has confirmed that there is no such job. */
  readonly live: (Origin & Pick<JobStub, 'ParentID' | 'Stop'>) | null;
  /** `include` or `exclude` drops its file. */
  readonly dropped: boolean;
  /** Why it may be an orphan only because of how this pass is run. */
  readonly displaced?: string | null;
}

export interface PruneContext {
  readonly owner: Owner;
  readonly enabled: boolean;
  readonly allowMass: boolean;
  /** The files are exactly a commit's. */
  readonly clean: boolean;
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
  | { readonly do: 'wait'; readonly summary: string };

const MOST_AT_ONCE = 3;
/** How far from its intent a register can be, with retries and clocks that differ. */
const REGISTER_WITHIN = 60_000;

export function decidePrunes(orphans: readonly Orphan[], context: PruneContext): PruneAction[] {
  if (orphans.length === 0) return [];
  const doubt = doubtAboutPass(context);
  const own = orphans.map((orphan) => decideAlone(orphan, context, doubt));
  const count = own.filter((action) => action.do === 'prune').length;
  const mass = count >= context.managed || (count > MOST_AT_ONCE && count * 4 > context.managed);
  const tooMany = `${count} of ${context.managed} jobs would go at once; if that is meant, sync with --allow-mass-prune`;
  const guard = doubt ?? (mass && !context.allowMass ? tooMany : null);
  return own.map((action) => (action.do === 'prune' && guard !== null ? wait(guard) : action));
}

function wait(why: string): PruneAction {
  return { do: 'wait', summary: `removed from Git, but not pruned: ${why}` };
}

function doubtAboutPass({ clean, partial, others }: PruneContext): string | null {
  if (partial) return 'a pass with --only never prunes';
  if (!clean) return 'only a clean Git checkout prunes; commit first';
  const [first] = others
    .filter(({ outcome }) => outcome === null || !isGood(outcome))
    .sort((a, b) => compareText(a.label, b.label));
  return first ? `it waits until all else is well, and ${first.label} is ${first.outcome ?? 'rolling out'}` : null;
}

function decideAlone(
  { record, live, dropped, displaced }: Orphan,
  context: PruneContext,
  doubt: string | null,
): PruneAction {
  if (claimOn(record, context.owner) !== 'ours') return { do: 'leave' };
  if (displaced && !context.allowMass) {
    const summary = `not pruned: ${displaced}. If it is meant to go, sync with --allow-mass-prune`;
    return live && context.enabled ? { do: 'wait', summary } : { do: 'leave' };
  }
  if (dropped) return { do: context.clean && !context.partial ? 'release' : 'leave' };
  const prunable = context.enabled && record.owner !== null;
  // A batch job's record is all that keeps it from running again if its file comes back.
  if (!live) return { do: doubt === null && (prunable || !runsToCompletion(record.kind)) ? 'release' : 'leave' };
  if (!prunable) return { do: 'leave' };
  const release = `"drover release ${keyText(record.key)}" lets go of it`;
  if (record.protect) return wait(`it is protected; ${release}`);
  if (live.ParentID || !isDeployedBy(record, live)) {
    return wait(`the live job is not the one that Drover deployed; ${release}`);
  }
  return { do: 'prune' };
}

/**
 * A process that dies right after its intent leaves no pin, and once the file is gone there is nothing to compare with.
 * The job is then the one that the intent was made against, or the one that appeared just as it was made.
 */
export function isDeployedBy({ rollout }: JobRecord, { CreateIndex, SubmitTime }: Origin): boolean {
  const { pin, baseIndex, clock, verdict } = rollout;
  if (pin) return CreateIndex === pin.createIndex;
  if (baseIndex > 0) return CreateIndex <= baseIndex;
  return verdict === null && Math.abs(nanosToMs(SubmitTime) - clock.startedAt) < REGISTER_WITHIN;
}
