/** Logs and counts what happens to jobs, each change once. */
import { isBad, isGood, isPending } from '../model/outcome.js';
import { entryLabel, type JobResult, type Progress } from '../model/report.js';
import type { Surroundings } from './surroundings.js';

export class Journal {
  /** Rollouts without a last word. */
  private readonly open = new Map<string, { readonly since: number; phase: Progress['phase'] }>();
  /** What was last said of each job that is not well. */
  private readonly unwell = new Map<string, string>();

  constructor(private readonly around: Surroundings) {}

  progress(job: string, { phase, version }: Progress): void {
    const rollout = this.open.get(job);
    if (rollout?.phase === phase) return;
    this.open.set(job, { since: rollout?.since ?? performance.now(), phase });
    this.around.log[phase === 'registering' ? 'info' : 'debug']({ job, version }, phase);
  }

  /** Returns whether it is news. */
  finished(result: JobResult): boolean {
    const { log, metrics, source } = this.around;
    const { outcome, summary, version, file } = result;
    const job = entryLabel(result);
    const rollout = this.open.get(job);
    const name = `${job}\n${file}`;
    const words = isGood(outcome) && outcome !== 'drifted' ? undefined : `${outcome} ${summary}`;
    if (!rollout && this.unwell.get(name) === words) return false;
    if (words === undefined) this.unwell.delete(name);
    else this.unwell.set(name, words);
    log[isBad(outcome) ? 'warn' : 'info']({ job, outcome, version }, summary);
    if (rollout && !isPending(outcome)) {
      this.open.delete(job);
      metrics.rollouts.inc({ source: source.name, outcome });
      metrics.rolloutTime.observe({ source: source.name }, (performance.now() - rollout.since) / 1000);
    }
    return true;
  }

  /** Forgets the jobs that are gone. */
  keepOnly(labels: () => readonly string[]): void {
    if (this.open.size + this.unwell.size === 0) return;
    const kept = new Set(labels());
    for (const job of this.open.keys()) if (!kept.has(job)) this.open.delete(job);
    for (const name of this.unwell.keys()) if (!kept.has(name.slice(0, name.indexOf('\n')))) this.unwell.delete(name);
  }
}
