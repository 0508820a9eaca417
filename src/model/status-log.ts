/** The commit statuses that were posted or are still owed. The ledger stores them: add fields, never change one. */
import type { CommitStatus } from './report.js';
import { compareText } from './text.js';

export interface LoggedStatus extends CommitStatus {
  /** Orders the statuses of one commit and context. Epoch milliseconds, raised where needed to follow the last. */
  readonly at: number;
  readonly delivered: boolean;
  /** The forge would not take it, and it is no longer owed. */
  readonly refused?: true;
  /** It is no verdict: a newer commit closed a pending status. */
  readonly closed?: true;
}

export const STATUS_LOG_BYTES = 30 * 1024;

const STATES: readonly unknown[] = ['success', 'pending', 'failure', 'error', 'cancelled'];

export function statusKey({ sha, context }: Pick<CommitStatus, 'sha' | 'context'>): string {
  return `${sha} ${context}`;
}

export function isOwed(status: LoggedStatus): boolean {
  return !status.delivered && !status.refused;
}

/** A delivered pending status is unfinished business too: forgetting it would leave it pending for ever. */
export function isUnfinished(status: LoggedStatus): boolean {
  return isOwed(status) || (status.state === 'pending' && !status.refused);
}

/**
 * The newest status of each commit and context, oldest first, whatever the order of the logs. Damaged entries are left
 * out. Past `STATUS_LOG_BYTES` of JSON it forgets finished statuses first, and never those of the latest commit.
 */
export function mergeStatusLogs(...logs: readonly (readonly LoggedStatus[])[]): LoggedStatus[] {
  const newest = new Map<string, LoggedStatus>();
  for (const status of logs.flat().filter(isSound)) {
    const rival = newest.get(statusKey(status));
    if (!rival || compareVersions(status, rival) > 0) newest.set(statusKey(status), status);
  }
  return bounded([...newest.values()].sort((a, b) => a.at - b.at || compareText(statusKey(a), statusKey(b))));
}

function isSound(status: Partial<LoggedStatus> | null): boolean {
  if (typeof status !== 'object' || status === null) return false;
  const { sha, context, description, targetUrl, branch, state, at } = status;
  const texts = [sha, context, description, targetUrl === null ? '' : targetUrl, branch === null ? '' : branch];
  return texts.every((text) => typeof text === 'string') && STATES.includes(state) && Number.isFinite(at);
}

function compareVersions(a: LoggedStatus, b: LoggedStatus): number {
  const progress = (status: LoggedStatus): number => (status.delivered ? 2 : status.refused ? 1 : 0);
  return a.at - b.at || progress(a) - progress(b) || compareText(JSON.stringify(a), JSON.stringify(b));
}

function bounded(log: LoggedStatus[]): LoggedStatus[] {
  const encoder = new TextEncoder();
  const bytes = (value: unknown): number => encoder.encode(JSON.stringify(value)).length;
  let excess = bytes(log) - STATUS_LOG_BYTES;
  if (excess <= 0) return log;

  const lastChange = new Map(log.map(({ sha, at }) => [sha, at]));
  const age = (a: LoggedStatus, b: LoggedStatus): number => (lastChange.get(a.sha) ?? 0) - (lastChange.get(b.sha) ?? 0);
  const worth = (status: LoggedStatus): number => Number(isUnfinished(status));
  const latest = log.at(-1)?.sha;
  const forgotten = new Set<LoggedStatus>();
  for (const status of log.filter(({ sha }) => sha !== latest).sort((a, b) => worth(a) - worth(b) || age(a, b))) {
    if (excess <= 0) break;
    forgotten.add(status);
    excess -= bytes(status) + 1;
  }
  return log.filter((status) => !forgotten.has(status));
}
