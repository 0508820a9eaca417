/** Whether a change that is due may start now. `plan`, `sync`, the operator and `drover prune` all ask `gate`. */
import { type Control, type Owners, RESTORED, resumeCommand, type Suspension, suspensionOf } from '../model/control.js';
import { formatTime } from '../model/duration.js';
import { type JobKey, keyText } from '../model/identity.js';
import type { Window } from '../model/project.js';
import { type HistoryEntry, isUnreadable, type Unreadable } from '../model/record.js';
import type { BlockReason, JobResult } from '../model/report.js';
import type { Role } from '../model/status.js';
import { isFatal, type Obstacle } from './order.js';
import { notPruned, type PruneWait } from './prune.js';
import { plainResult } from './results.js';
import { closedBy } from './windows.js';

/** Something that keeps a change from starting. */
export interface Block {
  readonly reason: BlockReason;
  /** Null: it only has to wait its turn, which needs no report. */
  readonly outcome: 'waiting' | 'skipped' | 'superseded' | null;
  /** Says what lifts it. */
  readonly summary: string;
  /** When it lifts by itself, if it does. */
  readonly until: number | null;
  readonly needsPerson?: boolean;
}

export interface Healing {
  readonly history: readonly HistoryEntry[];
  /** When the drift was first seen. */
  readonly since: number;
  readonly healAfter: number;
}

interface Subject {
  readonly key: JobKey;
  readonly file: string;
}

export type Proposal = Subject &
  /** `readers` are the jobs that a Variable's change reaches. What holds one of them holds the change. */
  (
    | {
        readonly do: 'apply';
        readonly obstacle: Obstacle | null;
        readonly healing?: Healing;
        /** It is a changed batch job, and the forge has yet to say that the ledger has forgotten no run. */
        readonly mayHaveRun?: boolean;
        readonly readers?: readonly Subject[];
      }
    /** `doubt.final` is false while other jobs are rolling out, and may yet end it. */
    | { readonly do: 'remove'; readonly doubt: (PruneWait & { readonly final: boolean }) | null }
    /** Work that changes no job. `readOnly`: it needs no write to the ledger. `obstacle`: what its new checks come after. */
    | { readonly do: 'follow'; readonly readOnly: boolean; readonly obstacle?: Obstacle | null }
  );

export interface Conditions {
  readonly control: Control | Unreadable;
  readonly owners: Owners;
  /** Empty with `--ignore-windows`. */
  readonly windows: readonly Window[];
  readonly now: number;
  readonly role?: Role;
  /** Why a newer commit has the say, if one does. */
  readonly overtaken?: string | null;
}

export function gate(proposal: Proposal, conditions: Conditions): Block | null {
  const { role, overtaken } = conditions;
  if (overtaken && proposal.do === 'remove') return waiting('newer-commit', 'a newer commit has come');
  if (overtaken) return { ...waiting('newer-commit', overtaken), outcome: 'superseded' };
  if (role === 'dry-run' && proposal.do !== 'remove') return waiting('dry-run', DRY_RUN[proposal.do]);
  const block = ownBlock(proposal, conditions);
  if (block || role === 'dry-run') return block ?? waiting('dry-run', DRY_RUN.remove);
  const mayWatch = proposal.do === 'follow' && proposal.readOnly;
  return role === 'standby' && !mayWatch ? { ...waiting('standby', 'the leader does this'), outcome: null } : null;
}

/** Null for a block that needs no report. */
export function blockedResult(subject: Subject, block: Block, is: 'apply' | 'remove'): JobResult | null {
  const { reason, outcome, summary, needsPerson } = block;
  if (outcome === null) return null;
  const words = is === 'remove' && reason !== 'prune-guard' ? notPruned(summary) : summary;
  return { ...plainResult(subject, outcome, words), blockedBy: reason, ...(needsPerson && { needsPerson }) };
}

export function describeSuspension(suspension: Suspension, { region }: Pick<JobKey, 'region'>): string {
  const { by, reason, until } = suspension;
  const lift = resumeCommand(suspension, region);
  const end = until === null ? `until ${lift}` : `until ${formatTime(until)} or ${lift}`;
  return `suspended by ${by}${reason === null ? '' : ` (${reason})`} ${end}`;
}

