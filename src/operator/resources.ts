/** Completes a pass's resources with those that only the ledger has, and with what has happened since they were read. */
import type { Cluster } from '../cluster/cluster.js';
import { ownersFor } from '../cluster/lookup.js';
import { blindSpots, driftOfRevived, orphanDrifts } from '../decide/drift.js';
import { asOutOfSight, type Freshness } from '../decide/freshness.js';
import { describeSuspension } from '../decide/gate.js';
import { statusEntries } from '../decide/ledger-status.js';
import { isWrittenBy, type Owner } from '../decide/ownership.js';
import { statusOfBlindSpot, statusOfRecord } from '../decide/status.js';
import type { Survey } from '../decide/survey.js';
import { readable } from '../ledger/ledger.js';
import { scopeName, type Suspension, suspensionOf } from '../model/control.js';
import { keyText } from '../model/identity.js';
import { isUnreadable } from '../model/record.js';
import { type DriftEntry, entryLabel, keyOfEntry } from '../model/report.js';
import type { ResourceStatus } from '../model/status.js';

/**
 * What the ledger has of an owner's jobs beyond those that are `covered`: pruned ones, and those that Git no longer has.
 * With none covered, it is every job, and the head records give the results that no record holds.
 */
export function recordedResources(
  cluster: Cluster,
  owner: Owner,
  {
    covered,
    survey,
    drifts = [],
  }: { covered: readonly ResourceStatus[]; survey?: Survey; drifts?: readonly DriftEntry[] },
): ResourceStatus[] {
  const ledgers = cluster.knownLedgers();
  const labels = new Set(covered.map(entryLabel));
  const records = ledgers
    .flatMap((ledger) => ledger.allRecords())
    .filter((one) => !labels.has(keyText(one.key)) && isWrittenBy(one, owner));
  const heads = covered.length > 0 ? [] : ledgers.flatMap((ledger) => readable(ledger.head(owner)) ?? []);
  const recordOf = new Map(records.map((record) => [keyText(record.key), record]));
  const orphaned = survey ? [...orphanDrifts(survey), ...survey.pruned.flatMap(driftOfRevived)] : [];
  const driftOf = new Map([...drifts, ...orphaned].map((drift) => [entryLabel(drift), drift]));
  const entries = statusEntries(
    [{ region: '', records, heads, control: { unreadable: '' } }],
    () => true,
    cluster.nomad.now(),
  );
  return [
    ...entries.map((entry) => statusOfRecord(entry, recordOf.get(entryLabel(entry)), driftOf.get(entryLabel(entry)))),
    ...(survey ? blindSpots(survey) : []).map(statusOfBlindSpot),
  ];
}

/** A job that is live shows that its namespace exists. */
export function followNamespaces({ streams }: Cluster, resources: readonly ResourceStatus[]): void {
  for (const { kind, region, namespace, liveVersion } of resources) {
    if (!kind && region && namespace && liveVersion !== null) streams.cover(region, namespace);
  }
}

/** `status` with any suspension, and with nothing taken for known in a region that is out of sight. */
export function asOfNow(
  status: ResourceStatus,
  cluster: Cluster,
  freshness: Freshness,
  owner: Owner | undefined,
): ResourceStatus {
  const { region } = status;
  const [suspension, lastSeen] = [suspensionOver(status, cluster, owner), freshness.lostSince(region)];
  const seen = lastSeen === null ? status : asOutOfSight(status, lastSeen);
  if (region === null || !suspension) return seen;
  return { ...seen, suspension: { text: describeSuspension(suspension, { region }), of: scopeName(suspension) } };
}

function suspensionOver(status: ResourceStatus, cluster: Cluster, owner: Owner | undefined): Suspension | undefined {
  if (status.region === null || !cluster.knows(status.region)) return undefined;
  const control = cluster.ledger(status.region).control();
  const key = isUnreadable(control) || control.suspensions.length === 0 ? null : keyOfEntry(status);
  const owners = ownersFor(cluster, owner?.name ?? null);
  return key && !isUnreadable(control) ? suspensionOf(control, key, cluster.nomad.now(), owners) : undefined;
}
