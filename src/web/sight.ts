/** Takes out of what the operator knows all that is about namespaces which one person may not read. */
import type { CommitJob, CommitResults, Trail } from '../model/commit-results.js';
import { isGood } from '../model/outcome.js';
import { entryLabel, type Located } from '../model/report.js';
import type { Commit } from '../model/snapshot.js';
import type { ResourceStatus } from '../model/status.js';
import { statusOfBlindSpot } from '../decide/status.js';
import type { Activity, StoredCommit } from '../operator/facade.js';
import type { TargetStatus } from '../operator/target-status.js';
import { withoutOthers } from './other-teams.js';

const WITHHELD = "it fails, and only an administrator is shown why, since that may be about another team's job";
/** What is invalid may be in another namespace only by a slip, or in none. It must still keep a commit from being green. */
const SOME_FILE = { region: null, namespace: null, id: null, file: '(withheld)' } as const;
const SOME_FILE_FAILS =
  "a file of this source is invalid. It may be another team's, so only an administrator is shown which";

export function placeOf({ region, namespace }: Pick<Located, 'region' | 'namespace'>): string | null {
  return region !== null && namespace ? `${region}/${namespace}` : null;
}

export interface Rights {
  /** Each is `region/namespace`. */
  readonly granted: ReadonlySet<string>;
  readonly regions: readonly string[];
  /** All that were asked about. */
  readonly places: ReadonlySet<string>;
  readonly isManagement: boolean;
}

export class Sight {
  private readonly lists = new WeakMap<readonly ResourceStatus[], readonly ResourceStatus[]>();

  constructor(private readonly rights: Rights) {}

  /** Null for a source of which they may see nothing. */
  target(target: TargetStatus): TargetStatus | null {
    if (this.rights.isManagement && this.isWhole(target)) return target;
    const resources = this.lists.get(target.resources) ?? this.resourcesOf(target);
    this.lists.set(target.resources, resources);
    if (!this.isWhole(target) && !resources.some(({ id }) => id !== null)) return null;
    const { commit, passError, fetchError } = target.source;
    const source = {
      ...target.source,
      commit: commit && (this.isWhole(target) ? commit : unnamed(commit)),
      passError: this.cause(passError, target),
      fetchError: this.cause(fetchError, target),
      warnings: [],
      undeliveredStatuses: 0,
    };
    return { ...target, source, resources, inFlight: 0, queued: 0 };
  }

  commit(stored: StoredCommit, target: TargetStatus): StoredCommit {
    const labels = new Set(this.target(target)?.resources.map((one) => entryLabel(one).toLowerCase()));
    const isOwn = (context: string): boolean => labels.has(context.split('/').slice(2).join('/').toLowerCase());
    const statuses = stored.statuses.filter(({ context }) => this.isWhole(target) || isOwn(context));
    return {
      ...stored,
      results: stored.results && this.results(stored.results, target),
      statuses: this.cleared(statuses),
    };
  }

  trail(trail: Trail, target: TargetStatus): Trail {
    const shown = (one: Located): boolean => this.shows(one, target);
    return {
      ...trail,
      commits: trail.commits.map((one) => this.results(one, target)),
      managed: trail.managed.filter(shown),
      troubles: this.cleared(trail.troubles.filter(shown)),
    };
  }

  /** A line about a region or a group can name any job. */
  showsLine({ key }: Pick<Activity, 'key'>): boolean {
    return this.rights.isManagement || (key !== null && !key.kind && this.rights.granted.has(placeOf(key) ?? ''));
  }

  /** One job's sentences can name another, as when it waits for that. */
  cleared<T>(value: T): T {
    return this.rights.isManagement ? value : withoutOthers(value, this.rights);
  }

  /** Whether all that the source can ever hold is theirs to see. */
  private isWhole({ namespaces }: TargetStatus): boolean {
    const { granted, places, isManagement } = this.rights;
    const own = [...places].filter((place) => !namespaces || namespaces.includes(place.replace(/.*\//, '')));
    return (isManagement || (namespaces !== undefined && own.length > 0)) && own.every((place) => granted.has(place));
  }

  /**
   * Of a source that is all theirs they also see the Variables and volumes, and what was refused for being elsewhere.
   * They wrote that, and a source is told nothing of what Nomad has there.
   */
  private shows(one: Located & { readonly updatedAt?: number | null }, target: TargetStatus): boolean {
    const { granted, isManagement } = this.rights;
    const isRefused = target.namespaces?.includes(one.namespace ?? '') === false;
    if (!isRefused && granted.has(placeOf(one) ?? '')) return !one.kind || isManagement || this.isWhole(target);
    return this.isWhole(target) && (isManagement || !one.updatedAt);
  }

  private cause(text: string | null, target: TargetStatus): string | null {
    return text && (this.isWhole(target) ? this.cleared({ summary: text }).summary : WITHHELD);
  }

  private resourcesOf(target: TargetStatus): ResourceStatus[] {
    // One that was refused may have the key of another team's job, and with it that job's suspension.
    const isTheirs = (one: ResourceStatus): boolean =>
      this.rights.isManagement || this.rights.granted.has(placeOf(one) ?? '');
    const shown = target.resources
      .filter((one) => this.shows(one, target))
      .map((one) => (isTheirs(one) ? one : { ...one, suspension: undefined }));
    const isBroken = target.resources.some(
      (one) => isInvalid({ ...one, outcome: one.result?.outcome }) && !this.shows(one, target),
    );
    const blind = statusOfBlindSpot({ ...SOME_FILE, summary: SOME_FILE_FAILS });
    const failing = { ...blind, result: blind.result && ({ ...blind.result, outcome: 'invalid' } as const) };
    return [...this.cleared(shown), ...(isBroken ? [failing] : [])];
  }

  private results(results: CommitResults, target: TargetStatus): CommitResults {
    const { commit, problem, jobs, omitted, whole } = results;
    const shown = jobs.filter((one) => this.shows(one, target));
    const broken = jobs.find((one) => isInvalid(one) && !this.shows(one, target));
    const standIn = (one: CommitJob): CommitJob => ({
      ...one,
      ...SOME_FILE,
      kind: undefined,
      summary: SOME_FILE_FAILS,
      reasons: [],
    });
    const isAllTheirs = this.isWhole(target) || (jobs.length > 0 && shown.length === jobs.length + omitted);
    return {
      commit: isAllTheirs ? commit : unnamed(commit),
      problem: this.cause(problem, target),
      jobs: [...(broken ? [standIn(broken)] : []), ...this.cleared(shown)],
      omitted: 0,
      // The worst come first, so those for which there was no room are well if the last is.
      whole: whole && (omitted === 0 || isGood(jobs.at(-1)?.outcome ?? 'waiting')),
    };
  }
}

function isInvalid({ id, file, outcome }: Located & { readonly outcome?: string | null }): boolean {
  return outcome === 'invalid' || (id === null && file !== '');
}

/** A commit's subject can name any job. */
function unnamed(commit: Commit): Commit {
  return { ...commit, subject: '' };
}
