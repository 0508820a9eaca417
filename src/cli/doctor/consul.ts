import { howToSeeChecks } from '../../consul/checks.js';
import { runningSince } from '../../decide/health.js';
import type { JobKey } from '../../model/identity.js';
import { groupsOf } from '../../model/job.js';
import { plural } from '../../model/text.js';
import { readJob } from '../../nomad/jobs.js';
import { readAllocations } from '../../nomad/rollouts.js';
import { readChecks } from '../../kinds/job/checks.js';
import type { Cluster } from '../../cluster/cluster.js';
import { type Finding, ok } from './checklist.js';

/** `jobs` have Consul checks that count. Consul hides what a token may not see, so only a check that is found proves much. */
export async function examineConsul(cluster: Cluster, region: string, jobs: readonly JobKey[]): Promise<Finding> {
  if ((await cluster.consul.countNodes(region)) === 0) {
    return { status: 'failed', detail: `Consul shows no node, and so no check. ${howToSeeChecks(region)}` };
  }
  const tried = (await Promise.all(jobs.map((key) => tryChecks(cluster, key)))).filter((one) => one !== null);
  const [problem] = tried.flat();
  if (problem !== undefined) return { status: 'failed', detail: problem };
  if (tried.length > 0) return ok(`the checks of ${plural(tried.length, 'running job')} can be read`);
  return ok('Consul shows its nodes. No job with Consul checks runs yet, so service:read could not be tried');
}

/** What keeps the checks of one allocation in each group from being read. Null if the job does not run. */
async function tryChecks(cluster: Cluster, key: JobKey): Promise<string[] | null> {
  const job = await readJob(cluster.nomad, key);
  if (!job) return null;
  const current = (await readAllocations(cluster.nomad, key)).filter(({ JobVersion }) => JobVersion === job.Version);
  const samples = groupsOf(job).map((group) => {
    const oldestFirst = current.toSorted((a, b) => a.CreateIndex - b.CreateIndex);
    const allocations = oldestFirst.filter((one) => runningSince(one, group) < Infinity).slice(0, 1);
    return readChecks(cluster, key, { job, group, allocations, without: 'nomad' });
  });
  const readings = (await Promise.all(samples)).flat();
  const unread = readings.filter(({ state }) => state === 'unreadable').flatMap(({ reasons }) => reasons);
  return readings.length === 0 ? null : unread.map((reason) => `job "${key.id}", ${reason}`);
}
