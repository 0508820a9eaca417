/** Finds a job's values from outside Git with no checkout. Drover leaves them out of the source that Nomad stores. */
import { wordsByHand } from '../../decide/redactor.js';
import type { LiveJob } from '../../model/job.js';
import { PublicText } from '../../model/public-text.js';
import { type JobRecord, tookOutsideValues } from '../../model/record.js';
import type { NomadClient } from '../../nomad/client.js';
import { readSubmission } from '../../nomad/jobs.js';
import type { LogQuery } from './choose.js';
import type { Masking } from './reader.js';

/** `included` gives the files that the job read from Git, as far as they can be had here. */
export function maskingByStoredSource(
  nomad: NomadClient,
  { key, record }: LogQuery,
  included: (record: JobRecord) => Promise<readonly string[]>,
): Masking {
  const privateIn = async (job: LiveJob): ReturnType<Masking['privateIn']> => {
    const hasOutside = record !== null && tookOutsideValues(record);
    if (!hasOutside && job.Version === record?.rollout.pin?.version) return null;
    // A version that scaling made has no source, and the `nomad` command stores its variables wherever they came from.
    const submitted = record && submittedVersions(record).findLast((version) => version <= job.Version);
    const [own, ours] = await Promise.all([
      readSubmission(nomad, key, job.Version),
      submitted === null || submitted === undefined ? null : readSubmission(nomad, key, submitted),
    ]);
    if (!own && !ours && !hasOutside) return null;
    const files = record ? await included(record) : [];
    const texts = [own?.Source, ours?.Source, ours?.Variables, ...files].map((text) => text ?? '');
    const publicText = new PublicText(texts);
    return { values: wordsByHand(job, publicText), publicText };
  };
  return { privateIn, withholds: '--show-secrets shows it' };
}

function submittedVersions({ history, rollout: { pin, cause } }: JobRecord): number[] {
  const ended = history.flatMap(({ version }, at) =>
    /^(submit|heal)$/.test(history[at - 1]?.event ?? '') ? (version ?? []) : [],
  );
  return pin && cause !== 'found' ? [...ended, pin.version] : ended;
}
