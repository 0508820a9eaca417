import type { JobResult, Progress } from '../model/report.js';

export interface ReconcileOptions {
  /** The operator: drift stands for `heal_after`, setbacks are tried again, and a verdict stays what it was. */
  readonly continuous: boolean;
  /** Write nothing. */
  readonly dryRun: boolean;
  readonly ignoreWindows: boolean;
  readonly allowMassPrune: boolean;
  readonly waitForPromotion: boolean;
  /** Null: as drover.toml says. */
  readonly concurrency: number | null;
  /** Who is running this, for the history. */
  readonly actor: string;
}

export interface ReconcileListener {
  /** `label` is the job's key as text. */
  progress?(label: string, progress: Progress): void;
  /** A job has a result, or a different one. */
  finished?(result: JobResult, stderrTail: readonly string[]): void;
  notice?(text: string): void;
  /** `jobs()` would now give something else. Calls are spaced out. */
  changed?(): void;
  /** Another pass is needed: a newer commit was seen in the ledger, or a region has come back. */
  stale?(): void;
}
