/** A problem that the user can fix. It is shown as a message and a next step, never as a stack trace. */
export class DroverError extends Error {
  constructor(
    message: string,
    /** What to do next, as a sentence. */
    readonly hint?: string,
  ) {
    super(message);
  }
}

/** A place in one of the user's files. `file` is relative to the repository; lines and columns count from 1. */
export interface Position {
  readonly file: string;
  readonly line?: number;
  readonly column?: number;
}

/** A mistake in one of the user's files. Its message starts with `file:line:column`. */
export class FileError extends DroverError {
  constructor(
    readonly position: Position,
    readonly problem: string,
    hint?: string,
  ) {
    super(`${positionText(position)}: ${problem}`, hint);
  }
}

/** The commit has the file, but its content is not here, so nothing can be concluded about what it holds. */
export class MissingContentError extends FileError {}

/** A mistake in a `--var-file`. Its path and its message are for whoever runs Drover, and no wider audience. */
export class OutsideFileError extends FileError {}

/** Something outside the user's files (Nomad, Consul, a forge) could not be asked. It says nothing about the files. */
export class UnavailableError extends DroverError {}

/** A part of a registry, such as a submodule, could not be fetched. The message may quote the registry's own files. */
export class RegistryPartError extends UnavailableError {}

export function positionText({ file, line, column }: Position): string {
  return [file, line, line === undefined ? undefined : column].filter((part) => part !== undefined).join(':');
}

/** Any thrown value as one line for a person: the cause, then the next step. */
export function describeError(error: unknown): string {
  if (error instanceof DroverError && error.hint) return `${error.message.replace(/\.$/, '')}. ${error.hint}`;
  return error instanceof Error ? error.message : String(error);
}

/** For errors that come by the thousand, and are never shown with a stack trace. */
export function withoutStackTraces<T>(work: () => T): T {
  const { stackTraceLimit } = Error;
  Error.stackTraceLimit = 0;
  try {
    return work();
  } finally {
    Error.stackTraceLimit = stackTraceLimit;
  }
}
