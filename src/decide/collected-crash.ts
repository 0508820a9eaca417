/** Nomad collects an allocation that has failed, and then only its count of failures tells of that. */
import { nanosToMs } from '../model/duration.js';
import { type Clock, type Pin, verdictOf } from '../model/record.js';
import { stableJson } from '../model/stable-json.js';
import { essenceOf } from './counts.js';
import { type Ended, type Evidence, explained } from './evidence.js';
import { deploymentOf } from './judge.js';

interface Watched {
  readonly pin: Pick<Pin, 'createIndex' | 'version'>;
  readonly clock: Clock;
}

/** For a version that has been healthy `since`, and may have been scaled. */
export function collectedCrash({ pin, clock }: Watched, since: number, evidence: Evidence): Ended | null {
  const { failures = 0, allocations, versions } = evidence;
  const shown = allocations.filter((one) => one.ClientStatus === 'failed' && nanosToMs(one.ModifyTime) > since);
  if (failures - (clock.failures ?? failures) <= shown.length) return null;
  const [live, job] = [versions[0], versions.find(({ Version }) => Version === pin.version)];
  if (!job || live?.CreateIndex !== pin.createIndex) return null;
  if (stableJson(essenceOf(job, ['*']), 'drop') !== stableJson(essenceOf(live, ['*']), 'drop')) return null;
  const reasons = ['an allocation failed, and Nomad has since collected it'];
  const summary = explained(`v${job.Version} turned unhealthy during its soak`, reasons);
  return { verdict: verdictOf('failed', summary, { reasons }) };
}

/** Beside canaries the old version runs too, and the failure may be that one's. */
export function collectedCanaryCrash(watched: Watched, since: number, evidence: Evidence): Ended | null {
  const job = evidence.versions.find(({ Version }) => Version === watched.pin.version);
  const groups = Object.values((job && deploymentOf(job, evidence))?.TaskGroups ?? {});
  const placed = groups.flatMap(({ PlacedCanaries }) => PlacedCanaries ?? []);
  const isOneGone = placed.some((id) => !evidence.allocations.some(({ ID }) => ID === id));
  return isOneGone ? collectedCrash(watched, since, evidence) : null;
}
