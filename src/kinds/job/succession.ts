/** A job that takes the place of one that Git no longer has may have to wait for it. */
import type { Assessment } from '../../decide/assessment.js';
import { clashBetween } from '../../decide/clash.js';
import { lackOfOutsideValues, withheldNames } from '../../decide/lack.js';
import { isPrunable } from '../../decide/prune.js';
import { failureAction } from '../../decide/results.js';
import type { Survey } from '../../decide/survey.js';
import { keyText } from '../../model/identity.js';
import type { LiveJob } from '../../model/job.js';
import type { JobRecord } from '../../model/record.js';
import type { NomadClient } from '../../nomad/client.js';
import { readJob } from '../../nomad/jobs.js';
import { hasTasksLeft } from './stop.js';

type Wait = Extract<Assessment['action'], { do: 'report' }>;

/** A job that is on its way out, and that still has its ports and volumes. */
interface Occupant {
  readonly record: JobRecord;
  readonly job: LiveJob;
}

export class Succession {
  private readonly occupants = new Map<string, Promise<Occupant[]>>();

  constructor(
    private readonly nomad: NomadClient,
    private readonly survey: Pick<Survey, 'orphans' | 'pruned' | 'project'>,
    private readonly overrides: { readonly resetVars: boolean },
  ) {}

  /** The assessment, or the same as a wait. Never rejects. */
  async applyTo(assessment: Assessment): Promise<Assessment> {
    if (assessment.action.do !== 'apply') return assessment;
    const wait = await this.waitOf(assessment).catch((error: unknown) => failureAction(error, assessment.desired));
    return wait ? { ...assessment, action: wait } : assessment;
  }

  private async waitOf(assessment: Assessment): Promise<Wait | null> {
    return this.waitForMove(assessment) ?? (await this.waitForValue(assessment)) ?? this.waitForRoom(assessment);
  }

  /** A file that has moved may have left the entry that gave it its namespace or region, and would start a second copy. */
  private waitForMove({ desired, record }: Assessment): Wait | null {
    if (record || this.overrides.resetVars) return null;
    const before = this.survey.orphans.find(
      ({ fate, record }) => fate.is === 'unproved' && fate.movedTo === desired.file && record.key.id === desired.key.id,
    );
    if (!before) return null;
    const what = `its file has moved from ${before.record.file}, where it gave ${keyText(before.record.key)}`;
    const way = 'give the new path the same region and namespace in drover.toml, or sync with --reset-vars';
    return { do: 'report', outcome: 'waiting', summary: `${what}; ${way}`, waitsFor: 'moved file' };
  }

  /** A job that is new only because a value from outside Git is missing waits, like one that the lack would change. */
  private async waitForValue({ desired, record }: Assessment): Promise<Wait | null> {
    if (record || this.overrides.resetVars) return null;
    const before = this.survey.orphans.find((one) => one.fate.is === 'displaced' && one.record.file === desired.file);
    if (!before || withheldNames(before.record, desired).length === 0) return null;
    const lack = lackOfOutsideValues(before.record, desired, await desired.load());
    return lack && { do: 'report', outcome: 'waiting', summary: lack.summary, waitsFor: lack.of };
  }

  private async waitForRoom({ desired, stub }: Assessment): Promise<Wait | null> {
    const { key } = desired;
    const occupants = (await this.occupantsIn(key.region)).filter(({ record }) => keyText(record.key) !== keyText(key));
    if (occupants.length === 0) return null;
    const { job } = await desired.load();
    const rivals = occupants.filter((occupant) => clashBetween(job, null, occupant.job) !== undefined);
    const live = rivals.length > 0 && stub ? await readJob(this.nomad, key) : null;
    for (const { record, job: held } of rivals) {
      const what = clashBetween(job, live, held);
      if (what === undefined) continue;
      const name = keyText(record.key);
      const needs = `it needs ${what}, which ${name} still has`;
      if (held.Stop) return { do: 'report', outcome: 'waiting', summary: `${needs} until its allocations have ended` };
      const canPrune = isPrunable(record, { enabled: this.survey.project.prune }) && !record.protect;
      const way = canPrune ? `"drover prune ${name}" stops that job` : 'stop that job with "nomad job stop"';
      return { do: 'report', outcome: 'waiting', summary: `${needs}; ${way}`, waitsFor: 'prune' };
    }
    return null;
  }

  private occupantsIn(region: string): Promise<Occupant[]> {
    let occupants = this.occupants.get(region);
    if (occupants) return occupants;
    const { orphans, pruned } = this.survey;
    const records = [
      ...orphans.filter(({ live, fate }) => live && fate.is !== 'dropped'),
      ...pruned.filter(({ running }) => running),
    ].flatMap(({ record }) => (record.key.region === region ? [record] : []));
    occupants = Promise.all(records.map((record) => this.occupantOf(record))).then((found) => found.flat());
    this.occupants.set(region, occupants);
    occupants.catch(() => this.occupants.delete(region));
    return occupants;
  }

  private async occupantOf(record: JobRecord): Promise<Occupant[]> {
    const job = await readJob(this.nomad, record.key);
    const isOver = !job || ((job.Stop || job['Status'] === 'dead') && !(await hasTasksLeft(this.nomad, record.key)));
    return isOver ? [] : [{ record, job }];
  }
}
