import { execFile } from 'node:child_process';
import type { Environment } from '../model/environment.js';
import { DroverError } from '../model/errors.js';

const TIMEOUT = 30_000;

/**
 * For work that takes no key. Null if `sops` fails: what it says then may quote its input, and is dropped. It gets none of
 * the variables, and no `.sops.yaml`, that could add a key service or leave a value in the clear.
 */
export function runSops({ PATH }: Environment, args: readonly string[], input = ''): Promise<string | null> {
  const env = { PATH, SOPS_DISABLE_VERSION_CHECK: '1' };
  const options = { env, timeout: TIMEOUT, killSignal: 'SIGKILL', maxBuffer: 2 ** 24 } as const;
  return new Promise((resolve, reject) => {
    const child = execFile('sops', ['--config', '/dev/null', ...args], options, (error, stdout) => {
      if (error?.code === 'ENOENT') reject(new DroverError('the program "sops" is not on PATH', 'Install it.'));
      else if (error?.killed) reject(new DroverError(`sops did not answer within ${TIMEOUT / 1000}s`, 'Try again.'));
      else resolve(error ? null : stdout);
    });
    child.stdin?.on('error', () => undefined).end(input);
  });
}
