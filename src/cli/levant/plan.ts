import { describeChanges } from '../../decide/changes.js';
import { withLiveCounts } from '../../decide/counts.js';
import { maskChanges } from '../../decide/mask.js';
import { unplaceableIn } from '../../decide/placement.js';
import { madeFromOutside } from '../../decide/redactor.js';
import { FileError, UnavailableError } from '../../model/errors.js';
import type { JobKey } from '../../model/identity.js';
import { groupsOf, type Job, type LiveJob } from '../../model/job.js';
import type { Plan } from '../../model/live.js';
import { textsIn } from '../../model/public-text.js';
import { splitWarnings } from '../../nomad/errors.js';
import { planJob, readJob } from '../../nomad/jobs.js';
import { createParser } from '../../nomad/parse.js';
import { parseJobText } from '../../render/formats/levant/job-text.js';
import { diffLines } from '../../report/formats/diff-lines.js';
import { type Invocation, keyOf, warnIfManaged, withNomad } from './connect.js';
import type { Flags } from './flags.js';
import type { Log } from './log.js';
import { provenError, type Rendered, renderFromFlags } from './render.js';

const PLAN_TRIES = 5;

export interface Planned {
  readonly key: JobKey;
  /** As it would be registered. */
  readonly job: Job;
  readonly live: LiveJob | null;
  readonly differs: boolean;
  /** False if it does not fit, and -exit-on-failure forbids trying. */
  readonly mayProceed: boolean;
}

export async function plan(flags: Flags, log: Log): Promise<boolean> {
  const rendered = await renderFromFlags(flags, log);
  return withNomad(flags, log, async (invocation) => {
    const { differs, mayProceed } = await planRendered(invocation, rendered, await parseRendered(invocation, rendered));
    return differs ? mayProceed : acceptsNoChanges(invocation);
  });
}

export function acceptsNoChanges({ flags, log }: Invocation): boolean {
  const accepted = flags.isOn('ignore-no-changes');
  if (accepted) log.write('info', 'no changes');
  else log.write('error', 'no changes. Pass -ignore-no-changes if that is no failure.');
  return accepted;
}

export async function parseRendered({ cluster, log }: Invocation, rendered: Rendered): Promise<Job> {
  const { nomad, settings } = cluster;
  const { text, file, sourcePosition, publicText } = rendered;
  const job = await parseJobText({
    text,
    file,
    locate: sourcePosition,
    parse: createParser(nomad),
    namespace: settings.namespace,
    folder: '.',
  }).catch((error: unknown) => Promise.reject(error instanceof FileError ? provenError(error, rendered, log) : error));
  const key = log.isOpen(job.ID) ? {} : { ID: '' };
  if (log.secrets.size > 0) log.made = madeFromOutside({ job: { ...job, ...key }, publicText }, [...log.secrets]);
  return job;
}

/** Compares the job with the live one, and logs what registering it would do. */
export async function planRendered(invocation: Invocation, rendered: Rendered, parsed: Job): Promise<Planned> {
  const { flags, log } = invocation;
  const key = await keyOf(invocation, parsed);
  await warnIfManaged(invocation, key);
  const { job, live, dryRun } = await planAgainstLive(invocation, key, {
    ...parsed,
    Region: key.region,
    Namespace: key.namespace,
  });
  groupsOf(job).forEach(({ Name, Count }, index) => {
    if (Count == null || Count === (groupsOf(parsed)[index]?.Count ?? Count)) return;
    log.write('info', `group "${Name}" keeps its count of ${Count}; -force-count would use the template's`);
  });
  const changes = maskChanges(describeChanges(dryRun.Diff, job, live), {
    secrets: [...log.secrets],
    publicText: rendered.publicText.with(log.secrets.size === 0 ? textsIn(parsed) : []),
    flagValues: [],
    // These commands keep no ledger, and take over any job that they are given.
    showsLive: true,
    showSecrets: flags.isOn('show-secrets'),
  });
  for (const { sign, text } of diffLines(changes)) log.write('info', `${sign} ${text}`);
  for (const warning of splitWarnings(dryRun.Warnings)) log.write('warn', `Nomad: ${warning}`);
  const differs = changes.length > 0;
  return { key, job, live, differs, mayProceed: !differs || checkPlacement(invocation, dryRun, job) };
}

async function planAgainstLive(
  { cluster, flags }: Invocation,
  key: JobKey,
  wanted: Job,
): Promise<{ job: Job; live: LiveJob | null; dryRun: Plan }> {
  for (let tries = 0; tries < PLAN_TRIES; tries++) {
    const live = await readJob(cluster.nomad, key);
    const keepsCounts = !flags.isOn('force-count') && !live?.Stop && live?.Status !== 'dead';
    const job = withLiveCounts(wanted, keepsCounts ? live : null, ['*']);
    const dryRun = await planJob(cluster.nomad, key, job);
    if (dryRun.JobModifyIndex === (live?.JobModifyIndex ?? 0)) return { job, live, dryRun };
  }
  throw new UnavailableError('the job keeps changing while it is planned', 'Try again.');
}

/** Logs what will not fit. False if that ends the command. */
export function checkPlacement({ flags, log }: Invocation, dryRun: Plan, job: Job): boolean {
  const reasons = unplaceableIn(dryRun, job);
  for (const reason of reasons) log.write('warn', reason);
  if (reasons.length === 0 || !flags.isOn('exit-on-failure')) return true;
  log.write('error', 'the job does not fit, so nothing is registered', { outcome: 'unplaceable' });
  return false;
}
