// The invariants. Pure: evidence goes in, and violations come out.
import {
  BYSTANDERS,
  type Commit,
  DEPENDANT,
  type Evidence,
  isGood,
  MIGRATION,
  SERVICES,
  type Status,
  type Version,
} from './evidence.ts';

export interface Violation {
  invariant: string;
  message: string;
  /** What the timeline should show. */
  job?: string;
  sha?: string;
}

/** What Git said of one job from some commit on. The revision is undefined while it had no file. */
interface Change {
  revision: string | undefined;
  at: number;
}

const isStop = ({ made }: Version) => made === 'stop' || made === 'purge';
const versionsOf = (job: string, { versions }: Evidence) => versions.filter((version) => version.job === job);
const jobsInGit = ({ commits }: Evidence) => [...new Set(commits.flatMap(({ jobs }) => Object.keys(jobs)))];

function changesOf(job: string, commits: Commit[]): Change[] {
  const all = commits.map(({ jobs, at }) => ({ revision: jobs[job], at }));
  return all.filter(({ revision }, index) => index === 0 || revision !== all[index - 1].revision);
}

/** Whether the job was as `change` asks, at some moment between that change and `until`. */
function wasMet(job: string, change: Change, until: number, evidence: Evidence): boolean {
  const versions = versionsOf(job, evidence);
  const lasted = (index: number) => (versions[index + 1]?.at ?? Infinity) >= change.at;
  if (change.revision === undefined) {
    return lasted(-1) || versions.some((version, index) => isStop(version) && lasted(index));
  }
  return versions.some(
    ({ revision, healthyAt = Infinity }, index) => revision === change.revision && healthyAt <= until && lasted(index),
  );
}

function* falseSuccesses(evidence: Evidence): Generator<Violation> {
  const { commits, statuses } = evidence;
  for (const { sha, job: about, at } of statuses.filter(({ state }) => state === 'success')) {
    const history = commits.slice(0, commits.findIndex((commit) => commit.sha === sha) + 1);
    for (const job of about === null ? jobsInGit(evidence) : [about]) {
      const change = changesOf(job, history).at(-1)!;
      if (wasMet(job, change, at, evidence)) continue;
      const lack = change.revision ? `${job} ${change.revision} had not been healthy` : `${job} had not been stopped`;
      yield { invariant: 'no false success', message: `${about ?? 'the summary'} was green, but ${lack}`, job, sha };
    }
  }
}

/** What was done to a job must be Git's changes to it, in order, each at most once. Changes may be passed over. */
function* unaskedActs(evidence: Evidence): Generator<Violation> {
  for (const job of jobsInGit(evidence)) {
    const changes = changesOf(job, evidence.commits);
    let last = -1;
    for (const version of versionsOf(job, evidence).filter(({ made }) => made !== 'revert')) {
      const { made, revision, at } = version;
      const asked = made === 'stop' ? undefined : revision;
      const next = changes.findIndex((change, index) => index > last && change.revision === asked && change.at <= at);
      if (next >= 0 && made !== 'purge') last = next;
      else if (isStop(version)) yield { invariant: 'no wrong stop', message: `${job} ${revision} got a ${made}`, job };
      else {
        const message = `${job} ${revision} was registered again, or after a newer change`;
        yield { invariant: 'no second rollout', message, job };
      }
    }
  }
}

/** Every job has one task, so a version accounts for one start. A migration runs once, whatever its versions. */
function* extraStarts(evidence: Evidence): Generator<Violation> {
  const counts = new Map<string, number>();
  for (const { job, revision } of evidence.starts) {
    // Nomad itself tries a failed service again, once it has collected the failed allocation.
    if (job !== MIGRATION && !isGood(revision)) continue;
    const name = `${job} ${revision}`;
    counts.set(name, (counts.get(name) ?? 0) + 1);
    const versions = versionsOf(job, evidence).filter((one) => one.revision === revision && !isStop(one));
    if (counts.get(name)! <= (job === MIGRATION ? 1 : versions.length)) continue;
    const invariant = job === MIGRATION ? 'no second rollout' : 'no wrong restart';
    yield { invariant, message: `${name} started ${counts.get(name)} times`, job };
  }
}

function* disturbedBystanders(evidence: Evidence): Generator<Violation> {
  for (const job of BYSTANDERS) {
    if (versionsOf(job, evidence).length === 1 && evidence.running[job]?.length === 1) continue;
    yield { invariant: 'no wrong stop', message: `${job}, which is not this owner's, was changed or stopped`, job };
  }
}

function* earlyDependants(evidence: Evidence): Generator<Violation> {
  const migrations = versionsOf(MIGRATION, evidence);
  for (const { revision, at } of versionsOf(DEPENDANT, evidence).filter(({ made }) => made === 'register')) {
    const needed = evidence.commits
      .filter(({ jobs }) => jobs[DEPENDANT] === revision)
      .map(({ jobs }) => jobs[MIGRATION]);
    if (migrations.some((one) => needed.includes(one.revision) && (one.healthyAt ?? Infinity) <= at)) continue;
    const message = `${DEPENDANT} ${revision} was registered before its migration had completed`;
    yield { invariant: 'dependencies first', message, job: DEPENDANT };
  }
}

function* gaps(evidence: Evidence): Generator<Violation> {
  for (const index of evidence.gaps) {
    yield { invariant: 'a whole record', message: `events after Raft index ${index} were missed` };
  }
}

function shownStatuses({ statuses }: Evidence): Status[] {
  return [...new Map(statuses.map((status) => [`${status.sha} ${status.job}`, status])).values()];
}

function* leftPending(evidence: Evidence): Generator<Violation> {
  for (const { sha, job, description } of shownStatuses(evidence).filter(({ state }) => state === 'pending')) {
    yield { invariant: 'nothing left pending', message: `${job ?? 'the summary'} says "${description}"`, sha };
  }
}

function* unconverged(evidence: Evidence): Generator<Violation> {
  const invariant = 'convergence';
  const { sha, jobs } = evidence.commits.at(-1)!;
  for (const job of jobsInGit(evidence)) {
    const live = versionsOf(job, evidence).at(-1);
    const revision = live && !isStop(live) ? live.revision : undefined;
    const runs = !SERVICES.includes(job) || String(evidence.running[job]) === revision;
    if (revision === jobs[job] && runs && (revision === undefined || live!.healthyAt !== undefined)) continue;
    const state = revision === jobs[job] ? 'is not healthy' : `is ${revision ?? 'absent'}`;
    yield { invariant, message: `${job} should be ${jobs[job] ?? 'stopped'}, and ${state}`, job, sha };
  }
  const shown = shownStatuses(evidence).filter((status) => status.sha === sha);
  if (!shown.some(({ job }) => job === null)) yield { invariant, message: 'the last commit has no summary', sha };
  for (const { job, state, description } of shown.filter(({ state }) => !['success', 'pending'].includes(state))) {
    yield { invariant, message: `${job ?? 'the summary'} of the last commit is ${state}: ${description}`, sha };
  }
}

/** What must hold at every moment. */
export function judgeSafety(evidence: Evidence): Violation[] {
  const checks = [gaps, falseSuccesses, unaskedActs, extraStarts, disturbedBystanders, earlyDependants];
  return checks.flatMap((check) => [...check(evidence)]);
}

/** What must come to hold once the faults have ended, if the last commit is a good one. */
export function judgeRest(evidence: Evidence): Violation[] {
  return [...leftPending(evidence), ...unconverged(evidence)];
}
