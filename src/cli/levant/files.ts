import { createReadStream } from 'node:fs';
import type { Readable } from 'node:stream';
import { DroverError } from '../../model/errors.js';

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
