/** How a commit's stored results change. Only a rollback takes a good result back, and a heal has no part in them. */
import type { CommitJob, CommitResults } from '../model/commit-results.js';
import { isGood, type Outcome, OUTCOMES, severityRank } from '../model/outcome.js';
import type { JobRecord } from '../model/record.js';
import { entryLabel, type JobResult, locate, type Located } from '../model/report.js';
import { type AnyRecord, isResourceRecord } from '../model/resource.js';
import { redact } from '../model/secrets.js';
import type { CommitPart, ResourceStatus } from '../model/status.js';
import { compareText, truncate } from '../model/text.js';
import { resourceResult } from './resources/status.js';
import { UNCONFIRMED } from './restores.js';
import { plainResult, recordedResult } from './results.js';

/** A variable holds 64 KiB. */
const MOST_BYTES = 56 * 1024;
const MOST_LABEL_CHARACTERS = 1500;

/** The jobs that the commit changed or that keep it from being green. `pruned` are the records that it pruned. */
export function jobsOfCommit(resources: readonly ResourceStatus[], pruned: readonly JobRecord[]): CommitJob[] {
  const jobs = new Map<string, CommitJob>();
  for (const { part, healing, provisional } of resources) {
    if (!part || (!part.changed && (healing || !part.result || isGood(part.result.outcome)))) continue;
    jobs.set(nameOf(part.entry), commitJob(part.entry, part.result, { open: provisional }));
  }
  for (const record of pruned) {
    const where = { ...record.key, file: record.file };
    jobs.set(nameOf(where), commitJob(where, recordedResult(record), { open: false }));
  }
  return [...jobs.values()];
}

/** The jobs that are no part of the commit, and that `wait` must not take to be well. */
export function othersIn(resources: readonly ResourceStatus[]): Pick<CommitResults, 'awaited' | 'healing'> {
  const labelsOf = (test: (status: ResourceStatus) => boolean): CommitResults['awaited'] => {
    const labels = resources.filter(test).map(entryLabel);
    return labels.join().length > MOST_LABEL_CHARACTERS ? 'all' : labels.sort();
  };
  return {
    awaited: labelsOf(({ part, healing }) => part !== null && !part.changed && !part.result && !healing),
    healing: labelsOf(({ result, healing }) => healing && !(result && isGood(result.outcome))),
  };
}

/** How a job's heal stands, if `healing` counts it. One that is named has no verdict until a pass has seen it go well. */
export function healTrouble(record: AnyRecord, healing: CommitResults['healing']): CommitJob | null {
  const where = { ...record.key, file: record.file };
  const result = isResourceRecord(record) ? resourceResult(record) : recordedResult(record);
  const isTroubled = record.rollout.cause === 'heal' && !(result && isGood(result.outcome));
  const isCounted = healing === 'all' ? isTroubled : healing?.includes(entryLabel(where));
  return isCounted ? commitJob(where, isTroubled ? result : null, { open: false }) : null;
}

/** For a job whose rollback has no verdict, or began after `since`, when no pass may have stored what came of it. */
export function undoTrouble(record: JobRecord, since = Infinity): CommitJob | null {
  const { undo, verdict } = record.rollout;
  const isTroubled = undo && (!verdict?.final || (undo.startedAt > since && record.retry === null));
  return isTroubled ? recordedJob(record) : null;
}

export function recordedJob(record: JobRecord): CommitJob {
  const where = { ...record.key, file: record.file };
  return commitJob(where, recordedResult(record), { open: !record.rollout.verdict?.final });
}

/**
 * The newest commit's results, with each retry, recheck or postponed verification `since` it came. A stored success
 * stays as it is through those, and a record has its new verdict before the results do.
 */
