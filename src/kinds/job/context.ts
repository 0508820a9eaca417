import type { Cluster } from '../../cluster/cluster.js';
import type { Assessment } from '../../decide/assessment.js';
import type { Update } from '../../decide/transitions.js';
import type { Phase } from '../../model/report.js';
import type { Redacted } from '../../model/secrets.js';
import type { Permit, Turn } from '../kind.js';
import type { Recall } from './restore.js';

/** One try at acting on one assessment. */
export interface RolloutContext {
  readonly cluster: Cluster;
  readonly assessment: Assessment;
  readonly turn: Turn;
  readonly permit: Permit;
  /** Whether to fetch the stderr of a task that failed. */
  readonly wantsLogs: boolean;
  readonly recall: Recall;
}

/** Progress for a phase in which Nomad has nothing to count yet. */
export function entering(
  phase: Phase,
  permit: Permit,
  reasons: readonly Redacted[] = [],
  version: number | null = null,
): Update {
  const startedAt = permit.attribution().now;
  return { type: 'progress', progress: { phase, healthy: 0, desired: 0, version, startedAt, reasons } };
}
