/** Writing the old value back restarts only the tasks that still run. This has Nomad replace those that the new one killed. */
import type { Baseline, Reading } from '../../decide/resources/restarts.js';
import { withRollout } from '../../decide/resources/records.js';
import { describeError } from '../../model/errors.js';
import { type JobKey, keyText } from '../../model/identity.js';
import { groupsOf, type LiveJob, type TaskGroup } from '../../model/job.js';
import type { NomadClient } from '../../nomad/client.js';
import { isNomadError } from '../../nomad/errors.js';
import { jobCall, readSubmission, readVersions, registerJob } from '../../nomad/jobs.js';
import { awaitScheduler, emptyGroups } from '../job/vacate.js';
import type { Rollout } from './rollout.js';

const SCALING = 'it is being scaled to 0 and back, since it does not reschedule';

export class Reviver {
  /** The failed allocations that Nomad has been asked to replace. */
  private readonly asked = new Set<string>();

  constructor(
    private readonly nomad: NomadClient,
    private readonly rollout: Rollout,
    private readonly signal: AbortSignal,
  ) {}

  /** Gives why the job cannot count as well at this look, if there is a reason beyond its allocations. */
  async revive(baseline: Baseline, reading: Reading): Promise<string | null> {
    try {
      return reading.job && !reading.job.Stop && baseline.lasts
        ? await this.step(baseline, reading.job, reading)
        : null;
    } catch (error) {
      if (isNomadError(error, 'forbidden', 'refused')) return describeError(error);
      throw error;
    }
  }

  private async step(baseline: Baseline, job: LiveJob, { allocations }: Reading): Promise<string | null> {
    const { key } = baseline;
    const emptiedAt = this.rollout.record.rollout.undoing?.emptied[keyText(key)];
    const own = new Set(Object.values(baseline.allocations).map(({ group }) => group));
    if (emptiedAt === job.Version - 1 && groupsOf(job).some(({ Name, Count }) => Count === 0 && own.has(Name))) {
      return this.refill(key, job).then(() => SCALING);
    }
    const dead = allocations.filter(
      (one) =>
        one.ClientStatus === 'failed' &&
        one.DesiredStatus === 'run' &&
        !one.NextAllocation &&
        (one.ID in baseline.allocations || one.CreateIndex > baseline.newest),
    );
    // With rescheduling off, a failed allocation keeps its place, whatever Nomad is asked.
    const isStuck = ({ Name, ReschedulePolicy: policy }: TaskGroup): boolean =>
      job.Type === 'service' && !policy?.Unlimited && !policy?.Attempts && dead.some((one) => one.TaskGroup === Name);
    if (groupsOf(job).some(isStuck) && (emptiedAt ?? job.Version) === job.Version) {
      const isOpen = await this.rollout.update((latest) => {
        const { undoing } = latest.rollout;
        const emptied = { ...undoing?.emptied, [keyText(key)]: job.Version };
        return undoing ? withRollout(latest, { undoing: { ...undoing, emptied } }) : latest;
      });
      if (isOpen) await emptyGroups(this.nomad, key, { live: job, isStuck, signal: this.signal });
      return SCALING;
    }
    if (dead.every(({ ID }) => this.asked.has(ID))) return null;
    const body = { JobID: key.id, EvalOptions: { ForceReschedule: true } };
    await this.nomad.send({ ...jobCall(key, '/evaluate', 'reschedule job', 'submit-job'), method: 'POST', body });
    for (const { ID } of dead) this.asked.add(ID);
    return null;
  }

  private async refill(key: JobKey, emptied: LiveJob): Promise<void> {
    const { nomad } = this;
    await awaitScheduler(nomad, key, { after: emptied.JobModifyIndex - 1, signal: this.signal });
    const job = (await readVersions(nomad, key)).find(({ Version }) => Version === emptied.Version - 1);
    const submission = job && (await readSubmission(nomad, key, job.Version));
    if (job) await registerJob(nomad, key, { job, submission: submission ?? null, baseIndex: emptied.JobModifyIndex });
  }
}