export function withRetries(stored: CommitResults, records: readonly AnyRecord[], since: number): CommitResults {
  const retried = records.filter((record) => isJudgedAgain(record, since));
  if (retried.length === 0) return stored;
  const jobs = new Map(stored.jobs.map((job) => [nameOf(job), job]));
  for (const record of retried) {
    const where = { ...record.key, file: record.file };
    const result = isResourceRecord(record) ? resourceResult(record) : recordedResult(record);
    const now = commitJob(where, record.retry ? null : result, { open: !record.rollout.verdict?.final });
    const before = jobs.get(nameOf(where));
    const isOutdated = !before || hasGoneWell(before) || (now.open && before.version !== null);
    if (hasGoneWell(now) ? before && isVerdictBeforeRetry(before, record) : isOutdated) jobs.set(nameOf(where), now);
  }
  return { ...stored, jobs: problemsFirst([...jobs.values()]) };
}

function isJudgedAgain(record: AnyRecord, since: number): boolean {
  if (record.history.some(({ event, at }) => event === 'retry' && at >= since)) return true;
  if (isResourceRecord(record)) return false;
  const { cause, verification, clock } = record.rollout;
  // An autoscaler makes versions all day, and they owe nothing while the postponed groups stay at 0.
  return cause === 'found' && verification !== undefined && !verification.postponed && clock.startedAt >= since;
}

/** Whether `job` still tells of the failure that the record's own spec was last retried for. */
function isVerdictBeforeRetry(job: CommitJob, { history, commit }: AnyRecord): boolean {
  const before = history.slice(
    0,
    history.findLastIndex(({ event }) => event === 'retry'),
  );
  const isTold = before.some(
    (one) => one.commit === commit && one.event === job.outcome && job.summary.startsWith(one.summary.slice(0, 200)),
  );
  return commit !== null && !hasGoneWell(job) && isTold;
}

/** For a service whose commit's results are from before a restore. */
export function restoreTrouble(record: JobRecord): CommitJob {
  const where = { ...record.key, file: record.file };
  return commitJob(where, plainResult(record, 'unknown', UNCONFIRMED), { open: false });
}

/** What of `jobs` matters to `withJobs`: once a job has gone well, nothing that is said of it later does. */
export function essenceOfJobs(jobs: readonly CommitJob[]): string {
  const lines = jobs.map((job) => (hasGoneWell(job) ? nameOf(job) : `${nameOf(job)} ${job.outcome} ${job.summary}`));
  return lines.sort().join('\n');
}

/** `stored` with what a pass on that commit now says. A `partial` pass says nothing of the jobs that it leaves out. */
export function withJobs(
  stored: CommitResults,
  jobs: readonly CommitJob[],
  { partial }: { partial: boolean },
): CommitResults {
  const merged = new Map(jobs.map((job) => [nameOf(job), job]));
  for (const job of stored.jobs) {
    const now = merged.get(nameOf(job));
    if (hasGoneWell(job) || (partial && !now)) merged.set(nameOf(job), job);
    // A pass that lacks a job's `--var` leaves it waiting, while another pass's rollout goes on to a verdict.
    else if (job.open && now?.outcome === 'waiting') merged.set(nameOf(job), { ...now, open: true });
  }
  return {
    ...stored,
    problem: null,
    jobs: problemsFirst([...merged.values()]),
    omitted: 0,
    ...(!partial && { whole: true }),
  };
}

/** A rollback is the one thing that takes a good result back. Undefined if `stored` says so already. */
export function withUndone(stored: CommitResults, { entry, result }: CommitPart): CommitResults | undefined {
  const job = commitJob(entry, result, { open: false });
  const others = stored.jobs.filter((one) => entryLabel(one) !== entryLabel(job));
  const isKnown = stored.jobs.some(
    (one) => entryLabel(one) === entryLabel(job) && one.outcome === job.outcome && one.summary === job.summary,
  );
  return isKnown ? undefined : fitted({ ...stored, jobs: problemsFirst([job, ...others]) });
}

