/** Rules for a job that need no parse, so that they also hold for one that was recognised by its inputs. */
import type { KnownRender } from '../model/desired.js';
import { FileError } from '../model/errors.js';
import type { JobKey } from '../model/identity.js';
import { idProblem } from '../model/job-id.js';
import type { JobSettings } from '../model/project.js';
import type { GitVariables, Reader } from './git-variables.js';

export function checkKey(file: string, { namespace, id }: JobKey, settings: JobSettings): void {
  if (settings.namespace !== null && namespace !== settings.namespace) {
    const problem = `the job's own namespace "${namespace}" is not "${settings.namespace}", which drover.toml gives it`;
    throw new FileError({ file }, problem, 'Change one of them, or take namespace out of the job.');
  }
  const problem = idProblem(id);
  if (problem) throw new FileError({ file }, problem, 'Give the job another id.');
}

/** Refuses a job whose file has moved away from variables that `drover.toml` still gives to its old path. */
export async function checkMove(variables: GitVariables, before: KnownRender, now: Reader): Promise<void> {
  if (before.file === now.file) return;
  const { reads } = before.inputs;
  const lost = now.reads.filter((read) => read.startsWith('var:') && reads.includes(read.replace('var', 'override')));
  if (lost.length === 0) return;
  const left = await variables.of({ ...now, file: before.file, reads }).catch((error: unknown) => {
    if (!(error instanceof FileError)) throw error;
  });
  const names = lost.map((read) => read.slice('var:'.length)).filter((name) => left?.has(name));
  if (names.length === 0) return;
  const list = names.map((name) => `"${name}"`).join(', ');
  throw new FileError(
    { file: now.file },
    `the job has moved here from ${before.file}, and would lose the value that it has there for ${list}`,
    'Give the new path its variables in drover.toml.',
  );
}
