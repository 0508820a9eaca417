import { DroverError } from './errors.js';
import type { Job } from './job.js';

export interface ParseRequest {
  readonly hcl: string;
  /** The text of a variable file. */
  readonly variables: string;
  /** The token needs `parse-job` here. Neither has a bearing on the result. */
  readonly namespace: string;
  readonly region?: string;
}

/**
 * Nomad's parser. Gives the job without defaults. Throws a `ParseError` if the text is at fault, and an
 * `UnavailableError` if Nomad gave no answer or would not say.
 */
export type JobParser = (request: ParseRequest) => Promise<Job>;

export interface Diagnostic {
  /** Nomad numbers the lines of the job and of the variables alike, and does not say which it means. */
  readonly line: number | null;
  readonly column: number | null;
  readonly message: string;
  /** Set if the complaint is that this variable has no value. */
  readonly unsetVariable?: string;
}

export class ParseError extends DroverError {
  constructor(readonly diagnostics: readonly Diagnostic[]) {
    super(diagnostics.map(({ message }) => message).join('; '));
  }
}
