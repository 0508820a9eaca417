/**
 * Whether a task's output may be shown to someone who has not asked for secrets. A task can print a secret in any form, so
 * no search for it is enough: there must be proof that the task was given none.
 */
import { handedSecret } from '../../decide/node-secrets.js';
import { packMetaOf } from '../../decide/pack-meta.js';
import { earlierVersionsOf } from '../../decide/rollback.js';
import { keepsFiles, linesGivenToTasks, readsNodeMeta, secretSetting } from '../../decide/task-settings.js';
import type { DesiredJob } from '../../model/desired.js';
import type { LiveJob } from '../../model/job.js';
import { PublicText } from '../../model/public-text.js';
import { isAllFromGit, type JobRecord, mayHoldPrivate } from '../../model/record.js';
import { oneLine } from '../../model/text.js';
import type { NomadClient } from '../../nomad/client.js';
import { readSubmission, readVersions } from '../../nomad/jobs.js';
import { pinOf } from './submit.js';

export interface Provenance {
  readonly record: JobRecord | null;
  /** The job's committed files, as far as they can be had here. */
  files(record: JobRecord): Promise<PublicText>;
}

/** For a process that has rendered the job. */
export function renderedProvenance(record: JobRecord | null, desired: DesiredJob | undefined): Provenance {
  const files = async ({ commit }: JobRecord): Promise<PublicText> =>
    (commit === null ? null : await desired?.load().catch(() => null))?.publicText ?? new PublicText([]);
  return { record, files };
}

/** `job` is the version that the task ran, or the child. Null if the output may be shown. */
export async function whyWithheld(nomad: NomadClient, job: LiveJob, given: Provenance): Promise<string | null> {
  const { record } = given;
  const handed = handedSecret(job);
  if (handed) return `the job's tasks are given ${handed}`;
  if (!record) return 'Drover did not deploy the job, and cannot tell which of its settings are secret';
  if (mayHoldPrivate(record)) return 'the job has taken a value from outside Git';
  if (readsNodeMeta(job)) return "the job's tasks are given their node's metadata";
  // Drover keeps these as it finds them, so even its own version may have someone's value there.
  if (Object.keys(packMetaOf(job)).length > 0) return "the job has Nomad Pack's meta, which can be set outside Git";
  if (keepsFiles(job)) return 'the job has a sticky disk or a volume, which may hold what an earlier version was given';
  if (!(await standsInGit(nomad, job, record, given)))
    return record.commit === null
      ? 'the job was deployed from a checkout with uncommitted files'
      : `a setting of the ${job.ParentID ? 'run' : 'job'} is not known to stand in Git`;
  // Only now is it known that the setting's name may be said.
  const secret = secretSetting(job);
  return secret === undefined ? null : `a setting of the job looks like a secret: ${oneLine(secret)}`;
}

async function standsInGit(nomad: NomadClient, job: LiveJob, record: JobRecord, given: Provenance): Promise<boolean> {
  const marks = fingerprintsFromGit(record);
  const isFromGit = (version: LiveJob): boolean => marks.has(pinOf(version, record.keepCount).fingerprint);
  if (isFromGit(job)) return true;
  const versions = await readVersions(nomad, record.key);
  const proven = new Set(versions.filter(isFromGit).flatMap(linesGivenToTasks));
  const rest = linesGivenToTasks(job).filter((line) => !proven.has(line));
  if (rest.length === 0) return true;
  const [files, stored] = await Promise.all([given.files(record), storedSource(nomad, record, versions)]);
  const publicText = files.with(stored);
  return rest.every((line) => publicText.has(line));
}

/** Of the versions that Drover made of nothing but Git. */
function fingerprintsFromGit(record: JobRecord): Set<string | null | undefined> {
  const { pin, undo } = record.rollout;
  return new Set([
    isAllFromGit(record) ? pin?.fingerprint : null,
    // After a revert in Nomad, someone may have changed the version again.
    undo?.to.fromGit && undo.by !== 'revert' ? undo.pin?.fingerprint : null,
    ...earlierVersionsOf(record).map(({ fromGit, fingerprint }) => (fromGit ? fingerprint : null)),
  ]);
}

/** Drover leaves values from outside Git out of the source that it stores. The `nomad` command does not. */
async function storedSource(
  nomad: NomadClient,
  { key, commit, rollout }: JobRecord,
  versions: readonly LiveJob[],
): Promise<string[]> {
  const own = versions.find(({ JobModifyIndex }) => JobModifyIndex === rollout.pin?.jobModifyIndex);
  if (!own || commit === null || rollout.cause === 'found' || own.JobModifyIndex <= rollout.baseIndex) return [];
  const submission = await readSubmission(nomad, key, own.Version);
  return [submission?.Source ?? '', submission?.Variables ?? ''];
}
