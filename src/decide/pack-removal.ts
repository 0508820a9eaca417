/** What this pass's own renders say of a job that a pack no longer gives. */
import type { PackRender } from '../model/desired.js';
import { withoutMark } from '../model/pack.js';
import type { JobRecord } from '../model/record.js';
import type { Owner } from './ownership.js';
import { displacementOf, type Fate } from './removal.js';

/**
 * Null if only Git can have taken the job away. Entries have no names, and change places when one is removed, so any
 * entry that still renders the job's template may be its own.
 */
export function doubtAboutPackJob(record: JobRecord, renders: readonly PackRender[], owner: Owner): Fate | null {
  const broken = renders.find(({ isBroken }) => isBroken);
  if (broken) return { is: 'unproved', why: `${broken.file} does not render, and may still have it` };
  const successors = renders
    .filter(({ file }) => withoutMark(file) === withoutMark(record.file))
    .flatMap(({ settings, inputs }) => inputs.map((one) => ({ settings, inputs: one })));
  const why = displacementOf(record, successors, '', owner);
  return why === null ? null : { is: 'displaced', why: why.replace('gives another job', 'gives another job, or none') };
}
