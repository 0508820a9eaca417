/** All that `wait` needs of the ledger. It is plain data, so that an operator can hand it to someone who cannot read that. */
import type { Cluster } from '../cluster/cluster.js';
import { awaitsPromotion } from '../decide/judge.js';
import {
  healTrouble,
  recordedJob,
  restoreTrouble,
  undoTrouble,
  withRetries,
  withUndone,
} from '../decide/commit-results.js';
import { isResumed } from '../decide/ledger-status.js';
import { unconfirmedSince } from '../decide/restores.js';
import { isWrittenBy, type Owner } from '../decide/ownership.js';
import { partOfUndone } from '../decide/undone.js';
import { CommitStore, mostDecided } from '../ledger/commits.js';
import { isStandingCurrent, syncedCommit } from '../ledger/heads.js';
import { type Ledger, readable } from '../ledger/ledger.js';
import { leasePrefix } from '../ledger/paths.js';
import { undoneIn, undoneOf } from '../ledger/undone.js';
import type { CommitJob, CommitResults, Trail } from '../model/commit-results.js';
import { editedDigest, type Head, type SyncedCommit } from '../model/head.js';
import { keyText } from '../model/identity.js';
import type { Deployment } from '../model/live.js';
import { isGood } from '../model/outcome.js';
import type { JobRecord } from '../model/record.js';
import { entryLabel, keyOfEntry, locate } from '../model/report.js';
import { type AnyRecord, isResourceRecord } from '../model/resource.js';
import { isNomadError } from '../nomad/errors.js';
import { readDeployments } from '../nomad/rollouts.js';
import { listVariables } from '../nomad/variables.js';
import { followNames, laterNames } from './later-names.js';
import { asReverted, findUnseenReverts, type UnseenReverts } from './unseen-reverts.js';

/** `mark` changes whenever an operator of this owner, under this name or a later one, renews its lease. One region is enough. */
export async function readTrail(cluster: Cluster, owner: Owner): Promise<{ trail: Trail; mark: string }> {
  const tries = (await cluster.regions()).map(async (region) => {
    const ledger = cluster.ledger(region);
    await ledger.refresh(owner);
    await ledger.readHeadsBeside(owner);
    const marks = [owner, ...laterNames([ledger], owner)].map(async (one) => {
      const place = { region, namespace: cluster.settings.ledgerNamespace, path: leasePrefix(one.name) };
      const [{ stubs }] = await Promise.all([
        listVariables(cluster.nomad, place),
        new CommitStore(ledger, one).catchUp(),
      ]);
      return stubs.map(({ ModifyIndex }) => ModifyIndex).join();
    });
    return { ledger, mark: (await Promise.all(marks)).join() };
  });
  const settled = await Promise.allSettled(tries);
  const found = settled.flatMap((one) => (one.status === 'fulfilled' ? one.value : []));
  if (found.length === 0) await Promise.all(tries);
  const ledgers = found.map(({ ledger }) => ledger);
  const { present, formerResults } = followNames(ledgers, owner);
  const trail = await trailIn(cluster, { ledgers, owner: present, formerResults }, () => true);
  return { trail, mark: found.map(({ mark }) => mark).join('') };
}

interface Stores {
  readonly ledgers: readonly Ledger[];
  readonly owner: Owner;
  readonly formerResults: readonly CommitResults[];
}

/**
 * From the ledgers as they were last read. What someone has just resumed, promoted or aborted has no verdict, and what
 * someone has reverted in a region that `answers` has failed.
 */
export async function trailIn(cluster: Cluster, stores: Stores, answers: (region: string) => boolean): Promise<Trail> {
  const [{ nomad }, { ledgers, owner }] = [cluster, stores];
  const jobs = ledgers.filter(({ store }) => answers(store.region)).flatMap((ledger) => ledger.records());
  const unseen = await findUnseenReverts(
    cluster,
    jobs.filter((record) => isWrittenBy(record, owner)),
  );
  const trail = storedTrail(stores, unseen);
  const read = new Map<string, Promise<Deployment[]>>();
  const resumed = new Set(ledgers.flatMap((ledger) => resumedIn(ledger, owner)));
  const present = async <Job extends CommitJob>(job: Job): Promise<Job> => {
    const open = { ...job, outcome: null, summary: 'it has no verdict yet' };
    if (job.outcome === 'waiting' && resumed.has(`${entryLabel(job)} ${job.summary}`)) return open;
    const key = job.outcome === 'awaiting-promotion' && keyOfEntry(job);
    if (!key) return job;
    const deployments = read.get(keyText(key)) ?? readDeployments(nomad, key).catch(noneIfForbidden);
    read.set(keyText(key), deployments);
    const [newest] = (await deployments).toSorted((a, b) => b.CreateIndex - a.CreateIndex);
    const isDecided = newest?.JobVersion === job.version && (!awaitsPromotion(newest) || newest.Status === 'failed');
    return isDecided ? open : job;
  };
  const commits = trail.commits.map(async (one) => ({ ...one, jobs: await Promise.all(one.jobs.map(present)) }));
  const [results, troubles] = await Promise.all([Promise.all(commits), Promise.all(trail.troubles.map(present))]);
  return { ...trail, commits: results, troubles };
}

