/** Finds a job's values from outside Git with no checkout. Drover leaves them out of the source that Nomad stores. */
import { piecesByHand } from '../../decide/redactor.js';
import type { LiveJob } from '../../model/job.js';
import { PublicText } from '../../model/public-text.js';
import type { JobRecord } from '../../model/record.js';
import type { NomadClient } from '../../nomad/client.js';
import { readSubmission } from '../../nomad/jobs.js';
import type { LogQuery } from './choose.js';
import type { Masking } from './reader.js';

export function maskingByStoredSource(nomad: NomadClient, { key, record }: LogQuery): Masking {
  const privateIn = async (job: LiveJob): Promise<string[]> => {
    // `hadPrivate` is there, if only as false, while the job has an ordinary `--var`.
    const hasOutside = record !== null && (record.hadSecrets || record.hadPrivate !== undefined);
    if (!hasOutside && job.Version === record?.rollout.pin?.version) return [];
    // A version that scaling made has no source, and the `nomad` command stores its variables wherever they came from.
    const submitted = record && submittedVersions(record).findLast((version) => version <= job.Version);
    const [own, ours] = await Promise.all([
      readSubmission(nomad, key, job.Version),
      submitted === null || submitted === undefined ? null : readSubmission(nomad, key, submitted),
    ]);
    if (!own && !ours && !hasOutside) return [];
    return piecesByHand(job, new PublicText([own?.Source, ours?.Source, ours?.Variables].map((text) => text ?? '')));
  };
  return { privateIn, isOutsider: false };
}

function submittedVersions({ history, rollout: { pin, cause } }: JobRecord): number[] {
  const ended = history.flatMap(({ version }, at) =>
    /^(submit|heal)$/.test(history[at - 1]?.event ?? '') ? (version ?? []) : [],
  );
  return pin && cause !== 'found' ? [...ended, pin.version] : ended;
}
