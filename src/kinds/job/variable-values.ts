import { templatesOf, variableAt } from '../../decide/resources/readers.js';
import type { JobKey } from '../../model/identity.js';
import type { Job } from '../../model/job.js';
import { withParts } from '../../model/value-parts.js';
import type { NomadClient } from '../../nomad/client.js';
import { readVariable, type Variable } from '../../nomad/variables.js';

/** The values in the Variables that a job reads, and their parts, which a node may quote. It leaves out what cannot be read. */
export async function valuesReadBy(nomad: NomadClient, key: JobKey, job: Job | null): Promise<string[]> {
  const variables = await variablesReadBy(nomad, key, job, () => null);
  return variables.flatMap(({ Items }) => Object.values(Items ?? {})).flatMap(withParts);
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
