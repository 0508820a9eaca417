/** What to do about one resource that Git wants. */
import { keyText } from '../../model/identity.js';
import { isGood } from '../../model/outcome.js';
import { holds, isPruned } from '../../model/record.js';
import type { DesiredResource, ResourceRecord } from '../../model/resource.js';
import type { Overrides } from '../action.js';
import { claimOn, describeManager, type Owner } from '../ownership.js';
import type { ResourceAction, Sight } from './assessment.js';

export interface Situation {
  readonly desired: DesiredResource;
  readonly record: ResourceRecord | null;
  /** The record is that of another folder of this repository, which is still there. */
  readonly neighbours: boolean;
}

/** Whether a write, a rollout or a removal has begun, and may not be over. */
export function isOpen(record: ResourceRecord): boolean {
  return record.rollout.verdict === null || record.removal?.until !== undefined;
}

/** The record, if it is about this very spec. */
export function recordOfSpec({
  desired,
  record,
}: {
  desired: DesiredResource | null;
  record: ResourceRecord | null;
}): ResourceRecord | null {
  return record && record.specHash === desired?.specHash && !isPruned(record) ? record : null;
}

/** Null unless someone else manages the resource. */
export function conflictOver(situation: Situation, owner: Owner, { adopt }: Overrides): ResourceAction | null {
  const { desired, record, neighbours } = situation;
  const claim = claimOn(record, owner);
  if (!record || !(claim === 'foreign' || (claim === 'moved' && (neighbours || !adopt)))) return null;
  const how =
    claim === 'foreign' || neighbours
      ? `To move it here, take it out of that source first, and then run "drover release ${keyText(desired.key)}"`
      : 'If that source has moved here, "drover sync --adopt" takes it over';
  return { do: 'report', outcome: 'conflict', summary: `it is managed by ${describeManager(record)}. ${how}` };
}

/** For a resource that is this owner's to decide on, and has nothing open. */
export function decideResource(situation: Situation, sight: Sight, { adopt, force }: Overrides): ResourceAction {
  const { desired, record } = situation;
  const { live, differs, refusal, doubt } = sight;
  const apply = (cause: 'git' | 'heal' | 'retry'): ResourceAction =>
    refusal === null ? { do: 'apply', cause } : { do: 'report', outcome: 'invalid', summary: refusal };
  if (doubt) return { do: 'report', ...doubt };
  if (!record || isPruned(record)) {
    if (live && !differs) return { do: 'follow' };
    const summary = 'it is in Nomad, unmanaged, and differs from Git; "drover sync --adopt" takes it over';
    return live && !adopt ? { do: 'report', outcome: 'conflict', summary } : apply('git');
  }
  const { verdict, mark } = record.rollout;
  const isUnmoved = live?.mark === mark;
  // Git now says in other words what was written, and has not been seen to work.
  if (!recordOfSpec(situation)) return differs || (isUnmoved && isUnproved(record)) ? apply('git') : { do: 'follow' };
  if (record.retry || (force && holds(verdict))) return apply('retry');
  if (holds(verdict)) return differs || isUnmoved ? { do: 'keep' } : { do: 'follow' };
  if (!verdict || !isGood(verdict.outcome)) return differs ? apply('git') : { do: 'follow' };
  if (!differs) return { do: 'keep' };
  if (desired.settings.onDrift === 'heal') return apply('heal');
  const summary = `${live ? 'changed' : 'deleted'} by hand, and left so by on_drift = "report"`;
  return { do: 'report', outcome: 'drifted', summary };
}

/** Whether the value that Drover wrote is still there, though its rollout did not end well. */
export function isUnproved({ rollout: { verdict, undoing } }: ResourceRecord): boolean {
  return holds(verdict) && undoing === undefined;
}
