import type { Cluster } from '../../cluster/cluster.js';
import { judgeAnswer } from '../../decide/readings.js';
import type { DesiredJob } from '../../model/desired.js';
import { keyText } from '../../model/identity.js';
import { keepsRunning, kindOf } from '../../model/job.js';
import { fillQuery, isQuery } from '../../model/verification.js';
import { readJob } from '../../nomad/jobs.js';
import { readAllocations } from '../../nomad/rollouts.js';
import { candidateOf } from './verifier.js';

type Checked = Pick<DesiredJob, 'key' | 'settings'>;

export interface CheckProblem {
  /** It has no value in it: anyone who can open a pull request may read it. */
  readonly words: string;
  /** No version could ever pass. */
  readonly isFatal: boolean;
  readonly isMalformed: boolean;
}

export interface Trial {
  /** Queries are asked about the version that runs, which should have data. */
  readonly live: boolean;
  /** Jobs that will be registered by then. */
  readonly coming: readonly Pick<DesiredJob, 'key'>[];
}

/** Asks each of the job's queries once, and looks for its smoke tests. */
export async function tryChecks(cluster: Cluster, desired: Checked, { live, coming }: Trial): Promise<CheckProblem[]> {
  const smokes = desired.settings.verify.flatMap((check) => (isQuery(check) ? [] : check));
  const missing = smokes.map(async ({ name, job: id }): Promise<CheckProblem[]> => {
    const key = { ...desired.key, id };
    const job = coming.some((one) => keyText(one.key) === keyText(key)) || (await readJob(cluster.nomad, key));
    if (job === true || (job?.ParameterizedJob && !job.Stop)) return [];
    return [
      { words: `check "${name}": there is no parameterized job "${id}" to dispatch`, isFatal: true, isMalformed: true },
    ];
  });
  return (await Promise.all([tryQueries(cluster, desired, { live }), ...missing])).flat();
}

async function tryQueries(
  { nomad, prometheus }: Cluster,
  { key, settings }: Checked,
  { live }: Pick<Trial, 'live'>,
): Promise<CheckProblem[]> {
  const queries = settings.verify.filter(isQuery);
  if (queries.length === 0) return [];
  const job = live ? await readJob(nomad, key) : null;
  if (job && !keepsRunning(kindOf(job))) return [];
  const candidate = candidateOf(key, job, { allocations: job ? await readAllocations(nomad, key) : [] });
  const problems = queries.map(async (check): Promise<CheckProblem[]> => {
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
