/** How each job stands, going by the ledger alone. */
import type { CommitResults } from '../model/commit-results.js';
import { type Control, isInForce, scopeText, suspensionOf } from '../model/control.js';
import { formatTime, isoTime } from '../model/duration.js';
import { isOfLaterName } from './ownership.js';
import type { Head } from '../model/head.js';
import { keyText, type SourceId } from '../model/identity.js';
import { isGood } from '../model/outcome.js';
import { isUnreadable, type JobRecord, type Unreadable } from '../model/record.js';
import { entryLabel, type JobResult, keyOfEntry } from '../model/report.js';
import { type AnyRecord, isResourceRecord } from '../model/resource.js';
import { storedResult } from './commit-results.js';
import { describeSuspension } from './gate.js';
import { resourceResult } from './resources/status.js';
import { UNCONFIRMED, unconfirmedSince } from './restores.js';
import { inReportOrder, plainResult, recordedResult } from './results.js';

const WHO_RECORDS = 'a running operator or the next sync records its verdict';

export interface RegionState {
  readonly region: string;
  readonly records: readonly AnyRecord[];
  readonly heads: readonly Head[];
  readonly control: Control | Unreadable;
  /** The results of each head's commit, while some are open. */
  readonly underWay?: readonly { readonly head: Head; readonly results: CommitResults }[];
}

export interface StatusEntry extends JobResult {
  readonly owner: string | null;
  /** The commit that the outcome is about. */
  readonly commit: string | null;
  /** ISO 8601. */
  readonly updatedAt: string | null;
  /** Who suspended it, why, and until when; null if it is not suspended. */
  readonly suspended: string | null;
}

function resultOfJob(record: JobRecord, control: Control | Unreadable | undefined): JobResult {
  if (record.rollout.verdict?.outcome === 'deployed' && unconfirmedSince(control, record) !== null)
    return plainResult(record, 'unknown', UNCONFIRMED);

  const { pin, clock, undo, verification } = record.rollout;
  const soak = clock.healthyAt === null ? 'is rolling out' : `has been soaking since ${formatTime(clock.healthyAt)}`;
  const doubtful = [...(verification?.queries ?? []), ...(verification?.smokes ?? [])].find(
    ({ note }) => note !== null,
  );
  const verified = `is being verified${doubtful ? ` (check "${doubtful.name}": ${doubtful.note})` : ''}`;
  const phase = undo ? 'is being rolled back' : verification?.window ? verified : soak;
  const open = `${pin ? `v${pin.version} ${phase}` : 'it is being registered'}; ${WHO_RECORDS}`;
  return recordedResult(record) ?? { ...plainResult(record, 'waiting', open), version: pin?.version ?? null };
}

function entryOf(record: AnyRecord, control: Control | Unreadable | undefined): Omit<StatusEntry, 'suspended'> {
  const result = isResourceRecord(record)
    ? (resourceResult(record) ?? plainResult(record, 'waiting', `a change to it is under way; ${WHO_RECORDS}`))
    : resultOfJob(record, control);
  const summary = `${record.retry === 'restart' ? 'a restart was asked for, and may have stopped it' : 'a retry was asked for'}; ${WHO_RECORDS}`;
  const asked =
    record.retry &&
    (isGood(result.outcome)
      ? plainResult(record, 'waiting', summary)
      : { ...result, summary: `${result.summary}; ${summary}` });
  return Object.assign({}, asked || result, {
    owner: record.owner,
    commit: record.commit,
    updatedAt: isoTime(record.history.at(-1)?.at),
  });
}

/** Without those of a name that a later commit has taken from the folder, since no pass will ever correct them. */
export function presentHeads(regions: readonly RegionState[]): Head[] {
  const heads = regions.flatMap((region) => region.heads);
  return heads.filter((head) => !heads.some((other) => isOfLaterName(other, head)));
}