const DRY_RUN = {
  apply: 'it would be applied, but this is a dry run',
  follow: 'it matches Git, and a dry run gives no verdict',
  remove: 'this is a dry run',
};

const AWAITS_FORGE =
  'waits for the forge to show that it has not run before a snapshot was restored; "drover sync --force" runs it now';

function waiting(reason: BlockReason, summary: string, until: number | null = null): Block {
  return { reason, outcome: 'waiting', summary, until };
}

function ownBlock(proposal: Proposal, conditions: Conditions): Block | null {
  // A smoke test may be on its way. What has come to a halt is no reason to leave a running version unjudged.
  if (proposal.do === 'follow') return proposal.obstacle?.outcome === null ? byOrder(proposal.obstacle) : null;
  if (proposal.do === 'remove') {
    if (!proposal.doubt) return byPeople(proposal, conditions);
    const { summary, needsPerson, final } = proposal.doubt;
    return { ...waiting('prune-guard', summary), needsPerson, outcome: final ? 'waiting' : null };
  }
  const behind = proposal.obstacle && byOrder(proposal.obstacle);
  if (behind?.outcome === 'skipped') return behind;
  const { key, healing, readers = [] } = proposal;
  const [throughReader] = readers.flatMap((reader) => {
    const block = byPeople(reader, conditions);
    return block ? { ...block, summary: `${keyText(reader.key)} reads it, and that job waits: ${block.summary}` } : [];
  });
  return (
    byPeople(proposal, conditions) ??
    throughReader ??
    (proposal.mayHaveRun ? waiting('forge', AWAITS_FORGE) : null) ??
    behind ??
    (healing ? byHealing(key, healing, conditions.now) : null)
  );
}

function byPeople({ key, file }: Subject, { control, owners, windows, now }: Conditions): Block | null {
  if (isUnreadable(control)) return waiting('unreadable-suspensions', control.unreadable);
  const suspension = suspensionOf(control, key, now, owners);
  const isUnasked = suspension?.reason === RESTORED && { needsPerson: true };
  if (suspension)
    return { ...waiting('suspension', describeSuspension(suspension, key), suspension.until), ...isUnasked };
  const closed = windows.length === 0 ? null : closedBy(windows, { ...key, file }, now);
  if (!closed) return null;
  const { window, opensAt } = closed;
  const where = window.kind === 'freeze' ? `in freeze window "${window.name}"` : `outside window "${window.name}"`;
  const when = opensAt === null ? 'goes only with --ignore-windows' : `goes at ${formatTime(opensAt)}`;
  return waiting('window', `${when}: ${where}`, opensAt);
}

function byOrder(obstacle: Obstacle): Block {
  const { name, relation, outcome } = obstacle;
  if (isFatal(obstacle)) {
    return { ...waiting('prerequisite', `skipped: ${relation} ${name} ended ${outcome}`), outcome: 'skipped' };
  }
  const block = waiting('prerequisite', `waits for ${relation} ${name}${outcome ? `, which is ${outcome}` : ''}`);
  return outcome === null ? { ...block, outcome } : block;
}

const FIGHT_WINDOW = 60 * 60_000;
const MOST_HEALS = 3;

/** The operator lets drift stand for a while, twice as long each time, and gives way to whoever keeps causing it. */
function byHealing(key: JobKey, { history, since, healAfter }: Healing, now: number): Block | null {
  const fresh = history.findLastIndex(({ event }) => event === 'submit' || event === 'retry');
  const heals = history.slice(fresh + 1).filter(({ event, at }) => event === 'heal' && at > now - FIGHT_WINDOW);
  const oldest = heals.at(-MOST_HEALS);
  if (oldest) {
    const until = oldest.at + FIGHT_WINDOW;
    const lift = `left alone until ${formatTime(until)} or "drover retry ${keyText(key)}"`;
    return waiting('heal-limit', `something else keeps changing it (healed ${MOST_HEALS} times); ${lift}`, until);
  }
  const until = since + healAfter * 2 ** heals.length;
  return until <= now ? null : waiting('heal-delay', `changed by hand; heals at ${formatTime(until)}`, until);
}
