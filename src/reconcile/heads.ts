/** A source's head records: the older-commit guard, the log of commit statuses, and outcomes that no job's record holds. */
import { isDeepStrictEqual } from 'node:util';
import { type Holder, type Ledger, readable } from '../ledger/ledger.js';
import type { Head } from '../model/head.js';
import { severityRank } from '../model/outcome.js';
import { entryLabel, type JobResult } from '../model/report.js';
import type { Snapshot } from '../model/snapshot.js';
import { type LoggedStatus, mergeStatusLogs } from '../model/status-log.js';
import { compareText, truncate } from '../model/text.js';

/** A variable holds 64 KiB, and the status log takes up to 30. */
const STANDING_BYTES = 24 * 1024;

type Seen = NonNullable<Head['commit']>;

/** The newer commit that some region has already seen, if there is one. */
export async function overtakenBy(
  ledgers: readonly Ledger[],
  holder: Holder,
  snapshot: Snapshot,
  fetchedAt = Infinity,
): Promise<string | null> {
  const seen = ledgers.flatMap((ledger) => readable(ledger.head(holder))?.commit ?? []);
  for (const other of new Map(seen.map((commit) => [commit.sha, commit])).values()) {
    if (snapshot.isTip && other.seenAt < fetchedAt) continue;
    if (await isOlder(snapshot, other)) return other.sha;
  }
  return null;
}

async function isOlder(snapshot: Snapshot, other: Seen): Promise<boolean> {
  const { commit, source } = snapshot;
  if (commit === null || commit.sha === other.sha) return false;
  const ancestry = await snapshot.compareWith(other.sha);
  if (ancestry === 'older' || ancestry === 'newer') return ancestry === 'older';
  // A full clone has all its ancestors, so a commit that it lacks, from the same second, is not the older of the two.
  return commit.time < other.time || (commit.time === other.time && ancestry === 'unknown' && source.root !== null);
}

/**
 * Makes the snapshot's commit the newest in one region. Returns false if another pass has moved the head since it was
 * read, in which case the guard must be asked again.
 */
export async function moveHead(
  ledger: Ledger,
  holder: Holder,
  { commit, source }: Snapshot,
  regions: readonly string[],
  partial: boolean,
): Promise<boolean> {
  const before = readable(ledger.head(holder))?.commit?.sha;
  let moved = true;
  await ledger.updateHead(holder, (head) => {
    moved = [undefined, before, commit?.sha].includes(head.commit?.sha);
    if (!moved) return head;
    const same = commit === null || head.commit?.sha === commit.sha;
    return {
      ...head,
      source: { ...source, root: source.root ?? head.source.root, origin: source.origin ?? head.source.origin },
      commit: same ? head.commit : { sha: commit.sha, time: commit.time, seenAt: Date.now() },
      regions: partial ? [...new Set([...head.regions, ...regions])].sort() : regions,
    };
  });
  return moved;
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

/** Keeps the worst of `results`, as many as fit, unless the head has moved on from `commit`. */
export function saveStanding(
  ledger: Ledger,
  holder: Holder,
  commit: string | undefined,
  all: readonly JobResult[],
): Promise<void> {
  let room = STANDING_BYTES;
  const results = all
    .map((result) => ({ ...result, summary: truncate(result.summary, 400), reasons: result.reasons.slice(0, 3) }))
    .sort((a, b) => severityRank(a.outcome) - severityRank(b.outcome) || compareText(entryLabel(a), entryLabel(b)))
    .filter((result) => (room -= Buffer.byteLength(JSON.stringify(result))) > 0);
  return ledger.updateHead(holder, (head) => {
    const current = results.length === 0 || head.standing.at >= (head.commit?.seenAt ?? 0);
    const stands =
      (current && isDeepStrictEqual(head.standing.results, results)) ||
      (commit !== undefined && head.commit?.sha !== commit);
    return stands ? head : { ...head, standing: { at: Date.now(), results } };
  });
}
