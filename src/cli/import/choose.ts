/** Which live jobs `import` writes out. */
import { jobMatcher } from '../../config/select.js';
import { type JobKey, keyText } from '../../model/identity.js';
import { idProblem } from '../../model/job-id.js';
import type { JobStub } from '../../model/live.js';
import type { NomadClient } from '../../nomad/client.js';
import { listJobs } from '../../nomad/jobs.js';

export interface LeftOut extends JobKey {
  readonly summary: string;
}

export interface Choice {
  readonly keys: readonly JobKey[];
  readonly leftOut: readonly LeftOut[];
}

export async function chooseJobs(nomad: NomadClient, regions: string[], only: readonly string[]): Promise<Choice> {
  const selects = jobMatcher(only);
  // A wildcard in place of the id takes in jobs that nobody has thought of.
  const naming = only.filter((glob) => !/[*?[][^/]*$|\/$/.test(glob));
  const isNamed = naming.length > 0 ? jobMatcher(naming) : () => false;
  const lists = await Promise.all(regions.map(async (region) => ({ region, ...(await listJobs(nomad, region, '*')) })));
  const [keys, leftOut]: [JobKey[], LeftOut[]] = [[], []];
  for (const { region, value: stubs } of lists) {
    for (const stub of stubs) {
      const key = { region, namespace: stub.Namespace, id: stub.ID };
      const job = { ...key, file: keyText(key) };
      if (stub.ParentID || stub.Stop || !selects(job)) continue;
      const finished = hasFinished(stub) && !isNamed(job);
      const summary = idProblem(key.id) ?? (finished ? FINISHED : undefined);
      if (summary === undefined) keys.push(key);
      else leftOut.push({ ...key, summary });
    }
  }
  return { keys, leftOut };
}

const FINISHED =
  'it is a batch job that has finished, and a sync could run it again; to import it, name it with --only';

function hasFinished({ Type, Status, Periodic, ParameterizedJob }: JobStub): boolean {
  return (Type === 'batch' || Type === 'sysbatch') && Status === 'dead' && !Periodic && !ParameterizedJob;
}
