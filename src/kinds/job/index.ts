/** Jobs as a kind of resource. */
import type { Cluster } from '../../cluster/cluster.js';
import { readStub } from '../../nomad/jobs.js';
import type { JobKind, Permit, Turn } from '../kind.js';
import type { RolloutContext } from './context.js';
import { assessJob, type AssessOptions } from './compare.js';
import { runRollout } from './rollout.js';
import { removeJob } from './stop.js';
import { followStray } from './stray.js';
import { watchRollout } from './tracker.js';

export interface JobOptions extends AssessOptions {
  readonly wantsLogs: boolean;
}

export function jobKind(cluster: Cluster, options: JobOptions): JobKind {
  const toolsOf = (turn: Turn, permit: Permit): Omit<RolloutContext, 'assessment'> => {
    const recall: RolloutContext['recall'] = (commit, key) => options.recall(permit.snapshot(), commit, key);
    return { cluster, turn, permit, wantsLogs: options.wantsLogs, recall };
  };
  return {
    list: (region) => cluster.listJobs(region),
    find: (key) => readStub(cluster.nomad, key),
    compare: (subject, scope) => assessJob(cluster, scope, options, subject),
    apply: (assessment, turn, permit) => runRollout({ ...toolsOf(turn, permit), assessment }),
    watch: (assessment, turn, permit) => watchRollout({ ...toolsOf(turn, permit), assessment }),
    finish: (record, turn, permit) => followStray(toolsOf(turn, permit), record),
    remove: (record, turn, permit) => removeJob(cluster, record, turn, permit),
  };
}
