/** The closer look at one job: read it, and have the scheduler compare it with Git's. */
import type { Inspection } from '../../decide/assessment.js';
import { describeChanges, type RawChange } from '../../decide/changes.js';
import { withLiveCounts } from '../../decide/counts.js';
import { isRollback } from '../../decide/judge.js';
import { DIFF_LINES, hidesLiveText, linesIn, maskChanges, type Masking } from '../../decide/mask.js';
import { isUnproved } from '../../decide/old-records.js';
import { packMetaOf, withPackMeta } from '../../decide/pack-meta.js';
import { unplaceableIn } from '../../decide/placement.js';
import { tidyReasons } from '../../decide/reasons.js';
import { redactorFor, UNMASKED } from '../../decide/redactor.js';
import { refusedUpdate } from '../../decide/refusal.js';
import type { Catalog } from '../../decide/resources/needs.js';
import { canaryUpdates } from '../../decide/verify.js';
import type { DesiredJob } from '../../model/desired.js';
import { UnavailableError } from '../../model/errors.js';
import { groupsOf, type Job, kindOf, type LiveJob } from '../../model/job.js';
import type { JobRecord } from '../../model/record.js';
import type { Change } from '../../model/report.js';
import { type Redacted, shortened } from '../../model/secrets.js';
import type { NomadClient } from '../../nomad/client.js';
import { isNomadError, type NomadError, splitWarnings, tidy } from '../../nomad/errors.js';
import { planJob, readJob, readVersions } from '../../nomad/jobs.js';
import { readDeployments } from '../../nomad/rollouts.js';
import { digest, specText } from '../../render/hash.js';
import { planBeforeItsPlace } from './early-plan.js';
import { withMadeSecrets } from './made-secrets.js';
import { plannedEffect } from './planned-effect.js';
import { pinOf } from './submit.js';

const LONGEST_REFUSAL = 700;
const LARGE_VALUE = 64 * 1024;

const NOTHING = { differs: false, refusal: null, changes: [], effect: null, unplaceable: [], warnings: [] } as const;

/** How much of the live job a diff may show. */
export interface Audience extends Pick<Masking, 'showsLive' | 'showSecrets' | 'privateLive' | 'hadOutside'> {
  /** The job's files at the commit that deployed the live version. */
  readonly deployedTexts: () => Promise<readonly string[]>;
  /** How many more lines of long texts the pass may show, which all its jobs share. */
  readonly room: { lines: number };
}

export async function inspectJob(
  nomad: NomadClient,
  desired: DesiredJob,
  record: JobRecord | null,
  audience: Audience,
  catalog: Catalog,
): Promise<Inspection> {
  for (let tries = 0; tries < 5; tries++) {
    const live = await readJob(nomad, desired.key);
    const undoesOurs = live !== null && (await isUnrecordedRollback(nomad, record, live));
    const seen = { undoesOurs, live: live && describeLive(live, desired), counts: live && countsOf(live) };
    // Scaled, or put back as it was. No plan is needed, which would find a difference in a job that renders the time.
    const { pin, diverges } = record?.rollout ?? {};
    if (
      record?.specHash === desired.specHash &&
      pin &&
      pin.fingerprint === seen.live?.fingerprint &&
      !diverges?.length &&
      !(isUnproved(record) && (await rendersAsRecorded(desired)))
    ) {
      return { ...NOTHING, ...seen };
    }
    const planned = await planAgainst(nomad, desired, live, { ...audience, catalog });
    if (planned) return { ...planned, ...seen };
  }
  throw new UnavailableError('it keeps changing while it is compared with Git', 'Try again.');
}

/** A job that renders the time does not, and a plan proves nothing about it. */
async function rendersAsRecorded(desired: DesiredJob): Promise<boolean> {
  return digest(specText((await desired.load()).job)) === desired.specHash;
}

/** A verdict that has followed the rollback says so itself. One on canaries that Drover aborted has not. */
async function isUnrecordedRollback(nomad: NomadClient, record: JobRecord | null, live: LiveJob): Promise<boolean> {
  const { pin, verdict } = record?.rollout ?? {};
  if (!record || (verdict?.final && verdict.outcome !== 'failed') || pin?.version !== live.Version - 1) return false;
  const [deployments, versions] = await Promise.all([
    readDeployments(nomad, record.key),
    readVersions(nomad, record.key),
  ]);
  return isRollback(live, { deployments, versions });
}

