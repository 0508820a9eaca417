import type { SourceId } from './identity.js';
import type { JobResult } from './report.js';
import type { LoggedStatus } from './status-log.js';

/** What one owner and source has come to, as one region remembers it. A stored format: see docs/ledger.md. */
export interface Head {
  readonly owner: string | null;
  readonly source: SourceId;
  /** The newest commit seen: its committer time, and when a pass first saw it. */
  readonly commit: { readonly sha: string; readonly time: number; readonly seenAt: number } | null;
  /** Where its jobs go, so that a region that is down is not taken for a typing error. */
  readonly regions: readonly string[];
  readonly statuses: readonly LoggedStatus[];
  /** Outcomes of the last whole pass that no job's record holds, such as `waiting` and `invalid`. */
  readonly standing: { readonly at: number; readonly results: readonly JobResult[] };
}
