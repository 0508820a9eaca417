/** What is known of one job, and of one commit, gathered for a page or for the API. */
import { jobsOfCommit, problemsFirst, withJobs } from '../decide/commit-results.js';
import type { CommitJob } from '../model/commit-results.js';
import { type ClusterKey, keyText } from '../model/identity.js';
import type { StatusState } from '../model/outcome.js';
import type { HistoryEntry } from '../model/record.js';
import { entryLabel } from '../model/report.js';
import type { Commit } from '../model/snapshot.js';
import type { LoggedStatus } from '../model/status-log.js';
import { compareText } from '../model/text.js';
import type { Facade, StoredCommit, StoredJob } from '../operator/facade.js';
import type { TargetStatus } from '../operator/target-status.js';
import { Refusal } from './context.js';
import { nomadLink } from './dashboard/links.js';
import { isOutcome, STATE_TONES } from './dashboard/standing.js';
import { type JobView, jobViews } from './job-view.js';

export interface JobDetails {
  readonly key: ClusterKey;
  readonly job: JobView;
  readonly record: StoredJob['record'];
  /** Oldest first. */
  readonly history: readonly HistoryEntry[];
  readonly nomadUrl: string | null;
}

export type ClusterJob = CommitJob & Pick<ClusterKey, 'cluster'>;

export interface CommitDetails {
  readonly sha: string;
  /** The names of the sources that know it. */
  readonly sources: readonly string[];
  /** Null if only its statuses are known. */
  readonly commit: Commit | null;
  readonly statuses: readonly LoggedStatus[];
  /** Whether it is the newest commit of a source. */
  readonly current: boolean;
  /** What its summary status says, or else why it could not be deployed. Null if neither is known. */
  readonly verdict: { readonly state: StatusState; readonly description: string } | null;
  /** Problems first. */
  readonly jobs: readonly ClusterJob[];
  /** How many more jobs the ledger had no room for. */
  readonly omitted: number;
}

/** A key needs its cluster only where several have such a job. Of sources that both claim it, the one that has a record speaks. */
export function jobDetails(facade: Facade, given: ClusterKey): JobDetails | null {
  const namesakes = jobViews(facade)
    .filter(
      ({ kind, region, namespace, id }) =>
        id === given.id && kind === given.kind && namespace === given.namespace && region === given.region,
    )
    .sort((a, b) => Number(a.updatedAt === null) - Number(b.updatedAt === null));
  const clusters = [...new Set(namesakes.map(({ cluster }) => cluster))];
  const job = namesakes.find(({ cluster }) => cluster === given.cluster) ?? (given.cluster ? undefined : namesakes[0]);
  if (!job) return null;
  if (job.cluster !== given.cluster && clusters.length > 1)
    throw new Refusal(400, `Several clusters have such a job. Add ?cluster= with one of: ${clusters.join(', ')}.`);
  const key = { ...given, cluster: job.cluster };
  const { record, history, nomadAddress } = facade.job(key);
  return { key, job, record, history, nomadUrl: nomadAddress && nomadLink(nomadAddress, key) };
}

/** `start` is a SHA, or the start of one. */
export function commitDetails(facade: Facade, start: string): CommitDetails | null {
  const stored = facade.commits(start);
  const [sha, another] = new Set(stored.map((one) => one.sha));
  if (sha === undefined) return null;
  if (another !== undefined) throw new Refusal(400, 'Several commits start like that. Give more of the SHA.');
  const targets = facade.targets();
  const newest = targets.find(({ source }) => source.commit?.sha === sha)?.source.commit;
  const statuses = stored
    .flatMap((one) => one.statuses)
    .sort((a, b) => rankOfState(a) - rankOfState(b) || compareText(a.context, b.context));
  const summary = statuses.find(({ context }) => labelOfContext(context) === '');
  const results = stored.flatMap((one) => {
    const own = withPresent(one, targets);
    return own ? { ...own, jobs: own.jobs.map((job): ClusterJob => ({ ...job, cluster: one.cluster })) } : [];
  });
  const [problem] = results.flatMap((one) => one.problem ?? []);
  const refusal = problem === undefined ? null : ({ state: 'failure', description: problem } as const);
  return {
    sha,
    sources: stored.map(({ source }) => source),
    commit: results[0]?.commit ?? newest ?? null,
    statuses,
    current: newest !== undefined,
    verdict: summary ? { state: summary.state, description: summary.description } : refusal,
    jobs: problemsFirst(results.flatMap(({ jobs }) => jobs)),
    omitted: results.reduce((sum, { omitted }) => sum + omitted, 0),
  };
}

/** What a commit did to one job. For a commit whose results are gone, the job's history or its status may still say. */
export function resultAt(
  { key, history }: JobDetails,
  commit: CommitDetails | null,
  sha: string,
): CommitJob | HistoryEntry | LoggedStatus | undefined {
  return (
    commit?.jobs.find((job) => entryLabel(job) === keyText(key) && job.cluster === key.cluster) ??
    history.findLast((entry) => entry.commit?.startsWith(sha) && isOutcome(entry.event)) ??
    commit?.statuses.find(({ context }) => labelOfContext(context) === keyText(key))
  );
}

/** The ledger is written a moment after a result is decided, so the commit that is being applied goes by its target too. */
function withPresent(
  { sha, source: name, results }: StoredCommit,
  targets: readonly TargetStatus[],
): StoredCommit['results'] {
  const { source, resources = [] } = targets.find((target) => target.source.name === name) ?? {};
  const commit = results?.commit ?? source?.commit;
  if (source?.appliedCommit !== sha || !commit || !resources.some(({ part }) => part)) return results;
  return withJobs(results ?? { commit, problem: null, jobs: [], omitted: 0 }, jobsOfCommit(resources, []), {
    partial: false,
  });
}

/** A context is `drover/NAME`, then the job's label if it is about one. */
function labelOfContext(context: string): string {
  return context.split('/').slice(2).join('/');
}

function rankOfState({ state }: LoggedStatus): number {
  return Object.keys(STATE_TONES).indexOf(state);
}
