/** What one commit came to. A stored format: see docs/ledger.md before changing it. */
import type { Outcome } from './outcome.js';
import type { JobEntry } from './report.js';
import type { Commit } from './snapshot.js';

export interface CommitJob extends JobEntry {
  /** Null while it has no verdict. */
  readonly outcome: Outcome | null;
  readonly version: number | null;
  readonly reasons: readonly string[];
  /** A late verdict may yet replace this, even once newer commits have come. */
  readonly open: boolean;
}

export interface CommitResults {
  readonly commit: Commit;
  /** Why nothing of it could be deployed. */
  readonly problem: string | null;
  /** The jobs that it changed, and any others that kept it from being green. Problems come first. */
  readonly jobs: readonly CommitJob[];
  /** How many more there was no room for. */
  readonly omitted: number;
  /** A pass without `--only` has been made, so a job that is not listed was well. */
  readonly whole?: boolean;
}
