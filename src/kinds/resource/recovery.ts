/** Follows the readers that were not well before a Variable changed, since the new value may be their cure. */
import { mayRead, templatesOf } from '../../decide/resources/readers.js';
import { nextRunIn, type Recovering, recoveryAt } from '../../decide/resources/recovery.js';
import type { Restarted } from '../../decide/transitions.js';
import { readable } from '../../ledger/ledger.js';
import { type JobKey, keyText } from '../../model/identity.js';
import { DEFAULT_JOB_SETTINGS } from '../../model/project.js';
import { isHeld } from '../../model/record.js';
import { readAllocations, readEvaluations } from '../../nomad/rollouts.js';
import type { ResourceContext } from './context.js';
import { isUnwell, type ReaderVitals } from './unwell-readers.js';

export class Recovery {
  private readonly startedAt = performance.now();
  private readonly known = new Map<string, Recovering & { readonly key: JobKey }>();

  constructor(
    private readonly context: ResourceContext,
    /** Of the value that was written. */
    private readonly specHash: string,
  ) {}

  /** Takes one look. Gives whether each reader that is worth the wait has either stayed up or had its time. */
  async isOver(readers: readonly ReaderVitals[]): Promise<boolean> {
    const awaited = readers.filter((one) => !one.isOwn || this.mayBeCured(one.key));
    const all = await Promise.all(awaited.map((one) => this.look(one)));
    return all.every(({ is }) => is !== 'wait');
  }

  /** Those that are not up, or have not stayed up. */
  unwell(readers: readonly ReaderVitals[]): ReaderVitals[] {
    return readers.filter((one) => isUnwell(one) || this.known.get(keyText(one.key))?.is === 'down');
  }

  /** For a good verdict: what became of the readers that were not well. */
  describe(readers: readonly ReaderVitals[]): string[] {
    const unwell = this.unwell(readers);
    const cured = readers.filter((one) => !unwell.includes(one) && this.known.get(keyText(one.key))?.is === 'up');
    const names = (some: readonly ReaderVitals[]): string => some.map(({ key }) => key.id).join(', ');
    return [
      ...(cured.length > 0 ? [`and ${names(cured)} ${cured.length === 1 ? 'has' : 'have'} come up`] : []),
      ...(unwell.length > 0 ? [`while ${names(unwell)} was not up; that job's own outcome says whether it works`] : []),
    ];
  }

  /** What the pass knows of the readers is from before the write, and must be read again before the verdict is told. */
  restarted(others: readonly JobKey[]): Restarted {
    const { permit } = this.context;
    // One that is known to be down stays so, or a look between two crashes would turn it green.
    const changed = [...this.known.values()].filter(
      ({ is, key }) => is !== 'down' || permit.findingOf(key)?.result?.outcome !== 'failed',
    );
    const wanted = [...others, ...changed.map(({ key }) => key)].filter((key) => permit.findingOf(key)?.spec);
    return { type: 'restarted', jobs: [...new Set(wanted.map(keyText))] };
  }

  /** For a job of this pass. Its own change, or a newer value, waits for this rollout to end, and may be the real repair. */
  private mayBeCured(key: JobKey): boolean {
    const { cluster, permit, assessment } = this.context;
    const [record, work] = [readable(cluster.ledger(key.region).record(key)), permit.findingOf(key)?.work];
    const isOutdated = permit.findingOf(assessment.key)?.spec?.specHash !== this.specHash;
    return work !== 'apply' && work !== 'heal' && !isOutdated && !(record && isHeld(record));
  }

  private async look(vitals: ReaderVitals): Promise<Recovering> {
    const { assessment } = this.context;
    const { key, live, state } = vitals;
    const templates = templatesOf(live).filter((one) => mayRead(one, key, assessment.key));
    const delay = Math.max(0, ...templates.map((one) => one.delay));
    const runsIn = state === 'down' ? await this.nextRunOf(key) : 0;
    const { timeout } = assessment.desired?.settings ?? DEFAULT_JOB_SETTINGS;
    const timing = { waited: performance.now() - this.startedAt, timeout };
    const now = recoveryAt(this.known.get(keyText(key)), { vitals, delay, runsIn }, timing);
    this.known.set(keyText(key), { ...now, key });
    return now;
  }

  private async nextRunOf(key: JobKey): Promise<number> {
    const { nomad } = this.context.cluster;
    return nextRunIn(await readAllocations(nomad, key), await readEvaluations(nomad, key), nomad.now(key.region));
  }
}