export function statusEntries(
  regions: readonly RegionState[],
  isWanted: (source: SourceId) => boolean,
  now: number,
): StatusEntry[] {
  const records = new Map(
    regions
      .flatMap((region) => region.records)
      .filter(({ source }) => isWanted(source))
      .map((one) => [keyText(one.key), one]),
  );
  const controls = new Map(regions.map(({ region, control }) => [region, control]));
  const entries = new Map([...records].map(([name, one]) => [name, entryOf(one, controls.get(one.key.region))]));
  const heads = presentHeads(regions).filter(({ source }) => isWanted(source));
  for (const { owner, commit, standing } of heads.sort((a, b) => a.standing.at - b.standing.at)) {
    for (const { since, ...result } of standing.results) {
      const record = records.get(entryLabel(result));
      // A pass with --only has dealt with the job since.
      if (record && (isResourceRecord(record) ? record.rollout : record.rollout.clock).startedAt > standing.at)
        continue;
      // Another owner's claim on the job does not replace how its own rollout went.
      const name = record && record.owner !== owner ? `${entryLabel(result)} ${owner}` : entryLabel(result);
      entries.set(name, {
        ...result,
        owner,
        commit: since?.commit ?? commit?.sha ?? null,
        updatedAt: isoTime(record?.history.at(-1)?.at ?? standing.at),
      });
    }
  }
  for (const { head, results } of regions.flatMap(({ underWay = [] }) => underWay)) {
    for (const job of heads.includes(head) ? results.jobs.filter(({ outcome }) => outcome === null) : []) {
      const [record, commit] = [records.get(entryLabel(job)), results.commit.sha];
      // The record hears of a change or a prune only when its turn comes.
      if (record && (record.owner !== head.owner || record.commit === commit || !record.rollout.verdict)) continue;
      const updatedAt = isoTime(record?.history.at(-1)?.at);
      const queued = { ...storedResult(job), outcome: 'waiting', summary: 'queued' } as const;
      entries.set(entryLabel(job), { ...queued, owner: head.owner, commit, updatedAt });
    }
  }
  return inReportOrder([...entries.values()]).map((entry) => withSuspension(entry, controls, now));
}

/** Suspensions change between passes, so what the last pass said of one gives way to how it stands now. */
function withSuspension(
  entry: Omit<StatusEntry, 'suspended'>,
  controls: ReadonlyMap<string, Control | Unreadable>,
  now: number,
): StatusEntry {
  const key = keyOfEntry(entry);
  const control = controls.get(entry.region ?? '');
  if (!key || !control || isUnreadable(control)) return { ...entry, suspended: null };
  const suspension = suspensionOf(control, key, now, () => [entry.owner]);
  const suspended = suspension ? describeSuspension(suspension, key) : null;
  if (entry.blockedBy !== 'suspension') return { ...entry, suspended };
  const summary = isResumed(entry, entry.owner, control, now)
    ? 'no longer suspended; it goes with the next pass'
    : suspended;
  return { ...entry, suspended, summary: summary ?? entry.summary };
}

/** Whether the last pass left it waiting for a suspension that is over. */
export function isResumed(
  result: JobResult,
  owner: string | null,
  control: Control | Unreadable | undefined,
  now: number,
): boolean {
  const key = result.blockedBy === 'suspension' && keyOfEntry(result);
  if (!key || !control || isUnreadable(control)) return false;
  // A Variable also waits while a job that reads it is suspended.
  if (key.kind === 'variable') return !control.suspensions.some((one) => isInForce(one, now));
  return !suspensionOf(control, key, now, () => [owner]);
}

/** A line for each suspension in force, be it of a job that has never been deployed. */
export function suspensionLines(regions: readonly RegionState[], now: number): string[] {
  return regions.flatMap(({ region, control }) =>
    (isUnreadable(control) ? [] : control.suspensions)
      .filter((one) => isInForce(one, now))
      .map((one) => `${scopeText(one, region)}: ${describeSuspension(one, { region })}`),
  );
}
