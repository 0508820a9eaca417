import { DroverError } from '../../model/errors.js';
import { groupsOf, kindOf, type LiveJob, runsToCompletion, type TaskGroup } from '../../model/job.js';
import { planJob, readSubmission } from '../../nomad/jobs.js';
import { findJob, warnIfManaged, withNomad } from './connect.js';
import type { Flags } from './flags.js';
import type { Log } from './log.js';
import { checkPlacement } from './plan.js';
import { follow, policyOf, register } from './rollout.js';

export async function scale(direction: 'in' | 'out', flags: Flags, log: Log): Promise<boolean> {
  const [id, ...extra] = flags.operands;
  if (!id || extra.length > 0) throw new DroverError('expected one job', 'See -help.');
  const [count, percent] = [flags.count('count'), flags.count('percent')];
  if (count > 0 === percent > 0) throw new DroverError('give either -count or -percent, above 0');
  const changed = (from: number): number =>
    from + (direction === 'in' ? -1 : 1) * (count || Math.round((from * percent) / 100));
  const policy = policyOf(flags);

  return withNomad(flags, log, async (invocation) => {
    const { nomad } = invocation.cluster;
    const { key, live } = await findJob(invocation, id);
    // A new version would start a stopped job, and run a finished batch job again.
    if (live.Stop || (live.Status === 'dead' && runsToCompletion(kindOf(live)))) {
      throw new DroverError('the job is not running, so it cannot be scaled', 'Deploy it first.');
    }
    const chosen = chosenGroups(live, flags.text('task-group'));
    const TaskGroups = groupsOf(live).map((group) => {
      if (!chosen.includes(group)) return group;
      const [from, to] = [group.Count ?? 1, changed(group.Count ?? 1)];
      if (to < 0) throw new DroverError(`group "${group.Name}" has a count of ${from}, and cannot lose ${from - to}`);
      log.write('info', `group "${group.Name}": count ${from} → ${to}`);
      return { ...group, Count: to };
    });
    await warnIfManaged(invocation, key);
    const job = { ...live, TaskGroups, VersionTag: null };
    if (!checkPlacement(invocation, await planJob(nomad, key, job), job)) return false;
    const submission = await readSubmission(nomad, key, live.Version);
    return follow(
      invocation,
      key,
      await register(invocation, key, { job, submission, baseIndex: live.JobModifyIndex }),
      policy,
    );
  });
}

function chosenGroups(live: LiveJob, name: string | undefined): readonly TaskGroup[] {
  const chosen = groupsOf(live).filter((group) => name === undefined || group.Name === name);
  if (chosen.length > 0) return chosen;
  throw new DroverError(
    `the job has no group "${name}"`,
    `It has ${groupsOf(live)
      .map((group) => group.Name)
      .join(', ')}.`,
  );
}
