import { FileError } from '../model/errors.js';

const MIB = 1024 * 1024;

/** Each is well above real use, and is listed in docs/limits.md. `npm run bench:inputs` tries the worst within them. */
export const LIMITS = {
  /** A job file, a variable file or an included file. */
  fileBytes: 4 * MIB,
  /** Names, values, signs and line ends in one text of HCL or JSON. */
  tokens: 200_000,
  nesting: 200,
  /** `${` and `%{` in the output of a template. */
  interpolations: 20_000,
  /** A job's text with its included files and its variables. */
  jobCharacters: 8 * MIB,
  /** Files that one job includes, and matches of one `fileset`. */
  includedFiles: 2500,
  /** Of all the files that a job includes or looks for. */
  readBytes: 64 * MIB,
  pathLength: 1000,
  /** The names between slashes, in one path and in all that a job includes or looks for. */
  pathNames: 50,
  allPathNames: 40_000,
  patternLength: 1000,
  /** The work of matching one job's patterns against the repository's files. A step is some 40 ns. */
  patternSteps: 12_000_000,
  /** Calls to Nomad's parser that one job may need to find out its computed paths, and the text sent in all of them. */
  pathRounds: 200,
  sentCharacters: 16 * MIB,
  /** Of one job, together. YAML counts with its aliases written out. */
  varFiles: 100,
  variableCharacters: 4 * MIB,
  variableTokens: 40_000,
  /** In one variable file. */
  variableNames: 5000,
  /** Of one pack, each alias counted, and how deep they go. */
  packDependencies: 100,
  packDepth: 10,
  /** Job templates, each counted for every entry and alias. */
  packJobs: 2000,
  /** One file of a `[[resources]]` entry, and all of them that one pass reads. */
  resourceFileBytes: 256 * 1024,
  resourceBytes: 16 * MIB,
  /** A render that handles more characters than this is large: see `Allowance`. */
  largeRender: 64 * 1024,
  /** What a render may include uncounted, beyond that. */
  freeIncluded: 256 * 1024,
  /** A render is also large if it takes more of the template engine's units of work than this. */
  largeWork: 1_000_000,
  /** A job may handle so many characters uncounted, and `freeGrowth` more for each of its own, up to `largeRender`. */
  leastFreeCharacters: 8 * 1024,
  freeGrowth: 10,
  /** Uncounted, a render may take so many of those units, and more for each character of its own, up to `freeWork`. */
  leastFreeWork: 20_000,
  freeWorkPerCharacter: 100,
  freeWork: 2_000_000,
  /** In place of `freeWork` once renders are refused, because each of those has wasted that much. */
  strainedWork: 200_000,
  /** What it costs to have a pack's job parsed and recorded, however small it is. */
  packJobWork: 50_000,
  /** Once a pass has refused so many renders, it takes no more jobs that are templates or have large variable files. */
  refusedRenders: 10,
  /** What the renders of one pass may handle beyond that, together, and beyond what the deployed jobs took. */
  passCharacters: 15 * MIB,
  /** Large files that one pass scans for a job in vain, and how many `[[` in one count as a further file. */
  vainScans: 10,
  bracketsPerScan: 50_000,
} as const;

export function inMib(size: number): string {
  return `${Math.round(size / MIB)} MiB`;
}

export function counted(count: number, things: string): string {
  return `${count.toLocaleString('en-US')} ${things}`;
}

export function checkSize(file: string, content: string | Uint8Array): void {
  if (Buffer.byteLength(content) > LIMITS.fileBytes) throw tooLarge(file);
}

export function tooLarge(file: string): FileError {
  return new FileError(
    { file },
    `the file is larger than the limit of ${inMib(LIMITS.fileBytes)}`,
    'Have the job fetch large content with an artifact block.',
  );
}
