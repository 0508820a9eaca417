import { FileError } from '../model/errors.js';

/** The largest file that a snapshot will read. */
export const MAX_FILE_BYTES = 16 * 1024 * 1024;

const MAX_LINKS = 40;

const SEPARATOR = process.platform === 'win32' ? /[/\\]/ : '/';

export function tooLarge(file: string): FileError {
  return new FileError(
    { file },
    `the file is larger than the limit of ${MAX_FILE_BYTES / 1024 / 1024} MiB`,
    'If a job needs it, fetch it with an artifact block. If not, add it to "exclude" in drover.toml.',
  );
}

/**
 * The path that `file` comes to once `..` and symbolic links are followed, a step at a time as the system does it.
 * Nothing outside the repository is ever looked at, so not even the existence of a file there is given away.
 * `linkAt` gives the target of a link, and undefined for anything else.
 */
export function resolveInside(file: string, linkAt: (path: string) => string | undefined): string {
  let links = 0;
  const refuse = (where: string): never => {
    const problem = `${links > 0 ? 'a symbolic link in this path' : 'this path'} leads ${where}`;
    throw new FileError({ file }, problem, 'Drover reads only files that are in the repository.');
  };
  const steps = (path: string): string[] =>
    /^([/\\]|[a-z]:[/\\])/i.test(path) ? refuse('outside the repository') : path.split(SEPARATOR).reverse();

  const ahead = steps(file);
  let reached = '';
  for (let step = ahead.pop(); step !== undefined; step = ahead.pop()) {
    if (step === '' || step === '.') continue;
    if (step.toLowerCase() === '.git') refuse('into .git');
    if (step === '..') {
      if (reached === '') refuse('outside the repository');
      reached = reached.slice(0, Math.max(0, reached.lastIndexOf('/')));
      continue;
    }
    const next = reached === '' ? step : `${reached}/${step}`;
    const target = linkAt(next);
    if (target === undefined) reached = next;
    else if (++links > MAX_LINKS) refuse('round in a circle');
    else ahead.push(...steps(target));
  }
  return reached;
}

/** The stamp of a path that cannot be read: it is there, and reading it will say what is wrong. */
export function refusedStamp(error: unknown): string {
  if (error instanceof FileError) return `refused:${error.problem}`;
  throw error;
}
