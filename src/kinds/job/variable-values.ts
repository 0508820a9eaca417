import { templatesOf, variableAt } from '../../decide/resources/readers.js';
import type { JobKey } from '../../model/identity.js';
import type { Job } from '../../model/job.js';
import type { Allocation } from '../../model/live.js';
import { redact } from '../../model/secrets.js';
import type { NomadClient } from '../../nomad/client.js';
import { readVariable, type Variable } from '../../nomad/variables.js';

/** The values in the Variables that a job reads, which its tasks and checks may print. It leaves out what cannot be read. */
export async function valuesReadBy(nomad: NomadClient, key: JobKey, job: Job | null): Promise<string[]> {
  return (await variablesReadBy(nomad, key, job, () => null)).flatMap(({ Items }) => Object.values(Items ?? {}));
}

const WITHHELD = 'its output is withheld, as it may have a value of a Variable that has changed or cannot be read';

/** For what an allocation says. Its tasks may hold any value that a Variable has had since it was placed. */
export async function outputMasks(
  nomad: NomadClient,
  key: JobKey,
  job: Job,
): Promise<(allocation: Allocation) => (output: string) => string> {
  let isKnown = true;
  const variables = await variablesReadBy(nomad, key, job, () => ((isKnown = false), null));
  const named = templatesOf(job).flatMap(({ paths }) => paths.map((path) => variableAt(path, key).id));
  isKnown &&= named.every((id) => variables.some(({ Path }) => Path === id));
  const values = variables.flatMap(({ Items }) => Object.values(Items ?? {}));
  return ({ CreateTime }) =>
    isKnown && variables.every(({ ModifyTime = Infinity }) => ModifyTime <= CreateTime)
      ? (output) => (values.length > 0 ? redact(output, values) : output)
      : () => WITHHELD;
}

export async function variablesReadBy(
  nomad: NomadClient,
  key: JobKey,
  job: Job | null,
  onUnread: (path: string, error: unknown) => null,
): Promise<Variable[]> {
  const paths = (job ? templatesOf(job) : []).flatMap(({ paths, prefixes, isOpaque, group, task }) => {
    const own = ['nomad/jobs', key.id.replace(/\/.*/s, ''), group, task].map((_, index, all) =>
      all.slice(0, index + 1).join('/'),
    );
    return isOpaque || prefixes.length > 0 ? [...paths, ...own] : paths;
  });
  const read = async (path: string): Promise<Variable | []> => {
    const { id, ...place } = variableAt(path, key);
    const variable = /^[\w~/-]+$/.test(id)
      ? await readVariable(nomad, { ...place, path: id }).catch((error: unknown) => onUnread(id, error))
      : null;
    return variable ?? [];
  };
  return (await Promise.all([...new Set(paths)].slice(0, 50).map(read))).flat();
}
