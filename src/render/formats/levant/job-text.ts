import { readdir, readFile, stat } from 'node:fs/promises';
import { relative, resolve, sep } from 'node:path';
import { FileError } from '../../../model/errors.js';
import type { Job } from '../../../model/job.js';
import type { JobParser } from '../../../model/parse.js';
import { startsAsJsonObject } from '../../json.js';
import { inFile, type Locate } from '../../edits.js';
import { FilePattern } from '../../glob.js';
import type { JobFiles } from '../../hcl/file-calls.js';
import { fromHcl1 } from './hcl1.js';
import { outline, plainAttribute } from '../../hcl/outline.js';
import { parseHcl } from '../../hcl/parse.js';
import { readJsonJob } from '../json.js';

export interface JobText {
  /** HCL or JSON, after templating. */
  readonly text: string;
  readonly file: string;
  /** A template's `sourcePosition`. */
  readonly locate?: Locate;
  readonly parse: JobParser;
  /** Where the job goes if it names no namespace. */
  readonly namespace: string;
  /** Where `file()` and its kin start from. They are not confined to it. */
  readonly folder: string;
}

/** Parses one job outside any repository, for a caller who is trusted. Throws a `FileError` if the text is at fault. */
export async function parseJobText(request: JobText): Promise<Job> {
  const { file, parse } = request;
  const { source, locate } = fromHcl1({ source: request.text, locate: request.locate ?? inFile(file) });
  if (startsAsJsonObject(source)) return readJsonJob(source, file, locate);
  const shape = outline(source);
  const namespace = plainAttribute(shape, 'namespace') ?? request.namespace;
  const { job } = await parseHcl({
    file,
    outline: shape,
    locate,
    assignments: [],
    files: filesOnDisk(request.folder),
    parse: (hcl, variables) => parse({ hcl, variables, namespace }),
  });
  return job;
}

function filesOnDisk(base: string): JobFiles {
  const exists = async (path: string): Promise<boolean> =>
    (await orAbsent(path, stat(resolve(base, path))))?.isFile() ?? false;
  return {
    exists,
    read: async (path) => ((await exists(path)) ? orAbsent(path, readFile(resolve(base, path))) : undefined),
    async list(folder, pattern) {
      const [top, wanted] = [resolve(base, folder), new FilePattern(pattern.replace(/^(\.\/)+/, ''))];
      const start = resolve(top, wanted.folder);
      const below = (await orAbsent(folder, readdir(start, { recursive: true }))) ?? [];
      const paths = below
        .map((path) => relative(top, resolve(start, path)).replaceAll(sep, '/'))
        .filter((path) => wanted.matches(path));
      const regular = await Promise.all(paths.map((path) => exists(resolve(top, path))));
      return paths.filter((_, index) => regular[index]);
    },
  };
}

async function orAbsent<T>(file: string, action: Promise<T>): Promise<T | undefined> {
  try {
    return await action;
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    if (code === 'ENOENT' || code === 'ENOTDIR') return undefined;
    throw new FileError({ file }, `cannot be read (${code})`);
  }
}
