import { isBad, isPending, type Outcome, type StatusState } from '../../model/outcome.js';
import type { CommitPart } from '../../model/status.js';
import { compareText } from '../../model/text.js';

/** All that is known about a commit at one moment. */
export interface CommitView {
  readonly sha: string;
  readonly branch: string | null;
  /** Closes the pending statuses of older commits. */
  readonly newest: boolean;
  /** Only some jobs were looked at (`--only`), so there is no summary. */
  readonly partial: boolean;
  /** About the whole commit: a broken `drover.toml`, or a newer commit. */
  readonly problem: { readonly state: StatusState; readonly summary: string } | null;
  /** Every job, unless `partial`: none at all, with no `problem`, is a success. */
  readonly jobs: readonly CommitPart[];
  /** By label, in lower case. Such a job leaves `jobs` at the next pass, perhaps before its status was posted. */
  readonly isPruned?: (label: string) => boolean;
}

/** Worst first, and a cause before what follows from it. Null is a job without a verdict. */
const URGENCY: readonly (Outcome | null)[] = [
  'rollback-failed',
  'failed',
  'rolled-back',
  'unplaceable',
  'timed-out',
  'invalid',
  'conflict',
  'unknown',
  'skipped',
  'superseded',
  null,
  'awaiting-promotion',
  'waiting',
];

/** 0 for the outcome that most needs a person. */
export function urgency(outcome: Outcome | null): number {
  const index = URGENCY.indexOf(outcome);
  return index < 0 ? URGENCY.length : index;
}

export function worstFirst(a: CommitPart, b: CommitPart): number {
  return (
    urgency(a.result?.outcome ?? null) - urgency(b.result?.outcome ?? null) ||
    compareText(a.entry.id ?? '', b.entry.id ?? '') ||
    compareText(a.entry.region ?? '', b.entry.region ?? '') ||
    compareText(a.entry.namespace ?? '', b.entry.namespace ?? '') ||
    compareText(a.entry.file, b.entry.file)
  );
}

export function hasFailed({ result }: CommitPart): boolean {
  return result !== null && isBad(result.outcome);
}

/** It may yet fail. */
export function isOpen({ result }: CommitPart): boolean {
  return result === null || isPending(result.outcome);
}
