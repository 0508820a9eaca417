/** Looks for jobs in files whose names do not say whether they hold one. */
import { FileError } from '../model/errors.js';
import type { JobFormat } from '../model/project.js';
import type { Allowance } from './allowance.js';
import { hasJobLikeName, isBinary } from './discover.js';
import { holdsJob } from './formats/index.js';
import { LIMITS } from './limits.js';

/** Thrown for a file that may hold a job, and was not searched. */
export class NotSearched extends FileError {}

/** For one pass. It bounds the scans of large files that look like jobs and hold none. */
export class JobSearch {
  private vainScans = 0;
  private example = '';

  constructor(private readonly allowance: Allowance) {}

  holdsJob(file: string, text: string, format: JobFormat | null): boolean {
    if (text.length <= LIMITS.largeRender || (isBinary(text) && !hasJobLikeName(file)))
      return holdsJob(file, text, format);
    let scans = 0;
    const beforeScan = (): void => {
      if (this.vainScans >= LIMITS.vainScans) throw notSearched(file, this.example);
      // If it is a job, it will be refused anyway.
      const refusal = this.allowance.refusalOf(file, Math.min(text.length, LIMITS.fileBytes) - LIMITS.largeRender);
      if (refusal) throw new NotSearched(refusal.position, refusal.problem, refusal.hint);
      scans ||= 1;
    };
    // Each may start a template's action, which has to be looked at before the format is known.
    scans = scansForBrackets(text, Math.max(1, LIMITS.vainScans - this.vainScans));
    if (scans > 0) beforeScan();
    if (holdsJob(file, text, format, beforeScan)) return true;
    this.vainScans += scans;
    if (scans > 0) this.example ||= file;
    return false;
  }
}

function scansForBrackets(text: string, most: number): number {
  let count = 0;
  for (const brackets = /\[{2}/g; count < most * LIMITS.bracketsPerScan && brackets.test(text);) count++;
  return Math.floor(count / LIMITS.bracketsPerScan);
}

function notSearched(file: string, example: string): NotSearched {
  const others = `${LIMITS.vainScans} large files that look like jobs and hold none, such as ${example}`;
  const hint = 'Add such files to "exclude" in drover.toml. If this one is a job, put ".nomad" in its name.';
  return new NotSearched({ file }, `it may hold a job, but this pass has reached the limit of ${others}`, hint);
}