function describeLive(live: LiveJob, desired: DesiredJob): Inspection['live'] {
  return {
    ...pinOf(live, desired.settings.keepCount),
    kind: kindOf(live),
    stopped: live.Stop === true,
    hasIdleGroup: groupsOf(live).some((group) => group.Count === 0),
  };
}

function countsOf(live: LiveJob): Job {
  return {
    ID: live.ID,
    Meta: packMetaOf(live),
    TaskGroups: groupsOf(live).map(({ Name, Count }) => ({ Name, Count })),
  };
}

/** Null if the job changed between the read and the plan. */
async function planAgainst(
  nomad: NomadClient,
  desired: DesiredJob,
  live: LiveJob | null,
  { catalog, ...audience }: Audience & { readonly catalog: Catalog },
): Promise<Omit<Inspection, 'live' | 'counts' | 'undoesOurs'> | null> {
  const rendered = await desired.load();
  const job = withLiveCounts(withPackMeta(rendered.job, live, desired.inputs), live, desired.settings.keepCount);
  try {
    const plan = await planJob(nomad, desired.key, job);
    if (plan.JobModifyIndex !== (live?.JobModifyIndex ?? 0)) return null;
    const changes = describeChanges(plan.Diff, job, live);
    const refused = live && refusedUpdate(live, job);
    const [unplaceable, warnings] = [unplaceableIn(plan, job), splitWarnings(plan.Warnings)];
    const isQuoting = refused || unplaceable.length + warnings.length > 0;
    const redact = audience.showSecrets
      ? UNMASKED
      : redactorFor(isQuoting ? await withMadeSecrets(desired, job) : [], job);
    return {
      differs: changes.length > 0,
      onlyCounts: changes.every(({ keys }) => keys.join() === 'group,count'),
      onlyAutoRevert: changes.every(({ keys }) => keys.at(-1) === 'auto_revert'),
      hasCanaries: canaryUpdates(job).length > 0,
      onlyStopped: changes.length === 1 && live?.Stop === true && !job.Stop,
      refusal: refused === null ? null : redact(`${desired.file}: ${refused}`),
      changes: await shownChanges(changes, { ...rendered, ...audience, secrets: desired.secrets }),
      effect: await plannedEffect(nomad, desired.key, job, plan),
      unplaceable: tidyReasons(unplaceable, redact),
      warnings: [...rendered.warnings, ...tidyReasons(warnings, redact)],
    };
  } catch (error) {
    if (!isNomadError(error, 'refused')) throw error;
    const early = await planBeforeItsPlace(nomad, { key: desired.key, job, live, catalog }, error.detail);
    if (!early)
      return { ...NOTHING, differs: true, refusal: await refusalOf(error, desired, job), warnings: rendered.warnings };
    const { problems, changes } = early;
    return {
      ...NOTHING,
      differs: true,
      refusal: problems.length > 0 ? await refusalOf({ detail: problems.join('\n') }, desired, job) : null,
      changes: await shownChanges(changes, { ...rendered, ...audience, secrets: desired.secrets }),
      warnings: rendered.warnings,
    };
  }
}

/** Git is asked only if today's files leave something masked, or if finding that out would cost more than asking. */
async function shownChanges(changes: readonly RawChange[], given: Masking & Audience): Promise<Change[]> {
  const lines = changes.reduce((sum, change) => sum + linesIn(change.old) + linesIn(change.new), 0);
  const mostLines = Math.min(lines, DIFF_LINES.ofJob, given.room.lines + DIFF_LINES.free);
  given.room.lines -= Math.max(0, mostLines - DIFF_LINES.free);
  const masking = { ...given, mostLines };
  const isLarge = mostLines === lines && changes.some(({ old }) => (old?.length ?? 0) > LARGE_VALUE);
  const shown = isLarge ? null : maskChanges(changes, masking);
  if (shown && !hidesLiveText(shown)) return shown;
  const earlier = await masking.deployedTexts();
  if (shown && earlier.length === 0) return shown;
  return maskChanges(changes, { ...masking, publicText: masking.publicText.with(earlier) });
}

/** It is masked under `--show-secrets` too, since `sync` posts it as a commit status. */
export async function refusalOf(error: Pick<NomadError, 'detail'>, desired: DesiredJob, job: Job): Promise<Redacted> {
  const redact = redactorFor(await withMadeSecrets(desired, job), job);
  return shortened(redact(`${desired.file}: Nomad refuses it: ${tidy(redact(error.detail))}`), LONGEST_REFUSAL);
}
