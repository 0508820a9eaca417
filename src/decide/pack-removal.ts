/** What this pass's own renders say of a job that a pack no longer gives. */
import type { PackRender } from '../model/desired.js';
import { withoutMark } from '../model/pack.js';
import type { JobRecord } from '../model/record.js';
import { newlyUndeclared, quotedNames } from './lack.js';
import type { Owner } from './ownership.js';
import { displacementOf, type Fate } from './removal.js';

/**
 * Null if only Git can have taken the job away. Entries have no names, and change places when one is removed, so any
 * entry that still renders the job's template may be its own.
 */
export function doubtAboutPackJob(record: JobRecord, renders: readonly PackRender[], owner: Owner): Fate | null {
  const broken = renders.find(({ isBroken }) => isBroken);
  if (broken) return { is: 'unproved', why: `${broken.file} does not render, and may still have it` };
  const own = renders.filter(({ file }) => withoutMark(file) === withoutMark(record.file));
  const undeclared = own.flatMap(({ inputs, blanks }) => [
    ...blanks.flatMap((blank) => blank.inputs.undeclared ?? []),
    ...inputs.flatMap((one) => newlyUndeclared(record, { inputs: one })),
  ]);
  if (undeclared.length > 0) {
    const names = quotedNames([...new Set(undeclared)]);
    return { is: 'unproved', why: `its template is still there, and reads ${names}, which the pack does not declare` };
  }
  const successors = own.flatMap(({ settings, inputs }) => inputs.map((one) => ({ settings, inputs: one })));
  const why = displacementOf(record, successors, '', owner);
  return why === null ? null : { is: 'displaced', why: why.replace('gives another job', 'gives another job, or none') };
}

/** Whether a template may give no job only for want of the record's value from outside Git, however it has been edited. */
export function lacksValueOf({ inputs }: JobRecord, { blanks }: PackRender): boolean {
  return blanks.some(({ asked }) => asked.some((name) => inputs.outside.includes(name)));
}
