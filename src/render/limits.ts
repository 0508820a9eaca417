import { FileError } from '../model/errors.js';

const MIB = 1024 * 1024;

/** Each is well above real use, and is listed in docs/rendering.md. */
export const LIMITS = {
  /** A job file, a variable file or an included file. */
  fileBytes: 4 * MIB,
  /** A job's text with its included files. */
  jobCharacters: 16 * MIB,
  nesting: 200,
  /** Files that one job includes, and matches of one `fileset`. */
  includedFiles: 5000,
  patternStars: 6,
  patternLength: 1000,
  /** Calls to Nomad's parser that one job may need to find out its computed paths. */
  pathRounds: 200,
} as const;

export function checkSize(file: string, content: string | Uint8Array): void {
  if (Buffer.byteLength(content) <= LIMITS.fileBytes) return;
  throw new FileError(
    { file },
    `the file is larger than the limit of ${LIMITS.fileBytes / MIB} MiB`,
    'Have the job fetch large content with an artifact block.',
  );
}
