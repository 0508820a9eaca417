/** How a resource's record changes. */
import { isPruned, type Cause, type HistoryEntry, type Verdict, verdictOf, withHistory } from '../../model/record.js';
import type { DesiredResource, ResourceRecord, ResourceRollout } from '../../model/resource.js';
import { stableJson } from '../../model/stable-json.js';
import { truncate } from '../../model/text.js';
import { withFirstCommit } from '../first-commit.js';
import { claimOn, type Owner, sourceToRecord } from '../ownership.js';
import { isPrunable } from '../prune.js';
import type { Attribution } from '../records.js';
import { waitingMark, withoutRemoval } from '../settle.js';
import { isOpen, recordOfSpec } from './action.js';
import type { ResourceAssessment } from './assessment.js';

const OPENINGS: Record<Exclude<Cause, 'found'>, Pick<HistoryEntry, 'event' | 'summary'>> = {
  git: { event: 'submit', summary: 'written as Git has it' },
  heal: { event: 'heal', summary: 'changed by hand, so written again' },
  retry: { event: 'submit', summary: 'written again, on request' },
};

type Wishes = Omit<ResourceRecord, 'commit' | 'ref' | 'rollout' | 'retry' | 'history'>;

function wishesOf(desired: DesiredResource, owner: Owner, previous: ResourceRecord | null): Wishes {
  const { key, file, inputs, specHash, settings } = desired;
  const { name, defaults } = owner;
  const source = sourceToRecord(owner, previous);
  return { key, owner: name, source, ...(defaults && { defaults }), file, inputs, specHash, protect: settings.protect };
}

/** The record for a new rollout. With `intent`, it announces a write. */
export function openRollout(
  { desired, record, sight }: ResourceAssessment & { readonly desired: DesiredResource },
  { cause, until, watched }: { cause: Cause; until?: number; watched?: boolean },
  { owner, commit, now }: Attribution,
): ResourceRecord {
  const mark = sight?.live?.mark ?? null;
  const before = record && !isPruned(record) ? record : null;
  const replaced = before && {
    replaced: {
      inputs: before.inputs,
      specHash: before.specHash,
      commit: before.commit,
      rollout: before.rollout,
      retry: before.retry,
    },
  };
  const state = until === undefined ? { mark } : { mark: null, intent: { base: mark, until, ...replaced } };
  const opened: ResourceRecord = {
    ...(record && withoutRemoval(record)),
    ...wishesOf(desired, owner, record),
    commit: recordOfSpec({ desired, record })?.commit ?? commit,
    ref: sight?.live?.ref ?? null,
    rollout: { cause, startedAt: now, ...state, ...(watched && { watched }), verdict: null },
    retry: false,
    history: record?.history ?? [],
  };
  return cause === 'found'
    ? opened
    : withHistory(opened, { at: now, ...OPENINGS[cause], commit: cause === 'heal' ? null : commit });
}

/** Two processes may follow one rollout. */
export function isSameRollout(a: ResourceRecord, b: ResourceRecord): boolean {
  return a.specHash === b.specHash && a.rollout.startedAt === b.rollout.startedAt;
}

export function withRollout(record: ResourceRecord, change: Partial<ResourceRollout>): ResourceRecord {
  const { intent, ...rollout } = record.rollout;
  return { ...record, rollout: { ...rollout, ...change } };
}

export function concluded(record: ResourceRecord, verdict: Verdict, now: number): ResourceRecord {
  const line = { at: now, event: verdict.outcome, summary: truncate(verdict.summary, 300) };
  return withHistory(
    withRollout(record, { verdict }),
    record.rollout.cause === 'heal' ? { ...line, commit: null } : line,
  );
}

/** The record as it was before a write that never landed; null if there was none. */
export function withdrawn(record: ResourceRecord): ResourceRecord | null {
  const { replaced } = record.rollout.intent ?? {};
  const opening = record.history.findLastIndex(({ event }) => event === 'submit' || event === 'heal');
  return replaced ? { ...record, ...replaced, history: record.history.filter((_, index) => index !== opening) } : null;
}

export function prunedRecord(
  record: ResourceRecord,
  { commit, now, summary }: Pick<Attribution, 'commit' | 'now'> & { summary: string },
  asker?: Pick<HistoryEntry, 'by' | 'reason'>,
): ResourceRecord {
  const pruned = withRollout(withoutRemoval(record), {
    cause: 'git',
    startedAt: now,
    verdict: verdictOf('pruned', summary),
  });
  return withHistory({ ...pruned, commit, retry: false }, { at: now, event: 'pruned', summary, ...asker });
}

export interface Tidying {
  readonly owner: Owner;
  /** Null unless the files are exactly a commit's. */
  readonly commit: string | null;
  readonly prune: boolean;
  readonly partial: boolean;
  /** Too many resources have been removed at once. */
  readonly isMass: boolean;
}

/** The record after the writes that change nothing in Nomad: null to delete it, and undefined if it needs none. */
export function tidied(assessment: ResourceAssessment, tidying: Tidying): ResourceRecord | null | undefined {
  const { desired, record, action, sight } = assessment;
  if (!record || isOpen(record)) return undefined;
  if (!desired) return tidiedOrphan(record, assessment, tidying);
  const next =
    action.do === 'keep' && sight
      ? withFirstCommit({ ...withoutRemoval(record), ...wishesOf(desired, tidying.owner, record) }, tidying.commit)
      : claimOn(record, tidying.owner) === 'ours' && action.do !== 'follow'
        ? { ...withoutRemoval(record), protect: desired.settings.protect }
        : record;
  // Writing the same again moves the mark.
  const live = action.do === 'keep' && !sight?.differs && sight?.live;
  const seen = live ? { ...next, ref: live.ref, rollout: { ...next.rollout, mark: live.mark } } : next;
  return stableJson(seen) === stableJson(record) ? undefined : seen;
}

function tidiedOrphan(
  record: ResourceRecord,
  { action, sight }: ResourceAssessment,
  { commit, prune, partial, isMass }: Tidying,
): ResourceRecord | null | undefined {
  if (commit === null || partial) return undefined;
  if (isPruned(record)) return record.commit === commit ? undefined : null;
  if (action.do === 'leave') {
    return action.fate.is === 'dropped' || (action.fate.is === 'removed' && sight?.live === null) ? null : undefined;
  }
  // `drover prune` has no checkout, and goes by this mark.
  const isConfirmable =
    action.do === 'remove' && action.needed === null && !record.protect && isPrunable(record, { enabled: prune });
  const removal = isConfirmable && waitingMark(record, commit, isMass);
  return removal ? { ...record, removal } : undefined;
}
