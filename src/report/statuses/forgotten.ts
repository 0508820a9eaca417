/** Which of the forge's statuses a ledger must know of, unless it has gone back. The ledgers must have been read last. */
import { CommitStore } from '../../ledger/commits.js';
import { type Holder, type Ledger, readable } from '../../ledger/ledger.js';
import type { Head } from '../../model/head.js';
import { runsToCompletion } from '../../model/job.js';
import { isUnreadable } from '../../model/record.js';
import { entryLabel, keyOfEntry } from '../../model/report.js';
import { type LoggedStatus, statusKey } from '../../model/status-log.js';
import type { ShownStatus } from '../forges/forge.js';
import { summaryContext } from './wanted.js';

export interface Shown {
  readonly sha: string;
  readonly shown: readonly ShownStatus[];
}

/** One that only a pass posts which has written to the ledger. A red summary may be of a pass that could not begin. */
export function isOfPass({ context, state }: ShownStatus, { name }: Holder): boolean {
  const summary = summaryContext(name ?? 'default');
  if (context === summary) return state === 'success' || state === 'pending';
  const isOfJob = context.startsWith(`${summary}/`) && context !== `${summary}/plan`;
  return isOfJob && ['success', 'pending', 'failure'].includes(state);
}

/** Folders without a name all report as `default`. */
export function knowsCommit(ledger: Ledger, { name }: Holder, sha: string): boolean {
  return ledger
    .heads()
    .filter(({ owner }) => (owner ?? 'default') === (name ?? 'default'))
    .some(
      ({ owner, source, commit, statuses }) =>
        commit?.sha === sha ||
        statuses.some((status) => status.sha === sha) ||
        new CommitStore(ledger, { name: owner, source }).lists(sha),
    );
}

/**
 * Whether the forge has the end of a rollout of the head's commit whose turn, by the ledger, has yet to come. The log of
 * statuses can lag behind the forge, and a job's record cannot.
 */
export async function lacksRollout(ledger: Ledger, owner: Holder, { sha, shown }: Shown): Promise<boolean> {
  const head = readable(ledger.head(owner));
  const { jobs = [] } = (await new CommitStore(ledger, owner).read(sha)) ?? {};
  return jobs.some((job) => {
    const [key, label] = [keyOfEntry(job), entryLabel(job)];
    if (!key || key.kind || key.region !== ledger.store.region || (job.outcome ?? 'waiting') !== 'waiting')
      return false;
    const context = `${summaryContext(owner.name ?? 'default')}/${label}`;
    const status = shown.find((one) => one.context === context && one.state === 'success');
    const version = /^(?:deployed|completed) v(\d+)/.exec(status?.description ?? '')?.[1];
    if (version === undefined) return false;
    const { index, value: record } = ledger.remembered(key);
    if (!record || isUnreadable(record)) return index === 0 && isPending(head, { sha, context });
    const hasTrace = record.commit === sha || record.history.some(({ commit }) => commit === sha);
    // A batch job that Nomad has collected starts at v0 again.
    const wasBlocked = head?.standing.results.some((one) => entryLabel(one) === label && one.blockedBy !== undefined);
    const isOther = Number(version) > (record.rollout.pin?.version ?? Infinity);
    const isOwedRun = runsToCompletion(record.kind) && wasBlocked && isPending(head, { sha, context });
    return !hasTrace && record.rollout.verdict?.final === true && (isOther || isOwedRun);
  });
}

function isPending(head: Head | null, status: Pick<LoggedStatus, 'sha' | 'context'>): boolean {
  return head?.statuses.some((one) => statusKey(one) === statusKey(status) && one.state === 'pending') ?? false;
}
