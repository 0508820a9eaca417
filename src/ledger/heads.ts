/** A source's head records: its newest commit, the log of commit statuses, and outcomes that no job's record holds. */
import { isDeepStrictEqual } from 'node:util';
import { type Holder, type Ledger, readable } from './ledger.js';
import type { Head, Question, SyncedCommit, UnrecordedResult } from '../model/head.js';
import { severityRank } from '../model/outcome.js';
import type { JobRecord } from '../model/record.js';
import { entryLabel, keyOfEntry, type Located } from '../model/report.js';
import type { AnyRecord } from '../model/resource.js';
import type { Snapshot } from '../model/snapshot.js';
import { type LoggedStatus, mergeStatusLogs } from '../model/status-log.js';
import type { PassStatus } from '../model/status.js';
import { compareText, truncate } from '../model/text.js';

/** A variable holds 64 KiB, and the status log takes up to 30. */
const STANDING_BYTES = 22 * 1024;
const ORPHANED_BYTES = 2 * 1024;

/** Where one source's own documents are. */
export interface Home {
  readonly owner: Holder;
  /** The ledgers of the regions that answered. */
  readonly ledgers: readonly Ledger[];
  /** Those that this process may write to. */
  readonly claimed: readonly Ledger[];
}

export function syncedCommit(ledger: Ledger, holder: Holder): SyncedCommit | undefined {
  return readable(ledger.head(holder))?.commit ?? undefined;
}

/** Undefined if the entry's region is not among `ledgers`. */
export function recordOfEntry(entry: Located, ledgers: readonly Ledger[]): AnyRecord | null | undefined {
  const key = keyOfEntry(entry);
  if (!key) return null;
  const ledger = ledgers.find(({ store }) => store.region === key.region);
  return ledger && readable(ledger.anyRecord(key));
}

export function loggedStatuses(ledgers: readonly Ledger[], holder: Holder): LoggedStatus[] {
  return mergeStatusLogs(...ledgers.map((ledger) => readable(ledger.head(holder))?.statuses ?? []));
}

/** The commit that every head record names as the newest, if they agree. */
export function agreedCommit(ledgers: readonly Ledger[], holder: Holder): string | undefined {
  const named = new Set(ledgers.flatMap((ledger) => readable(ledger.head(holder))?.commit?.sha ?? []));
  return named.size === 1 ? [...named][0] : undefined;
}

/** Every region keeps the whole log, so that any one of them is enough. Written or not, each is then freshly read. */
export async function saveStatuses(
  ledgers: readonly Ledger[],
  holder: Holder,
  log: readonly LoggedStatus[],
): Promise<void> {
  const saves = await Promise.allSettled(
    ledgers.map(async (ledger) => {
      const { index } = ledger.head(holder);
      await ledger.updateHead(holder, (head) => ({ ...head, statuses: mergeStatusLogs(head.statuses, log) }));
      if (ledger.head(holder).index === index) await ledger.readHead(holder);
    }),
  );
  const [first] = saves;
  if (first?.status === 'rejected' && saves.every(({ status }) => status === 'rejected')) throw first.reason;
}

/** For statuses that another head's log has taken over. */
export async function forgetStatuses(
  ledgers: readonly Ledger[],
  holder: Holder,
  taken: readonly LoggedStatus[],
): Promise<void> {
  const isTaken = (one: LoggedStatus): boolean => taken.some((other) => isDeepStrictEqual(one, other));
  for (const ledger of ledgers.filter((one) => one.head(holder).index > 0))
    await ledger.updateHead(holder, (head) => ({ ...head, statuses: head.statuses.filter((one) => !isTaken(one)) }));
}

/** `head` with the worst of `all`, as many as fit. It is the same object if nothing would change. */
export function withStanding(head: Head, all: readonly UnrecordedResult[], now: number): Head {
  let room = STANDING_BYTES;
  const results = all
    .map((result) => ({ ...result, summary: truncate(result.summary, 400), reasons: result.reasons.slice(0, 3) }))
    .sort((a, b) => severityRank(a.outcome) - severityRank(b.outcome) || compareText(entryLabel(a), entryLabel(b)))
    .filter((result) => (room -= Buffer.byteLength(JSON.stringify(result))) > 0);
  const stands = (results.length === 0 || isStandingCurrent(head)) && isDeepStrictEqual(head.standing.results, results);
  return stands ? head : { ...head, standing: { at: now, results } };
}

/** As many as fit. It is the same object if nothing would change. */
export function withOrphaned(head: Head, all: readonly string[]): Head {
  let room = ORPHANED_BYTES;
  const orphaned = all.toSorted().filter((label) => (room -= Buffer.byteLength(JSON.stringify(label))) > 0);
  return isDeepStrictEqual(head.orphaned ?? [], orphaned) ? head : { ...head, orphaned };
}

export function withRenderCost(head: Head, status: Pick<PassStatus, 'renderCost'> | undefined): Head {
  if (!status) return head;
  const { size, mayBeMore } = status.renderCost;
  const before = head.renderCost ?? 0;
  return size === before || (size < before && mayBeMore) ? head : { ...head, renderCost: size };
}

/** Whether the head's results are about the commit that it names. */
export function isStandingCurrent({ standing, commit }: Head): boolean {
  return standing.at >= (commit?.seenAt ?? 0);
}

/** Those of `records` whose name was last synced from the snapshot's own branch, at an earlier commit. No pass is theirs now. */
export async function ofFormerNames(
  records: readonly JobRecord[],
  ledgerOf: (region: string) => Ledger,
  { branch, history }: Snapshot,
): Promise<JobRecord[]> {
  const holderOf = ({ key, owner }: JobRecord): string => `${key.region} ${owner}`;
  const former = new Set<string>();
  for (const [holder, { key, owner: name, source }] of new Map(records.map((one) => [holderOf(one), one]))) {
    const synced = readable(await ledgerOf(key.region).readHead({ name, source }))?.commit;
    const isOfBranch = synced && (synced.branch ?? null) === branch;
    if (isOfBranch && (await history?.compareWith(synced.sha)) === 'newer') former.add(holder);
  }
  return records.filter((one) => former.has(holderOf(one)));
}

export function openQuestion(ledger: Ledger, holder: Holder): Question | undefined {
  return readable(ledger.head(holder))?.question;
}

/** It wakes the operator, which may have jobs that wait for this. */
export async function dropQuestion(ledger: Ledger, holder: Holder): Promise<void> {
  await ledger.updateHead(holder, ({ question: _, ...head }) => head);
  await ledger.poke();
}
