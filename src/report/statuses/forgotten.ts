/** Which of the forge's verdicts a ledger must know of, unless it has gone back. The ledgers must have been read last. */
import { CommitStore } from '../../ledger/commits.js';
import { loggedStatuses } from '../../ledger/heads.js';
import { type Holder, type Ledger, readable } from '../../ledger/ledger.js';
import { entryLabel, keyOfEntry } from '../../model/report.js';
import type { ShownStatus } from '../forges/forge.js';
import { summaryContext } from './wanted.js';

/** One that only a pass posts which has written to the ledger. A red summary may be of a pass that could not begin. */
export function isVerdict({ context, state }: ShownStatus, { name }: Holder): boolean {
  const summary = summaryContext(name ?? 'default');
  if (context === summary) return state === 'success';
  return context.startsWith(`${summary}/`) && context !== `${summary}/plan` && ['success', 'failure'].includes(state);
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

/** Whether the forge has the end of a change whose turn, by the ledger, has yet to come. A record is written before either. */
export async function lacksRollout(
  ledgers: readonly Ledger[],
  owner: Holder,
  { sha, verdicts }: { sha: string; verdicts: readonly ShownStatus[] },
): Promise<boolean> {
  const summary = summaryContext(owner.name ?? 'default');
  const logged = loggedStatuses(ledgers, owner).filter((status) => status.sha === sha);
  const unlogged = verdicts.filter((one) => logged.find(({ context }) => context === one.context)?.state === 'pending');
  const ended = new Set(unlogged.map(({ context }) => context));
  for (const ledger of ended.size > 0 ? ledgers : []) {
    const { jobs = [] } = (await new CommitStore(ledger, owner).read(sha)) ?? {};
    const isLost = jobs.some((job) => {
      const key = (job.outcome ?? 'waiting') === 'waiting' && keyOfEntry(job);
      if (!key || key.kind || key.region !== ledger.store.region) return false;
      const record = readable(ledger.record(key));
      return (ended.has(summary) || ended.has(`${summary}/${entryLabel(job)}`)) && record?.commit !== sha;
    });
    if (isLost) return true;
  }
  return false;
}
