import { templatesOf, variableAt } from '../../decide/resources/readers.js';
import type { JobKey } from '../../model/identity.js';
import type { Job } from '../../model/job.js';
import type { Finder } from '../../model/escapes.js';
import { finderOf } from '../../model/secret-search.js';
import { withParts } from '../../model/value-parts.js';
import type { NomadClient } from '../../nomad/client.js';
import { readVariable, type Variable } from '../../nomad/variables.js';
import { mapInTurn } from '../../timing/turns.js';

/** A large Variable has thousands of parts, and spelling out this many takes about as long as a turn may. */
const PARTS_IN_A_TURN = 500;

/**
 * Finds the values in the Variables that a job reads, and their parts, which a node may quote. It leaves out what cannot be
 * read, and is undefined if there is nothing to find.
 */
export async function finderOfValues(nomad: NomadClient, key: JobKey, job: Job | null): Promise<Finder | undefined> {
  const values = (await variablesReadBy(nomad, key, job)).flatMap(({ Items }) => Object.values(Items ?? {}));
  const parts = (await mapInTurn(values, withParts)).flat();
  const lists = Array.from({ length: Math.ceil(parts.length / PARTS_IN_A_TURN) }, (_, at) =>
    parts.slice(at * PARTS_IN_A_TURN, (at + 1) * PARTS_IN_A_TURN),
  );
  const finders = await mapInTurn(lists, finderOf);
  return finders.length === 0 ? undefined : (text) => finders.flatMap((find) => find(text));
}

async function variablesReadBy(nomad: NomadClient, key: JobKey, job: Job | null): Promise<Variable[]> {
  const paths = (job ? templatesOf(job) : []).flatMap(({ paths, prefixes, isOpaque, group, task }) => {
    const own = ['nomad/jobs', key.id.replace(/\/.*/s, ''), group, task].map((_, index, all) =>
      all.slice(0, index + 1).join('/'),
    );
    return isOpaque || prefixes.length > 0 ? [...paths, ...own] : paths;
  });
  const read = async (path: string): Promise<Variable | []> => {
    const { id, ...place } = variableAt(path, key);
    const variable = /^[\w~/-]+$/.test(id) ? await readVariable(nomad, { ...place, path: id }).catch(() => null) : null;
    return variable ?? [];
  };
  return (await Promise.all([...new Set(paths)].slice(0, 50).map(read))).flat();
}
