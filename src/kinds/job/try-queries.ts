import type { Cluster } from '../../cluster/cluster.js';
import { judgeAnswer } from '../../decide/readings.js';
import type { DesiredJob } from '../../model/desired.js';
import { keepsRunning, kindOf } from '../../model/job.js';
import { fillQuery, isQuery } from '../../model/verification.js';
import { readJob } from '../../nomad/jobs.js';
import { readAllocations } from '../../nomad/rollouts.js';
import { candidateOf } from './verifier.js';

export interface QueryProblem {
  /** It has no value in it: anyone who can open a pull request may read it. */
  readonly words: string;
  /** No version could ever pass. */
  readonly isFatal: boolean;
  readonly isMalformed: boolean;
}

/** Asks each of the job's queries once. With `live`, they are asked about the version that runs, which should have data. */
export async function tryQueries(
  { nomad, prometheus }: Cluster,
  { key, settings }: Pick<DesiredJob, 'key' | 'settings'>,
  { live }: { live: boolean },
): Promise<QueryProblem[]> {
  const queries = settings.verify.filter(isQuery);
  if (queries.length === 0) return [];
  const job = live ? await readJob(nomad, key) : null;
  if (job && !keepsRunning(kindOf(job))) return [];
  const candidate = candidateOf(key, job, { allocations: job ? await readAllocations(nomad, key) : [] });
  const problems = queries.map(async (check): Promise<QueryProblem[]> => {
    const answer = await prometheus.ask(key.region, fillQuery(check.query, candidate));
    const { state, note } = judgeAnswer(check, answer);
    const isMalformed = 'problem' in answer && answer.malformed === true;
    const words = `check "${check.name}": ${note}${job || 'problem' in answer ? '' : ', unless only this new job will give it some'}`;
    return state === 'none'
      ? [{ words, isMalformed, isFatal: isMalformed || !prometheus.isConfigured(key.region) }]
      : [];
  });
  return (await Promise.all(problems)).flat();
}
