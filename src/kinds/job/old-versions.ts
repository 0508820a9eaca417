/** A record from before Drover listed earlier versions knows them by number and commit. This finds out what they were. */
import { withLiveCounts } from '../../decide/counts.js';
import { withPackMeta } from '../../decide/pack-meta.js';
import { knownByCommitAlone, lacksEarlierVersions, notedEarlierVersions } from '../../decide/rollback.js';
import { DroverError, UnavailableError } from '../../model/errors.js';
import type { LiveJob } from '../../model/job.js';
import type { EarlierVersion, JobRecord } from '../../model/record.js';
import type { NomadClient } from '../../nomad/client.js';
import { isNomadError } from '../../nomad/errors.js';
import { readJob, readVersions } from '../../nomad/jobs.js';
import type { Recall } from './restore.js';
import { changesAgainst, pinOf } from './submit.js';

/** The list that the record should have, while Nomad still has those versions. Undefined if it needs none. */
export async function noteEarlierVersions(
  nomad: NomadClient,
  record: JobRecord,
): Promise<EarlierVersion[] | undefined> {
  if (!lacksEarlierVersions(record)) return undefined;
  const kept = (await readVersions(nomad, record.key)).map((one) => pinOf(one, record.keepCount));
  return notedEarlierVersions(record, kept);
}

/** Of the versions that Nomad dropped before they were noted, the last whose commit gives the live job. */
export async function findByCommit(
  { nomad, recall }: { nomad: NomadClient; recall: Recall },
  record: JobRecord,
  liveIndex: number,
): Promise<EarlierVersion | null> {
  const candidates = knownByCommitAlone(record);
  const live = candidates.length > 0 ? await readJob(nomad, record.key) : null;
  const gives = async (commit: string, job: LiveJob): Promise<boolean> => {
    const then = await recall(commit, record.key);
    const wanted = withLiveCounts(withPackMeta((await then.load()).job, job, then.inputs), job, record.keepCount);
    const changes = job.JobModifyIndex === liveIndex ? await changesAgainst(nomad, record.key, wanted, job) : null;
    if (!changes) throw new UnavailableError('it changed while it was compared with earlier commits', 'Try again.');
    return changes.length === 0;
  };
  for (const earlier of candidates.toReversed()) {
    if (live && (await gives(earlier.commit, live).catch(unlessUnavailable))) return earlier;
  }
  return null;
}

/** A commit that is gone or no longer renders is no evidence. An outage must not pass for that, or a revert is healed. */
function unlessUnavailable(error: unknown): false {
  const isOutage = error instanceof UnavailableError && !isNomadError(error, 'refused');
  if (error instanceof DroverError && !isOutage) return false;
  throw error;
}
