/** A source's head records: the older-commit guard, the log of commit statuses, and outcomes that no job's record holds. */
import { isDeepStrictEqual } from 'node:util';
import { precedenceByAncestry, precedenceByBranches } from '../decide/precedence.js';
import type { Place } from '../decide/survey.js';
import { type Holder, type Ledger, readable } from '../ledger/ledger.js';
import type { SyncedCommit } from '../model/head.js';
import { severityRank } from '../model/outcome.js';
import { entryLabel, type JobResult } from '../model/report.js';
import type { Snapshot } from '../model/snapshot.js';
import { type LoggedStatus, mergeStatusLogs } from '../model/status-log.js';
import { compareText, truncate } from '../model/text.js';

/** A variable holds 64 KiB, and the status log takes up to 30. */
const STANDING_BYTES = 24 * 1024;

/** Enough of an id to be unique among one repository's commits. */
const ANCESTOR_LENGTH = 16;
const MOST_ANCESTORS = 100;

export function syncedCommit(ledger: Ledger, holder: Holder): SyncedCommit | undefined {
  return readable(ledger.head(holder))?.commit ?? undefined;
}

/** How the snapshot's commit stands to those that the head records name. With `force`, it is ahead of any. */
export async function placeOf(
  ledgers: readonly Ledger[],
  holder: Holder,
  snapshot: Snapshot,
  { force }: { force: boolean },
): Promise<Place> {
  const synced = ledgers.map((ledger) => [ledger.store.region, syncedCommit(ledger, holder)] as const);
  const heads = new Map(synced.map(([region, commit]) => [region, commit?.sha]));
  let place: Place = { precedence: 'ahead', other: null, heads };
  for (const commit of new Map(synced.flatMap(([, one]) => (one && !force ? [[one.sha, one]] : []))).values()) {
    const found = await placeAgainst(snapshot, commit);
    if (found.precedence !== 'ahead') place = { ...found, heads };
    if (overtakerOf(place) !== null) break;
  }
  return place;
}

/** The commit that keeps a pass from writing anything, if there is one. */
export function overtakerOf({ precedence, other }: Place): string | null {
  return precedence === 'older' || precedence === 'aside' ? other : null;
}

async function placeAgainst(snapshot: Snapshot, synced: SyncedCommit): Promise<Omit<Place, 'heads'>> {
  const { history, branch, isTip: followed } = snapshot;
  if (!history) return { precedence: 'ahead', other: null };
  const isAncestor = synced.ancestors?.includes(history.sha.slice(0, ANCESTOR_LENGTH));
  const candidate = {
    ancestry: isAncestor ? 'older' : await history.compareWith(synced.sha),
    branch,
    followed,
  } as const;
  const precedence =
    precedenceByAncestry(candidate) ?? precedenceByBranches(candidate, synced, await history.branches());
  if (precedence !== 'ahead') return { precedence, other: synced.sha };
  if (synced.rival === undefined) return { precedence, other: null };
  // The synced commit may itself have been older than the one that it replaced.
  const behind = await placeAgainst(snapshot, { ...synced, sha: synced.rival, rival: undefined, ancestors: undefined });
  return behind.precedence === 'ahead' || synced.sha !== history.sha ? behind : { ...behind, precedence: 'unproved' };
}

export interface HeadMove {
  readonly snapshot: Snapshot;
  readonly place: Place;
  /** Where the commit's jobs go. A partial pass adds them to those that the head has. */
  readonly regions: readonly string[];
  readonly partial: boolean;
}

/**
 * Makes the snapshot's commit the newest in one region, and gives the regions that the head named before. Gives null if
 * another pass has moved the head since `place` was worked out.
 */
export async function moveHead(ledger: Ledger, holder: Holder, move: HeadMove): Promise<readonly string[] | null> {
  const { snapshot, place, regions, partial } = move;
  const { commit, source, branch, history } = snapshot;
  const compared = place.heads.get(ledger.store.region);
  const own = commit && commit.sha !== compared ? ((await history?.ancestors()) ?? []) : [];
  const follows = compared !== undefined && own.includes(compared);
  let before: readonly string[] | null = null;
  await ledger.updateHead(holder, (head) => {
    before = [undefined, compared, commit?.sha].includes(head.commit?.sha) || commit === null ? head.regions : null;
    if (before === null) return head;
    const inherited = follows ? (head.commit?.ancestors ?? []) : [];
    const ancestors = [...new Set([...own.map((sha) => sha.slice(0, ANCESTOR_LENGTH)), ...inherited])];
    const next = commit && {
      ...{ sha: commit.sha, time: commit.time, seenAt: ledger.store.now(), ...(branch !== null && { branch }) },
      ancestors: ancestors.slice(0, MOST_ANCESTORS),
    };
    const kept = next && next.sha !== head.commit?.sha ? next : head.commit;
    return {
      ...head,
      source: { ...source, root: source.root ?? head.source.root, origin: source.origin ?? head.source.origin },
      commit: kept && commit ? withRival(kept, place) : kept,
      regions: partial ? [...new Set([...head.regions, ...regions])].sort() : regions,
    };
  });
  return before;
}

function withRival({ rival, ...commit }: SyncedCommit, { precedence, other }: Place): SyncedCommit {
  return precedence === 'unproved' && other !== null ? { ...commit, rival: other } : commit;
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
    return stands ? head : { ...head, standing: { at: ledger.store.now(), results } };
  });
}
