/** Rules for a job that need no parse, so that they also hold for one that was recognised by its inputs. */
import { FileError } from '../model/errors.js';
import type { JobKey } from '../model/identity.js';
import { idProblem } from '../model/job-id.js';
import type { JobSettings } from '../model/project.js';

export function checkKey(file: string, { namespace, id }: JobKey, settings: JobSettings): void {
  if (settings.namespace !== null && namespace !== settings.namespace) {
    const problem = `the job's own namespace "${namespace}" is not "${settings.namespace}", which drover.toml gives it`;
    throw new FileError({ file }, problem, 'Change one of them, or take namespace out of the job.');
  }
  const problem = idProblem(id);
  if (problem) throw new FileError({ file }, problem, 'Give the job another id.');
}
