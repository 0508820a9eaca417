/** A job's identity can hang on how Drover is run. Then a pass that is run differently must not take it for removed. */
import type { DesiredJob } from '../model/desired.js';
import type { JobRecord } from '../model/record.js';
import type { Owner } from './ownership.js';

type Successor = Pick<DesiredJob, 'key' | 'inputs'> & { readonly settings: Pick<DesiredJob['settings'], 'regions'> };

function quotedNames(names: readonly string[]): string {
  return names.map((name) => `"${name}"`).join(', ');
}

/** Why an orphan may be one only in this pass; null if Git removed it. `successors` are the jobs that its file now gives. */
export function displacementOf(record: JobRecord, successors: readonly Successor[], owner: Owner): string | null {
  const { key, inputs, defaults } = record;
  const staying = successors.filter(({ settings }) => settings.regions?.includes(key.region) ?? true);
  if (staying.length === 0) return null;
  if (inputs.outside.length > 0) {
    return `its file is still there, and it was deployed with ${quotedNames(inputs.outside)} from outside Git`;
  }
  if ((defaults ?? owner.defaults) === owner.defaults || !staying.some((job) => job.key.id === key.id)) return null;
  return `Git still has it, and it was deployed with ${defaults} as the default; check --region and --namespace`;
}

/** The values from outside Git that a job was deployed with, and that this render of it lacks. */
export function lackingValues(record: Pick<JobRecord, 'inputs'>, desired: Pick<DesiredJob, 'inputs'>): string | null {
  const lacking = record.inputs.outside.filter((name) => !desired.inputs.outside.includes(name));
  if (lacking.length === 0) return null;
  return `it was deployed with ${quotedNames(lacking)} from outside Git; give that again, or --reset-vars`;
}
