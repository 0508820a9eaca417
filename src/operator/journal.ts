/** Logs and counts what happens to jobs, each change once. */
import type { Finding } from '../decide/entry.js';
import { describeError } from '../model/errors.js';
import { isBad, isGood, isPending, type Outcome } from '../model/outcome.js';
import type { JobRecord, Managed } from '../model/record.js';
import { entryLabel, type JobResult, type Located, type Progress } from '../model/report.js';
import { redact } from '../model/secrets.js';
import type { Commit } from '../model/snapshot.js';
import type { Reconciler } from '../reconcile/reconciler.js';
import { type Audit, auditTo } from './audit.js';
import type { Log } from './log.js';

export class Journal {
  /** Rollouts without a last word. */
  private readonly open = new Map<string, { readonly since: number; phase: Progress['phase'] }>();
  /** What was last said of each job that is not well. */
  private readonly unwell = new Map<string, string>();
  private readonly audit: Audit;
  private lastRefused: string | undefined;

  constructor(
    reconciler: Reconciler,
    private readonly log: Log,
    private readonly metrics: SourceMetrics,
  ) {
    this.audit = auditTo(log);
    reconciler
      .on('progress', (job, progress) => this.progress(job, progress))
      .on('result', (result) => this.finished(result))
      .on('applied', (result, work, record) =>
        this.applied(result, work, record, reconciler.survey?.snapshot.commit ?? null),
      );
  }

  /** A heal is nobody's change, and a person's rollback has had its line. A rollout that is resumed may be an earlier commit's. */
  private applied(result: JobResult, work: Finding['work'], record: Managed | null, newest: Commit | null): void {
    const { outcome, summary } = result;
    const resumed = work === 'resume' ? record : null;
    const undo = record && !record.key.kind ? (record as JobRecord).rollout.undo : undefined;
    if (work === 'record' || (resumed && undo && undo.by !== 'check')) return;
    const action =
      work === 'heal' || resumed?.rollout.cause === 'heal' ? 'heal' : work === 'remove' ? 'prune' : 'deploy';
    const commit = action === 'heal' ? null : resumed ? resumed.commit : (newest?.sha ?? null);
    const { author: by = null, subject: reason = null } = (commit === newest?.sha && newest) || {};
    this.audit({ by, action, job: entryLabel(result), commit, reason, result: outcome, summary });
  }

  refused(commit: Commit | null, error: unknown): void {
    if (!commit || commit.sha === this.lastRefused) return;
    const { author: by, sha, subject: reason } = commit;
    this.lastRefused = sha;
    this.audit({
      by,
      action: 'deploy',
      commit: sha,
      reason,
      result: 'refused',
      summary: redact(describeError(error), []),
    });
  }

  private progress(job: string, { phase, version }: Progress): void {
    const rollout = this.open.get(job);
    if (rollout?.phase === phase) return;
    this.open.set(job, { since: rollout?.since ?? performance.now(), phase });
    this.log[['registering', 'writing', 'stopping'].includes(phase) ? 'info' : 'debug']({ job, version }, phase);
  }

  private finished(result: JobResult): void {
    const { outcome, summary, version, file } = result;
    const job = entryLabel(result);
    const rollout = this.open.get(job);
    const name = `${job}\n${file}`;
    const words = isGood(outcome) && outcome !== 'drifted' ? undefined : `${outcome} ${summary}`;
    if (!rollout && this.unwell.get(name) === words) return;
    if (words === undefined) this.unwell.delete(name);
    else this.unwell.set(name, words);
    this.log[isBad(outcome) ? 'warn' : 'info']({ job, outcome, version }, summary);
    if (rollout && !isPending(outcome)) {
      this.open.delete(job);
      this.metrics.judged(outcome, (performance.now() - rollout.since) / 1000);
    }
  }

  /** Forgets the jobs that are gone. */
  keepOnly(resources: readonly Located[]): void {
    if (this.open.size + this.unwell.size === 0) return;
    const kept = new Set(resources.map(entryLabel));
    for (const job of this.open.keys()) if (!kept.has(job)) this.open.delete(job);
    for (const name of this.unwell.keys()) if (!kept.has(name.slice(0, name.indexOf('\n')))) this.unwell.delete(name);
  }
}

/** What one source counts. */
export interface SourceMetrics {
  fetched(result: 'ok' | 'error'): void;
  passed(result: 'ok' | 'error', seconds: number): void;
  judged(outcome: Outcome, seconds: number): void;
}
