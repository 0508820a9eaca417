/** What happened to a healthy version while nobody looked. Nomad may have collected the allocations since. */
import { nanosToMs } from '../model/duration.js';
import { groupsOf, kindOf, type LiveJob } from '../model/job.js';
import { type Clock, type Pin, verdictOf } from '../model/record.js';
import { stableJson } from '../model/stable-json.js';
import { allocationsOf } from './allocations.js';
import { essenceOf } from './counts.js';
import { type Ended, type Evidence, explained } from './evidence.js';
import { placedCanaries } from './judge.js';

interface Watched {
  readonly pin: Pick<Pin, 'createIndex' | 'version'>;
  readonly clock: Clock;
}

/** When Nomad first had the version's canaries, or else all of it, healthy. That can be long before Drover looks. */
export function turnedHealthyAt({ pin, clock }: Watched, evidence: Evidence, canaries = Infinity): number {
  const job = versionOf(pin, evidence);
  if (!job || !hasDeployments(job)) return evidence.now;
  const times = allocationsOf(job, evidence)
    .flatMap(({ DeploymentStatus: status }) => (status?.Healthy ? Date.parse(status.Timestamp) || evidence.now : []))
    .sort((a, b) => a - b);
  return Math.max(clock.startedAt, times.slice(0, canaries).at(-1) ?? 0);
}

/** For a version that has been healthy `since`, and may have been scaled. Only Nomad's count of failures tells of it. */
export function collectedCrash({ pin, clock }: Watched, since: number, evidence: Evidence): Ended | null {
  const { failures = 0, allocations, versions } = evidence;
  const shown = allocations.filter((one) => one.ClientStatus === 'failed' && nanosToMs(one.ModifyTime) > since);
  if (failures - (clock.failures ?? failures) <= shown.length) return null;
  const [live, job] = [versions[0], versionOf(pin, evidence)];
  if (!job || live?.CreateIndex !== pin.createIndex) return null;
  if (stableJson(essenceOf(job, ['*']), 'drop') !== stableJson(essenceOf(live, ['*']), 'drop')) return null;
  const reasons = ['an allocation failed, and Nomad has since collected it'];
  const summary = explained(`v${job.Version} turned unhealthy during its soak`, reasons);
  return { verdict: verdictOf('failed', summary, { reasons }) };
}

/** Beside canaries the old version runs too, and the failure may be that one's. */
export function doubtAboutCanaries(watched: Watched, since: number, evidence: Evidence): Ended | null {
  const job = versionOf(watched.pin, evidence);
  const isOneGone =
    job && placedCanaries(job, evidence).some((id) => !evidence.allocations.some(({ ID }) => ID === id));
  if (!isOneGone || !collectedCrash(watched, since, evidence)) return null;
  const doubt = `an allocation failed that may have been a canary of v${job.Version}, and Nomad has since collected it`;
  return { verdict: verdictOf('unknown', `${doubt}; "drover retry --recheck" judges the canaries again`) };
}

function versionOf({ version }: Watched['pin'], { versions }: Evidence): LiveJob | undefined {
  return versions.find(({ Version }) => Version === version);
}

function hasDeployments(job: LiveJob): boolean {
  return kindOf(job) === 'service' && groupsOf(job).every(({ Update }) => Update?.MaxParallel);
}
