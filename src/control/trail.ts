/** All that `wait` needs of the ledger. It is plain data, so that an operator can hand it to someone who cannot read that. */
import type { Cluster } from '../cluster/cluster.js';
import { isWrittenBy, type Owner } from '../decide/ownership.js';
import { CommitStore, mostDecided } from '../ledger/commits.js';
import { isStandingCurrent, syncedCommit } from '../ledger/heads.js';
import { type Ledger, readable } from '../ledger/ledger.js';
import { leasePrefix } from '../ledger/paths.js';
import type { Trail } from '../model/commit-results.js';
import { isGood } from '../model/outcome.js';
import { locate } from '../model/report.js';
import { isResourceRecord } from '../model/resource.js';
import { listVariables } from '../nomad/variables.js';

/** `mark` changes whenever an operator of this owner renews its lease. One region that answers is enough. */
export async function readTrail(cluster: Cluster, owner: Owner): Promise<{ trail: Trail; mark: string }> {
  const place = { namespace: cluster.settings.ledgerNamespace, path: leasePrefix(owner.name) };
  const tries = (await cluster.regions()).map(async (region) => {
    const ledger = cluster.ledger(region);
    const [{ stubs }] = await Promise.all([listVariables(cluster.nomad, { ...place, region }), ledger.refresh(owner)]);
    await new CommitStore(ledger, owner).catchUp();
    return { ledger, mark: stubs.map(({ ModifyIndex }) => ModifyIndex).join() };
  });
  const settled = await Promise.allSettled(tries);
  const found = settled.flatMap((one) => (one.status === 'fulfilled' ? one.value : []));
  if (found.length === 0) await Promise.all(tries);
  const ledgers = found.map(({ ledger }) => ledger);
  return { trail: trailIn(ledgers, owner), mark: found.map(({ mark }) => mark).join('') };
}

/** From the ledgers as they were last read. */
export function trailIn(ledgers: readonly Ledger[], owner: Owner): Trail {
  const [head] = ledgers.flatMap((ledger) => syncedCommit(ledger, owner) ?? []).sort((a, b) => b.seenAt - a.seenAt);
  const records = ledgers.flatMap((ledger) => ledger.allRecords()).filter((record) => isWrittenBy(record, owner));
  const heads = ledgers.flatMap((ledger) => readable(ledger.head(owner)) ?? []).filter(isStandingCurrent);
  return {
    line: head ? [head.sha, ...(head.ancestors ?? [])] : [],
    branch: head?.branch ?? null,
    commits: [...mostDecided(ledgers.map((ledger) => new CommitStore(ledger, owner))).values()],
    managed: records.map((record) => ({
      ...record.key,
      file: record.file,
      reads: isResourceRecord(record) ? [] : record.inputs.reads,
      hasVerdict: record.rollout.verdict !== null,
    })),
    troubles: heads.flatMap(({ commit, standing }) =>
      standing.results
        .filter(({ outcome }) => !isGood(outcome))
        .map((result) => {
          const { outcome, summary, version, reasons } = result;
          return { ...locate(result), outcome, summary, version, reasons, open: false, commit: commit?.sha ?? null };
        }),
    ),
  };
}
