import { createReadStream } from 'node:fs';
import { isAbsolute, relative } from 'node:path';
import type { Readable } from 'node:stream';
import { DroverError } from '../../model/errors.js';
import { runGit } from '../../source/git.js';

const CAUSES: Readonly<Record<string, string>> = {
  ENOENT: 'there is no such file or folder',
  EISDIR: 'it is a folder',
  EACCES: 'permission denied',
};

export function fileProblem(doing: string, error: unknown): DroverError {
  const { code = '', message } = error as NodeJS.ErrnoException;
  return new DroverError(
    `cannot ${doing}: ${CAUSES[code] ?? message}`,
    code === 'ENOENT' ? 'A path starts from the working directory.' : undefined,
  );
}

/** The bytes of a file or a pipe. It stops reading at the limit, since a pipe may have no end. */
export async function readBytes(
  path: string,
  limit: number,
  stream: Readable = createReadStream(path),
): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let size = 0;
  try {
    for await (const chunk of stream as AsyncIterable<Buffer>) {
      if ((size += chunk.length) > limit) throw new Error(`it is larger than the limit of ${limit / 1024} KiB`);
      chunks.push(chunk);
    }
  } catch (error) {
    throw fileProblem(`read ${path}`, error);
  }
  return Buffer.concat(chunks);
}

/** Whether Git ignores the file, or it is outside the repository. Where there is none, the working directory stands for it. */
export async function isOutsideGit(path: string): Promise<boolean> {
  if (/^\/(dev|proc)\//.test(path)) return true;
  const asked = await runGit(['check-ignore', '--verbose', '--non-matching', '--', path], { cwd: '.' }).catch(
    () => null,
  );
  const rule = asked?.stdout.toString() ?? '';
  // A rule reads `source:line:pattern`, and one that starts with "!" takes an earlier one back.
  if (rule !== '') return !/^(::\t|.*?:\d+:!)/.test(rule);
  const way = relative('.', path);
  return way.startsWith('..') || isAbsolute(way);
}
