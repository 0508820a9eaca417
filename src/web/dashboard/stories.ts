/** What is known of one job, and of one commit, gathered for a page or for the API. */
import { type JobKey, keyText } from '../../model/identity.js';
import { isGood, severityRank, type StatusState } from '../../model/outcome.js';
import type { HistoryEntry } from '../../model/record.js';
import { entryLabel, type JobEntry } from '../../model/report.js';
import type { LoggedStatus } from '../../model/status-log.js';
import { compareText } from '../../model/text.js';
import type { CommitDetail, Facade, JobDetail, JobView } from '../../operator/facade.js';
import { nomadLink } from './links.js';
import { isOutcome, STATE_TONES } from './standing.js';

export interface JobStory {
  readonly key: JobKey;
  /** Null for a job that only the ledger remembers, such as a pruned one. */
  readonly job: JobView | null;
  readonly record: JobDetail['record'];
  /** Oldest first. */
  readonly history: readonly HistoryEntry[];
  readonly nomadUrl: string | null;
}

/** What a commit did to one job. */
export interface Fate extends JobEntry {
  /** Null while it has no verdict. */
  readonly outcome: JobView['outcome'] | null;
  readonly version: number | null;
  readonly reasons: readonly string[];
}

export interface CommitStory extends Omit<CommitDetail, 'jobs'> {
  /** Whether it is the newest commit of a source. */
  readonly current: boolean;
  /** What its summary status says. Null where statuses are not posted, or are forgotten. */
  readonly verdict: { readonly state: StatusState; readonly description: string } | null;
  /** Problems first. */
  readonly jobs: readonly Fate[];
}

export function jobStory(facade: Facade, key: JobKey): JobStory | null {
  const isIt = ({ region, namespace, id }: JobView): boolean =>
    id === key.id && namespace === key.namespace && region === key.region;
  const [job = null, detail] = [facade.jobs().find(isIt), facade.job(key)];
  if (!job && !detail) return null;
  const { record = null, history = [], nomadAddress = null } = detail ?? {};
  return { key, job, record, history, nomadUrl: nomadAddress && nomadLink(nomadAddress, key) };
}

/** The last word of `history` on a commit. A suspension or a promotion mentions the commit too, but is no verdict. */
export function verdictAt(history: readonly HistoryEntry[], sha: string): HistoryEntry | undefined {
  return history.findLast(({ commit, event }) => commit === sha && isOutcome(event));
}

/** For outcomes that no history holds, such as `invalid` and `skipped`. */
export function statusAt(facade: Facade, key: JobKey, sha: string): LoggedStatus | undefined {
  const label = keyText(key);
  return facade.commit(sha)?.statuses.find(({ context }) => labelOfContext(context) === label);
}

/** A context is `drover/NAME`, then the job's label if it is about one. */
function labelOfContext(context: string): string {
  return context.split('/').slice(2).join('/');
}

export function commitStory(facade: Facade, sha: string): CommitStory | null {
  const detail = facade.commit(sha);
  if (!detail) return null;
  const sources = facade.sources();
  const applied = sources.filter(({ appliedCommit }) => appliedCommit === sha).map(({ name }) => name);
  // A job that an earlier commit broke keeps this one red too.
  const isAbout = (job: JobView): boolean =>
    job.commit === sha || (applied.includes(job.source) && !isGood(job.outcome));
  const present = facade.jobs().filter(isAbout).map(presentFate);
  const labels = new Set(present.map(entryLabel));
  const past = detail.jobs.filter(({ key }) => !labels.has(keyText(key))).flatMap((job) => pastFate(job, sha));
  const statuses = detail.statuses.toSorted(
    (a, b) => rankOfState(a) - rankOfState(b) || compareText(a.context, b.context),
  );
  const summary = statuses.find(({ context }) => labelOfContext(context) === '');
  return {
    ...detail,
    statuses,
    current: sources.some(({ commit }) => commit?.sha === sha),
    verdict: summary ? { state: summary.state, description: summary.description } : null,
    jobs: problemsFirst([...present, ...past]),
  };
}

function problemsFirst(fates: readonly Fate[]): Fate[] {
  return fates
    .map((fate) => ({ fate, rank: severityRank(fate.outcome ?? 'waiting'), label: entryLabel(fate) }))
    .sort((a, b) => a.rank - b.rank || compareText(a.label, b.label))
    .map(({ fate }) => fate);
}

function rankOfState({ state }: LoggedStatus): number {
  return Object.keys(STATE_TONES).indexOf(state);
}

function presentFate({ region, namespace, id, file, summary, outcome, rolling, version, reasons }: JobView): Fate {
  return { region, namespace, id, file, summary, outcome: rolling ? null : outcome, version, reasons };
}

function pastFate({ key, file, history }: CommitDetail['jobs'][number], sha: string): Fate[] {
  const entry = verdictAt(history, sha) ?? history.at(-1);
  if (!entry) return [];
  const { event, summary, version } = entry;
  return [{ ...key, file, summary, outcome: isOutcome(event) ? event : null, version, reasons: [] }];
}