/** The results of a commit that is no longer the newest. `recordOf` gives undefined where it cannot tell. */
export function withLateVerdicts(
  stored: CommitResults,
  recordOf: (job: Located) => AnyRecord | null | undefined,
  present: readonly ResourceStatus[],
): CommitResults {
  // As for the newest commit, a service that goes down before the other rollouts are over takes its verdict with it.
  const isFallen = ({ commit, result, unrecorded, healing }: ResourceStatus): boolean =>
    commit === stored.commit.sha && result?.outcome === 'failed' && unrecorded !== null && !healing;
  const fallen = new Map(
    stored.jobs.some(({ open }) => open) ? present.filter(isFallen).map((one) => [entryLabel(one), one.result]) : [],
  );
  const jobs = stored.jobs.map((job) => {
    const fall = fallen.get(entryLabel(job));
    if (fall) return commitJob(job, fall, { open: false });
    const record = job.open ? recordOf(job) : undefined;
    return record === undefined ? job : lateVerdict(job, record, stored.commit.sha);
  });
  return { ...stored, jobs: problemsFirst(jobs) };
}

export function storedResult(job: CommitJob): JobResult {
  const { outcome, summary, version } = job;
  const reasons = job.reasons.map((one) => redact(one, []));
  return { ...locate(job), outcome: outcome ?? 'unknown', summary, version, held: false, rolledBackTo: null, reasons };
}

/** As many jobs as the ledger has room for. */
export function fitted(results: CommitResults): CommitResults {
  const encoder = new TextEncoder();
  let room = MOST_BYTES;
  const jobs = results.jobs.filter((job) => room > 0 && (room -= encoder.encode(JSON.stringify(job)).length + 1) > 0);
  const { commit, problem, omitted } = results;
  return {
    ...results,
    commit: { ...commit, subject: truncate(commit.subject, 300), author: truncate(commit.author, 100) },
    problem: problem && truncate(problem, 1000),
    jobs,
    omitted: omitted + results.jobs.length - jobs.length,
  };
}

function lateVerdict(job: CommitJob, record: AnyRecord | null, sha: string): CommitJob {
  // The canaries that kept this commit pending may be an earlier commit's.
  const isItsOwn = (commit: string | null, version: number | null | undefined): boolean =>
    commit === sha || (job.outcome === 'awaiting-promotion' && version === job.version);
  const pin = record && !isResourceRecord(record) ? record.rollout.pin : null;
  const isHandedOver =
    record?.commit !== sha && record?.history.some(({ commit, event }) => commit === sha && event === 'superseded');
  if (record && !isHandedOver && isItsOwn(record.commit, pin?.version) && record.rollout.cause !== 'heal') {
    return commitJob(job, isResourceRecord(record) ? resourceResult(record) : recordedResult(record), {
      open: record.rollout.verdict?.final !== true,
    });
  }
  const last = record?.history.findLast(
    ({ commit, version, event }) => (isHandedOver ? commit === sha : isItsOwn(commit, version)) && event in OUTCOMES,
  );
  if (last)
    return { ...job, outcome: last.event as Outcome, summary: last.summary, version: last.version, open: false };
  const summary = 'a newer commit or an uncommitted edit came before it had a verdict';
  return job.outcome === null ? { ...job, outcome: 'superseded', summary, open: false } : { ...job, open: false };
}

function commitJob(where: Located, result: JobResult | null, { open }: { open: boolean }): CommitJob {
  // With thousands of jobs, a spread would take most of the time.
  return Object.assign(locate(where), {
    outcome: result?.outcome ?? null,
    summary: result ? truncate(result.summary, 400) : 'it has no verdict yet',
    version: result?.version ?? null,
    reasons: result?.reasons.slice(0, 3) ?? [],
    open: result === null || (open && !isGood(result.outcome)),
  });
}

function hasGoneWell({ outcome }: CommitJob): boolean {
  return outcome !== null && isGood(outcome);
}

/** Two files can claim one identity. */
export function nameOf(job: Located): string {
  return `${entryLabel(job)} ${job.file}`;
}

export function problemsFirst<Job extends CommitJob>(jobs: readonly Job[]): Job[] {
  return jobs
    .map((job) => ({ job, rank: severityRank(job.outcome ?? 'waiting'), name: nameOf(job) }))
    .sort((a, b) => a.rank - b.rank || compareText(a.name, b.name))
    .map(({ job }) => job);
}
