import type { JobParser } from '../model/parse.js';
import type { Draft } from './draft.js';
import type { Trace } from './inputs.js';

/** One way to write a job. `formats/index.ts` lists them, and no code outside `formats/` asks which one a file has. */
export interface Format {
  /** Whether a file is in this format, where drover.toml names none. */
  recognises(file: string, text: string): boolean;
  /**
   * Whether the text is a job in this format, or plainly an attempt at one. Where a quick look cannot tell, it calls
   * `beforeScan`, which may throw.
   */
  holdsJob(file: string, text: string, beforeScan: () => void): boolean;
  /** The variables that the text may ask for, as far as can be told without rendering it. */
  mentions(text: string): Iterable<string>;
  open(source: JobSource): JobFile;
}

export interface JobSource {
  /** The file and its settings. Whatever else a format reads, it reads through this. */
  readonly trace: Trace;
  readonly text: string;
  readonly parse: JobParser;
}

/** A job file that is ready to be rendered for any region. */
export interface JobFile {
  /** The job's own region, if that can be seen before rendering. */
  readonly region?: string | undefined;
  /** Renders the job with the variables of `region`. Throws a `FileError` if the file is at fault. */
  draft(region: string): Promise<Draft>;
}
