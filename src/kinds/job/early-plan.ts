/** Nomad cannot plan a job until its namespace and its pool exist, and one commit may bring all three. */
import { describeChanges, type RawChange } from '../../decide/changes.js';
import type { Catalog } from '../../decide/resources/needs.js';
import type { JobKey } from '../../model/identity.js';
import type { DiffField, Job, LiveJob } from '../../model/job.js';
import type { NomadClient } from '../../nomad/client.js';
import { missingForJob } from '../../nomad/errors.js';
import { jobCall, planJob } from '../../nomad/jobs.js';

interface Planning {
  readonly key: JobKey;
  readonly job: Job;
  readonly live: LiveJob | null;
  readonly catalog: Catalog;
}

/** Null unless `refusal` is about something that Git has. `problems` are what else Nomad has against the job. */
export async function planBeforeItsPlace(
  nomad: NomadClient,
  { key, job, live, catalog }: Planning,
  refusal: string,
): Promise<{ problems: string[]; changes: RawChange[] } | null> {
  const isComing = (problem: string): boolean => {
    const missing = missingForJob(problem);
    return missing !== null && catalog.find(key, [missing.kind, missing.name]).length > 0;
  };
  if (!isComing(refusal)) return null;
  const call = {
    ...jobCall(key, '', 'validate job'),
    path: '/v1/validate/job',
    method: 'POST',
    body: { Job: job },
  } as const;
  const { ValidationErrors } = await nomad.json<{ ValidationErrors: string[] | null }>(call);
  const problems = (ValidationErrors ?? []).filter((problem) => !isComing(problem));
  if (!live || problems.length > 0) return { problems, changes: [] };

  const { Diff } = await planJob(nomad, key, { ...job, NodePool: live['NodePool'] });
  const move: DiffField = {
    Type: 'Edited',
    Name: 'NodePool',
    Old: String(live['NodePool']),
    New: String(job['NodePool']),
  };
  return {
    problems,
    changes: describeChanges({ ...Diff, Type: 'Edited', Fields: [...(Diff?.Fields ?? []), move] }, job, live),
  };
}
