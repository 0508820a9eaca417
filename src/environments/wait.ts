/** Waits for an operator's verdict on a commit. It only reads the ledger. */
import { setTimeout as sleep } from 'node:timers/promises';
import type { Cluster } from '../cluster/cluster.js';
import { peekOwnerName } from '../config/owner-name.js';
import type { Owner } from '../decide/ownership.js';
import { syncedCommit } from '../ledger/heads.js';
import type { Ledger } from '../ledger/ledger.js';
import { leasePrefix } from '../ledger/paths.js';
import type { CommitJob } from '../model/commit-results.js';
import { formatDuration } from '../model/duration.js';
import { DroverError } from '../model/errors.js';
import { shortSha } from '../model/identity.js';
import type { Selectable } from '../model/project.js';
import type { History, Snapshot } from '../model/snapshot.js';
import { isNomadError } from '../nomad/errors.js';
import { listVariables } from '../nomad/variables.js';
import { CommitChanges } from './commit-changes.js';
import { jobsOf } from './commit-outcome.js';
import { folderName } from './uses.js';

const PAUSE = 700;
/** Longer than it takes a standby to take over. */
const SILENCE = 20_000;

export interface WaitRequest {
  readonly snapshot: Snapshot;
  readonly history: History;
  readonly sha: string;
  readonly selects: (job: Selectable) => boolean;
  readonly timeout: number;
}

/** Yields how the commit stands at each look, and null before the operator has come to it. The last has every verdict. */
export async function* followCommit(
  cluster: Cluster,
  request: WaitRequest,
): AsyncGenerator<readonly CommitJob[] | null> {
  const { snapshot, history, sha, selects, timeout } = request;
  const owner = { name: await peekOwnerName(await history.filesAt(sha, snapshot)), source: snapshot.source };
  const changes = new CommitChanges(snapshot, history, sha);
  const started = performance.now();
  const heard = { mark: '', at: started };
  for (; ; await sleep(PAUSE)) {
    const isSilent = performance.now() - heard.at > SILENCE;
    try {
      const { ledgers, mark } = await look(cluster, owner);
      const jobs = await jobsOf(changes, { ledgers, owner, selects });
      yield jobs;
      if (jobs?.every(({ outcome }) => outcome !== null)) return;
      if (mark !== heard.mark) Object.assign(heard, { mark, at: performance.now() });
      else if (isSilent) throw noOperator(request, owner);
      if (!jobs) await refuseOtherBranch(request, ledgers, owner);
    } catch (error) {
      if (isSilent || !isNomadError(error, 'transient', 'no-region')) throw error;
    }
    if (performance.now() - started > timeout) {
      throw new DroverError(
        `commit ${shortSha(sha)} has no verdict after ${formatDuration(timeout)}`,
        '"drover status" shows how its jobs stand. The operator goes on.',
      );
    }
  }
}

/** `mark` changes whenever an operator of this owner renews its lease. One region that answers is enough. */
async function look(cluster: Cluster, owner: Owner): Promise<{ ledgers: Ledger[]; mark: string }> {
  const place = { namespace: cluster.settings.ledgerNamespace, path: leasePrefix(owner.name) };
  const tries = (await cluster.regions()).map(async (region) => {
    const ledger = cluster.ledger(region);
    const [{ stubs }] = await Promise.all([listVariables(cluster.nomad, { ...place, region }), ledger.refresh(owner)]);
    return { ledger, mark: stubs.map(({ ModifyIndex }) => ModifyIndex).join() };
  });
  const settled = await Promise.allSettled(tries);
  const found = settled.flatMap((one) => (one.status === 'fulfilled' ? one.value : []));
  if (found.length === 0) await Promise.all(tries);
  return { ledgers: found.map(({ ledger }) => ledger), mark: found.map(({ mark }) => mark).join('') };
}

function noOperator({ snapshot, sha }: WaitRequest, { name }: Owner): DroverError {
  return new DroverError(
    `no operator is at work on ${name ?? folderName(snapshot)}, so commit ${shortSha(sha)} has no verdict`,
    'Start "drover run", or deploy it with "drover sync". If one runs, check the cluster and --ledger-namespace.',
  );
}

async function refuseOtherBranch(
  { history, sha }: WaitRequest,
  ledgers: readonly Ledger[],
  owner: Owner,
): Promise<void> {
  const [followed] = ledgers.flatMap((ledger) => syncedCommit(ledger, owner)?.branch ?? []);
  const branches = followed === undefined ? [] : await history.branchesWith(sha);
  if (followed === undefined || branches.length === 0 || branches.includes(followed)) return;
  throw new DroverError(
    `commit ${shortSha(sha)} is not on "${followed}", the branch that is deployed`,
    'Merge it, fetch, and wait for the merge commit.',
  );
}
