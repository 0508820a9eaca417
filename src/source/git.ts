import type { Readable } from 'node:stream';
import { simpleGit } from 'simple-git';
import { formatDuration } from '../model/duration.js';
import { DroverError, UnavailableError } from '../model/errors.js';
import { oneLine, truncate } from '../model/text.js';

export const LOCAL_TIMEOUT = 60_000;

/**
 * The user's Git variables that still apply. The rest say which repository to work on (a hook that runs Drover
 * sets GIT_DIR), or trace requests with their credentials.
 */
const INHERITED = /^GIT_(SSH|SSL_|PROXY_|HTTP_|ASKPASS$|EXEC_PATH$|CONFIG_|ATTR_NOSYSTEM$)/;

export interface GitOptions {
  readonly cwd: string;
  /** Passed in the environment, so that no other user of the machine can read it. */
  readonly config?: readonly (readonly [key: string, value: string])[];
  readonly env?: Readonly<Record<string, string>>;
  readonly input?: string;
  readonly timeout?: number;
  readonly signal?: AbortSignal;
}

export interface GitResult {
  readonly code: number;
  readonly stdout: Buffer;
  readonly stderr: string;
}

/**
 * Runs Git with a deadline and no prompt, and resolves whatever its exit code. It reaches no remote unless `env`
 * sets GIT_ALLOW_PROTOCOL. simple-git waits 50 ms after a command that prints nothing, so prefer forms that print.
 */
export function runGit(args: readonly string[], options: GitOptions): Promise<GitResult> {
  const { signal, timeout = LOCAL_TIMEOUT } = options;
  const stop = new AbortController();
  const stopped = new Promise<never>((_, reject) => {
    stop.signal.addEventListener('abort', () => reject(stop.signal.reason));
  });
  const abort = (): void => stop.abort(signal?.reason);
  const timer = setTimeout(() => {
    stop.abort(new UnavailableError(`git ${args[0]} did not finish within ${formatDuration(timeout)}`));
  }, timeout);
  signal?.addEventListener('abort', abort);
  if (signal?.aborted) abort();
  return Promise.race([stopped, spawnGit(args, options, stop.signal)]).finally(() => {
    clearTimeout(timer);
    signal?.removeEventListener('abort', abort);
  });
}

/** The output of a command that must succeed. */
export async function gitOutput(args: readonly string[], options: GitOptions): Promise<Buffer> {
  const result = await runGit(args, options);
  if (result.code !== 0) throw new UnavailableError(`git ${args[0]} failed in ${options.cwd}: ${complaint(result)}`);
  return result.stdout;
}

/** The last that Git had to say about a failure, as one line. */
export function complaint({ code, stderr }: GitResult): string {
  const lines = stderr
    .split(/[\r\n]+/)
    .filter((line) => /\w/.test(line) && !/^(hint:|Please make|and the rep|.*askpass response)/.test(line));
  return (
    truncate(
      oneLine(
        lines
          .slice(-3)
          .join('\n')
          .replace(/^(fatal|error): /gm, ''),
      ),
      600,
    ) || `exit code ${code}`
  );
}

/** The records of a command run with `-z`. Each is decoded alone: a slice of one long string would keep it all alive. */
export function records(output: Buffer): string[] {
  const found: string[] = [];
  for (let start = 0, end; (end = output.indexOf(0, start)) >= 0; start = end + 1)
    found.push(output.toString('utf8', start, end));
  return found;
}

async function spawnGit(args: readonly string[], options: GitOptions, abort: AbortSignal): Promise<GitResult> {
  const env = gitEnvironment(options);
  let result: GitResult = { code: -1, stdout: Buffer.alloc(0), stderr: '' };
  const git = simpleGit({
    baseDir: options.cwd,
    abort,
    // The default gives up on unread output 50 ms after the exit, which would cut a listing short on a busy machine.
    completion: { onClose: true, onExit: false },
    // simple-git's guards are for untrusted options. These are Drover's own, or the user's own environment.
    allowEnvironment: Object.keys(env),
    allowConfig: ['*'],
    unsafe: { allowUnsafeConfigEnvCount: true },
    input: () => options.input,
    // Left alone, simple-git takes a silent failure for a success, and has no way to give the exit code or bytes.
    errors: (_error, { exitCode, stdOut, stdErr }) => {
      result = {
        code: exitCode ?? -1,
        stdout: Buffer.concat(stdOut.splice(0)),
        stderr: Buffer.concat(stdErr).toString(),
      };
      return undefined;
    },
  });
  git.env(env).outputHandler((_command, ...[stdout, stderr]) => {
    // A helper that outlives Git would otherwise hold these pipes, and with them this process, open.
    abort.addEventListener('abort', () => [stdout, stderr].forEach((pipe) => (pipe as Readable).destroy()));
  });
  await git.raw([...args]);
  if (result.code < 0 && result.stderr.includes('spawn git ENOENT')) {
    throw new DroverError('The git program was not found', 'Install Git, or put it on the PATH.');
  }
  return result;
}

export function gitEnvironment({ config = [], env }: GitOptions): Record<string, string | undefined> {
  const inherited = Object.entries(process.env).filter(([name]) => !name.startsWith('GIT_') || INHERITED.test(name));
  const first = Number(process.env.GIT_CONFIG_COUNT) || 0;
  const settings = config.flatMap(([key, value], index): [string, string][] => [
    [`GIT_CONFIG_KEY_${first + index}`, key],
    [`GIT_CONFIG_VALUE_${first + index}`, value],
  ]);
  return {
    ...Object.fromEntries([...inherited, ...settings]),
    GIT_CONFIG_COUNT: String(first + config.length),
    GIT_ALLOW_PROTOCOL: 'none',
    GIT_NO_REPLACE_OBJECTS: '1',
    GIT_OPTIONAL_LOCKS: '0',
    GIT_TERMINAL_PROMPT: '0',
    GCM_INTERACTIVE: 'never',
    LC_ALL: 'C',
    ...env,
  };
}
