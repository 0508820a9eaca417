/** The evidence that `drover advance` asks for: that these very values run green and healthy. */
import type { Assessment } from '../decide/assessment.js';
import { formatDuration, isoTime, nanosToMs } from '../model/duration.js';
import { DroverError } from '../model/errors.js';
import { keyText, shortSha } from '../model/identity.js';
import { keepsRunning } from '../model/job.js';
import { isGood } from '../model/outcome.js';
import type { DriftEntry } from '../model/report.js';
import type { NomadClient } from '../nomad/client.js';
import { readAllocations } from '../nomad/rollouts.js';

export interface Witness {
  readonly assessment: Assessment;
  readonly drift: DriftEntry;
}

/** A line for each job. Throws unless all are well, and one of them has really run. */
export async function prove(nomad: NomadClient, witnesses: readonly Witness[], soaked: number): Promise<string[]> {
  const lines = await Promise.all(witnesses.map((witness) => testimony(nomad, witness, soaked)));
  if (witnesses.some(hasRun)) return lines;
  const names = witnesses.map(({ assessment }) => keyText(assessment.desired.key)).join(', ');
  throw new DroverError(
    `not advanced: Nomad has accepted ${names}, but nothing of it runs`,
    'Use "drover set" if you mean it.',
  );
}

function hasRun({ assessment, drift }: Witness): boolean {
  return drift.health === 'healthy' || assessment.record?.rollout.verdict?.outcome === 'completed';
}

async function testimony(nomad: NomadClient, { assessment, drift }: Witness, soaked: number): Promise<string> {
  const { desired, record, action, presence } = assessment;
  const name = keyText(desired.key);
  const refuse = (why: string, hint = 'Let it run well there first.'): never => {
    throw new DroverError(`not advanced: ${name} ${why}`, hint);
  };
  const { verdict, pin } = record?.rollout ?? {};
  if (action.do === 'report') return refuse(`is ${action.outcome}: ${action.summary}`);
  if (record?.specHash !== desired.specHash) return refuse('has not been deployed with these values');
  if (!verdict) return refuse('is still rolling out', '"drover wait" waits for its verdict.');
  if (!isGood(verdict.outcome)) return refuse(`ended ${verdict.outcome}: ${verdict.summary}`);
  if (presence?.trouble) return refuse(`is not well now: ${presence.trouble.summary}`);
  if (action.do !== 'keep' || drift.drift !== 'in-sync') return refuse(`does not run as Git has it: ${drift.summary}`);
  if (drift.health !== 'healthy' && drift.health !== 'none') return refuse(`is ${drift.health} now`);
  if (keepsRunning(record.kind) && pin?.size === 0)
    return refuse('has a count of 0, and so proves nothing', 'Scale it up, or leave it out with --only.');

  const judgedAt = record.history.findLast(({ event }) => ['deployed', 'completed', 'unchanged'].includes(event))?.at;
  const crashes = keepsRunning(record.kind) ? await crashTimes(nomad, assessment) : [];
  const now = nomad.now(desired.key.region);
  const since = Math.max(judgedAt ?? now, ...crashes);
  if (now - since < soaked) {
    const lasted = `has been well for ${formatDuration(Math.max(1000, now - since))}${since === judgedAt ? '' : ', since a task crashed'}`;
    return refuse(`${lasted}, and --soaked asks for ${formatDuration(soaked)}`, 'Try again later.');
  }
  const origin = record.commit === null ? 'uncommitted files' : `commit ${shortSha(record.commit)}`;
  const state = hasRun({ assessment, drift })
    ? `${verdict.outcome}, and well since ${isoTime(since)}`
    : 'accepted by Nomad, and not seen to run';
  return `${name} v${pin?.version}, from ${origin}: ${state}`;
}

/** As far as Nomad still knows them. A restart that a person or a template asked for is none. */
async function crashTimes(nomad: NomadClient, { desired }: Assessment): Promise<number[]> {
  const states = (await readAllocations(nomad, desired.key)).flatMap(({ TaskStates }) =>
    Object.values(TaskStates ?? {}),
  );
  return states.flatMap(({ Events }) =>
    (Events ?? []).flatMap(({ Type, Time, FailsTask }, index, all) => {
      const isAsked = all.slice(Math.max(0, index - 2), index).some((one) => one.Type === 'Restart Signaled');
      return FailsTask || (Type === 'Restarting' && !isAsked) ? nanosToMs(Time) : [];
    }),
  );
}
