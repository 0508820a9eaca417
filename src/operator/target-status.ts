/** How one target stands, as `target.status()` gives it. */
import { resolve } from 'node:path';
import type { SourceSettings } from '../config/settings-operator.js';
import type { Owner } from '../decide/ownership.js';
import { isoTime } from '../model/duration.js';
import { shortSha } from '../model/identity.js';
import type { Commit } from '../model/snapshot.js';
import type { PassStatus, ResourceStatus } from '../model/status.js';
import { parseRemote } from '../source/remote.js';
import type { Fetcher } from './fetcher.js';
import type { Leadership } from './leadership.js';

export interface TargetStatus {
  readonly source: SourceStatus;
  /** Undefined before the first fetch. */
  readonly owner: Owner | undefined;
  /** Those that the source is confined to. */
  readonly namespaces: readonly string[] | undefined;
  /** It is the same array until something may have changed. */
  readonly resources: readonly ResourceStatus[];
  /** The latest pass, or the lease, failed for want of Nomad. */
  readonly isCutOff: boolean;
  readonly inFlight: number;
  readonly queued: number;
  readonly undeliveredNotifications: number;
  /** When each region was last read, in epoch milliseconds. */
  readonly lastSeen: ReadonlyMap<string, number>;
}

/** This is public JSON. Times are ISO 8601, and null until it has first happened. */
export interface SourceStatus {
  /** As in `[[sources]]`; `default` where there is only the one of the command line. */
  readonly name: string;
  /** One of the `[clusters]`. It is left out for that of the settings' top level. */
  readonly cluster?: string;
  /** `name` in drover.toml. */
  readonly owner: string | null;
  /** The repository's URL without credentials, or the folder. */
  readonly location: string;
  readonly remoteUrl: string | null;
  readonly branch: string | null;
  readonly path: string;
  /** The newest commit fetched. Null outside Git, and before the first fetch. */
  readonly commit: Commit | null;
  /** The commit that its jobs are compared with: an earlier one while the newest cannot be read. */
  readonly appliedCommit: string | null;
  /** This process acts on it. */
  readonly leader: boolean;
  /** The instance that does, as far as is known. */
  readonly leaderInstance: string | null;
  /** The last fetch that worked. */
  readonly fetchedAt: string | null;
  /** Why the latest fetch failed; null if it did not. */
  readonly fetchError: string | null;
  /** The last pass that worked. */
  readonly passedAt: string | null;
  /** Why the latest pass failed, as for a broken drover.toml or a Nomad that is down; null if it did not. */
  readonly passError: string | null;
  readonly warnings: readonly string[];
  readonly undeliveredStatuses: number;
}

interface Reconciling {
  readonly pass: PassStatus | undefined;
  readonly leadership: Leadership | undefined;
  readonly passedAt: number | null;
  readonly passError: string | null;
  readonly undelivered: { readonly statuses: number };
}

export function sourceStatus({ name, settings }: SourceSettings, fetcher: Fetcher, now: Reconciling): SourceStatus {
  const { snapshot, owner, at } = fetcher.latest ?? {};
  const { pass, leadership } = now;
  const { repo = '', ref, path } = settings.options;
  const newer = pass?.overtaken?.by;
  return {
    name,
    cluster: settings.options.cluster,
    owner: owner?.name ?? null,
    location: fetcher.folder === null ? (parseRemote(repo, process.cwd())?.url ?? '') : resolve(fetcher.folder),
    remoteUrl: snapshot?.remoteUrl ?? null,
    branch: snapshot?.branch ?? ref ?? null,
    path: snapshot?.source.path ?? path ?? '',
    commit: snapshot?.commit ?? null,
    appliedCommit: pass?.commit?.sha ?? null,
    leader: leadership?.leading ?? false,
    leaderInstance: leadership?.leader ?? null,
    fetchedAt: isoTime(at),
    fetchError: fetcher.trouble.text,
    passedAt: isoTime(now.passedAt),
    passError: now.passError,
    warnings: [
      ...(pass?.warnings ?? []),
      ...(newer
        ? [
            `the newer commit ${shortSha(newer)} has been synced, so nothing is applied or healed until it is pushed, or a later one is`,
          ]
        : []),
    ],
    undeliveredStatuses: now.undelivered.statuses,
  };
}
