import type { Finding } from '../decide/entry.js';
import type { Managed } from '../model/record.js';
import type { JobResult, Progress } from '../model/report.js';

/** What a reconciler tells its owner. */
export interface Events {
  /** `label` is the job's key as text. */
  progress: [label: string, progress: Progress];
  /** A job has a result, or a different one. */
  result: [result: JobResult, stderrTail: readonly string[]];
  /** That result is of a change that Drover made, and not of a version that it found. */
  applied: [result: JobResult, work: Finding['work'], record: Managed | null];
  looking: [name: string];
  notice: [text: string];
  /** `status()` would now give something else. These are spaced out. */
  changed: [];
}
