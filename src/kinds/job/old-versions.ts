/** A record from before Drover listed good versions knows them by number and commit. This finds out what they were. */
import { withLiveCounts } from '../../decide/counts.js';
import { withPackMeta } from '../../decide/pack-meta.js';
import { knownByCommitAlone, lacksGoodVersions, notedGoodVersions } from '../../decide/rollback.js';
import { DroverError, UnavailableError } from '../../model/errors.js';
import type { LiveJob } from '../../model/job.js';
import type { GoodVersion, JobRecord } from '../../model/record.js';
import type { NomadClient } from '../../nomad/client.js';
import { isNomadError } from '../../nomad/errors.js';
import { readJob, readVersions } from '../../nomad/jobs.js';
import type { Recall } from './restore.js';
import { changesAgainst, pinOf } from './submit.js';

/** The list that the record should have, while Nomad still has those versions. Undefined if it needs none. */
export async function noteGoodVersions(nomad: NomadClient, record: JobRecord): Promise<GoodVersion[] | undefined> {
  if (!lacksGoodVersions(record)) return undefined;
  const kept = (await readVersions(nomad, record.key)).map((one) => pinOf(one, record.keepCount));
  return notedGoodVersions(record, kept);
}

/** Of the good versions that Nomad dropped before they were noted, the last whose commit gives the live job. */
export async function findByCommit(
  { nomad, recall }: { nomad: NomadClient; recall: Recall },
  record: JobRecord,
  liveIndex: number,
): Promise<GoodVersion | null> {
  const candidates = knownByCommitAlone(record);
  const live = candidates.length > 0 ? await readJob(nomad, record.key) : null;
  const gives = async (commit: string, job: LiveJob): Promise<boolean> => {
    const then = await recall(commit, record.key);
    const wanted = withLiveCounts(withPackMeta((await then.load()).job, job, then.inputs), job, record.keepCount);
    const changes = job.JobModifyIndex === liveIndex ? await changesAgainst(nomad, record.key, wanted, job) : null;
    if (!changes) throw new UnavailableError('it changed while it was compared with earlier commits', 'Try again.');
    return changes.length === 0;
  };
  for (const good of candidates.toReversed()) {
    if (live && (await gives(good.commit, live).catch(unlessUnavailable))) return good;
  }
  return null;
}

/** A commit that is gone or no longer renders is no evidence. An outage must not pass for that, or a revert is healed. */
function unlessUnavailable(error: unknown): false {
  const isOutage = error instanceof UnavailableError && !isNomadError(error, 'refused');
  if (error instanceof DroverError && !isOutage) return false;
  throw error;
}
