/** Jobs as a kind of resource. */
import type { Cluster } from '../../cluster/cluster.js';
import { readStub } from '../../nomad/jobs.js';
import type { CompareOptions, JobKind } from '../kind.js';
import { assessJob } from './compare.js';
import { runRollout } from './rollout.js';
import { removeJob } from './stop.js';
import { watchRollout } from './tracker.js';

export function jobKind(cluster: Cluster, options: CompareOptions & { readonly wantsLogs: boolean }): JobKind {
  const { wantsLogs } = options;
  return {
    list: (region) => cluster.listJobs(region),
    find: (key) => readStub(cluster.nomad, key),
    compare: (subject, scope) => assessJob(cluster, scope, options, subject),
    apply: (assessment, turn, permit) => runRollout({ cluster, assessment, turn, permit, wantsLogs }),
    watch: (assessment, turn, permit) => watchRollout({ cluster, assessment, turn, permit, wantsLogs }),
    remove: (record, turn, permit) => removeJob(cluster, record, turn, permit),
  };
}
