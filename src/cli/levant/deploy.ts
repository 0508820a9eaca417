import { DroverError } from '../../model/errors.js';
import { groupsOf, type Job, type Submission } from '../../model/job.js';
import { forcePeriodic } from '../../nomad/children.js';
import { startsAsJsonObject } from '../../render/json.js';
import { withNomad } from './connect.js';
import type { Flags } from './flags.js';
import type { Log } from './log.js';
import { acceptsNoChanges, parseRendered, planRendered } from './plan.js';
import { renderFromFlags } from './render.js';
import { follow, policyOf, register, runChild } from './rollout.js';

export async function deploy(flags: Flags, log: Log): Promise<boolean> {
  const policy = policyOf(flags);
  const rendered = await renderFromFlags(flags, log);
  return withNomad(flags, log, async (invocation) => {
    const parsed = await parseRendered(invocation, rendered);
    checkFlagsSuit(parsed, flags);
    const { key, job, live, differs, mayProceed } = await planRendered(invocation, rendered, parsed);
    if (!mayProceed) return false;
    if (live && !differs && !flags.isOn('force')) {
      // The same job may have failed last time, or may still be rolling out.
      return acceptsNoChanges(invocation) && follow(invocation, key, live, policy);
    }
    // Anyone who can read the job can read its stored source, so a render that holds outside values is not stored.
    const submission: Submission | null =
      log.secrets.size > 0
        ? null
        : { Source: rendered.text, Format: startsAsJsonObject(rendered.text) ? 'json' : 'hcl2' };
    const version = await register(invocation, key, { job, submission, baseIndex: live?.JobModifyIndex ?? 0 });
    if (!(await follow(invocation, key, version, policy))) return false;
    return (
      !flags.isOn('force-batch') || runChild(invocation, () => forcePeriodic(invocation.cluster.nomad, key), policy)
    );
  });
}

function checkFlagsSuit(job: Job, flags: Flags): void {
  const updates = [job.Update, ...groupsOf(job).map((group) => group.Update)] as (
    { Canary?: number | null } | null | undefined
  )[];
  if (flags.count('canary-auto-promote') > 0 && !updates.some((update) => update?.Canary)) {
    throw new DroverError(
      '-canary-auto-promote was given, but the job has no canaries',
      'Set canary in an update block, or leave the flag out.',
    );
  }
  if (flags.isOn('force-batch') && !job.Periodic) {
    throw new DroverError('-force-batch was given, but the job is not periodic', 'Leave the flag out.');
  }
}