function resumedIn(ledger: Ledger, owner: Owner): string[] {
  return (readable(ledger.head(owner))?.standing.results ?? [])
    .filter((result) => isResumed(result, owner.name, ledger.control(), ledger.store.now()))
    .map((result) => `${entryLabel(result)} ${result.summary}`);
}

/** A token that may read only the ledger has to go by that. */
function noneIfForbidden(error: unknown): [] {
  if (isNomadError(error, 'forbidden')) return [];
  throw error;
}

/** Where the last pass has said why a retry cannot start, that says more than its record does. A retry waits for no heal. */
function isUnhindered(heads: readonly Head[]): (record: AnyRecord) => boolean {
  const hindered = heads
    .flatMap(({ standing }) => standing.results)
    .filter(
      ({ outcome, blockedBy }) => ['waiting', 'skipped', 'invalid'].includes(outcome) && !blockedBy?.startsWith('heal'),
    )
    .map(entryLabel);
  return ({ key, retry }) => !retry || !hindered.includes(keyText(key));
}

/** What came from uncommitted files is no commit's to answer for. */
function undoTroubles(record: JobRecord, { reverted, hidden }: UnseenReverts, head?: SyncedCommit): Trail['troubles'] {
  const now = reverted.get(keyText(record.key)) ?? hidden.get(keyText(record.key));
  const trouble = now ? recordedJob(now) : undoTrouble(record, head?.seenAt);
  if (!trouble || record.commit === null) return [];
  return [record.commit, head?.sha ?? null].map((commit) => ({ ...trouble, commit }));
}

function storedTrail({ ledgers, owner, formerResults }: Stores, unseen: UnseenReverts): Trail {
  const [head] = ledgers.flatMap((ledger) => syncedCommit(ledger, owner) ?? []).sort((a, b) => b.seenAt - a.seenAt);
  const all = ledgers.flatMap((ledger) => asReverted(ledger.allRecords(), unseen));
  const records = all.filter((record) => isWrittenBy(record, owner));
  const heads = ledgers.flatMap((ledger) => readable(ledger.head(owner)) ?? []).filter(isStandingCurrent);
  const commits = mostDecided(ledgers.map((ledger) => new CommitStore(ledger, owner)));
  for (const one of formerResults) commits.set(one.commit.sha, one);
  // A record is written before the results that follow from it.
  for (const one of [...undoneIn({ ledgers, owner }), ...[...unseen.reverted.values()].flatMap(undoneOf)]) {
    const stored = one.name === owner.name ? commits.get(one.commit) : undefined;
    if (stored) commits.set(one.commit, withUndone(stored, partOfUndone(one.record, one)) ?? stored);
  }
  const newest = head && commits.get(head.sha);
  if (newest) commits.set(head.sha, withRetries(newest, records.filter(isUnhindered(heads)), head.seenAt));
  const heals = records.flatMap((record) => {
    const trouble = healTrouble(record, newest?.healing);
    return trouble ? { ...trouble, commit: head?.sha ?? null } : [];
  });
  const unconfirmed = ledgers.flatMap((ledger) =>
    ledger.records().flatMap((record) => {
      const isInDoubt =
        head && isWrittenBy(record, owner) && head.seenAt < (unconfirmedSince(ledger.control(), record) ?? 0);
      return isInDoubt && record.rollout.verdict?.outcome === 'deployed'
        ? { ...restoreTrouble(record), commit: head.sha }
        : [];
    }),
  );
  const undoing = records.flatMap((record) => (isResourceRecord(record) ? [] : undoTroubles(record, unseen, head)));
  return {
    line: head ? [head.sha, ...(head.ancestors ?? [])] : [],
    branch: head?.branch ?? null,
    isEdited: ledgers.some((ledger) => readable(ledger.head(owner))?.results?.digest === editedDigest(head?.sha)),
    commits: [...commits.values()],
    managed: records.map((record) => ({
      ...record.key,
      file: record.file,
      reads: isResourceRecord(record) ? [] : record.inputs.reads,
    })),
    troubles: [
      ...unconfirmed,
      ...heals,
      ...undoing,
      ...heads.flatMap(({ commit, standing }) =>
        standing.results
          .filter(({ outcome, since }) => !isGood(outcome) && since?.commit !== null)
          .map((result) => {
            const { outcome, summary, version, reasons } = result;
            return { ...locate(result), outcome, summary, version, reasons, open: false, commit: commit?.sha ?? null };
          }),
      ),
    ],
  };
}
