import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { chmodSync, existsSync, mkdtempSync, readdirSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { stripVTControlCharacters } from 'node:util';
import { ROOT } from './command.ts';
import { startConsul } from './consul.ts';
import { eventually } from './eventually.ts';
import { startGitea } from './gitea.ts';
import { good } from './jobs.ts';
import { startSharedNomad } from './nomad.ts';
import { findProgram, nomadVersion } from './programs.ts';
import { createWorld } from './world.ts';

/** Counts from ava's closing lines. A crash or a time-out is a failure, though ava counts no test for it. */
export function tally(output: string, exitCode: number): { passed: number; failed: number } {
  const closing = stripVTControlCharacters(output);
  const count = (words: string) =>
    Number([...closing.matchAll(new RegExp(`^  (\\d+) ${words}`, 'gm'))].at(-1)?.[1] ?? 0);
  const kinds = ['tests? failed', 'hooks? failed', 'tests? remained pending', 'uncaught exc', 'unhandled rej'];
  const failed = kinds.reduce((sum, words) => sum + count(words), 0);
  // After a failure ava prints no total of passes, so its ticks are counted.
  const passed = count('tests? passed') || (closing.match(/^ {2}[✔√] /gm)?.length ?? 0);
  return { passed, failed: exitCode === 0 ? failed : Math.max(failed, 1) };
}

/** Adds what a deployment runs to the command's code cache. Whether it succeeds is for the tests to say. */
async function warmCodeCache(): Promise<void> {
  const cleanUps: (() => unknown)[] = [];
  const files = { 'drover.toml': '[[jobs]]\npath = "web.nomad.hcl"\n', 'web.nomad.hcl': good('web') };
  const w = await createWorld({ teardown: (cleanUp) => void cleanUps.unshift(cleanUp) }, { files });
  await w.drover([join(ROOT, 'scripts', 'cache-code.js'), 'sync', '--json'], { program: process.execPath });
  for (const cleanUp of cleanUps) await cleanUp();
}

async function ava(args: string[], interrupted: AbortSignal): Promise<number> {
  const color = process.stdout.isTTY && !process.env.NO_COLOR ? ['--color'] : [];
  // A process group of its own, so that the workers and every command they started can be ended together.
  const child = spawn(process.execPath, ['node_modules/ava/entrypoints/cli.mjs', ...color, ...args], {
    stdio: ['ignore', 'pipe', 'inherit'],
    detached: true,
  });
  const endGroup = () => {
    try {
      process.kill(-child.pid!, 'SIGKILL');
    } catch {
      // Nothing was left.
    }
  };
  interrupted.addEventListener('abort', endGroup);
  child.on('exit', endGroup);
  let output = '';
  child.stdout.setEncoding('utf8').on('data', (text) => {
    process.stdout.write(text);
    output += text;
  });
  const code = (await once(child, 'close'))[0] ?? 1;
  const { passed, failed } = tally(output, code);
  console.log(interrupted.aborted ? '\nInterrupted' : `\n${passed} passed, ${failed} failed`);
  return interrupted.aborted ? 130 : code;
}

/** Starts the shared servers, runs ava with `args`, cleans up, and returns the exit code. */
export async function runTests(args: string[]): Promise<number> {
  const interrupt = new AbortController();
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, () => interrupt.abort());
  // One at a time: micromamba locks its package cache.
  for (const name of ['nomad', 'gitea', 'consul', 'sops', 'prometheus'] as const) await findProgram(name);

  const scratch = mkdtempSync(join(process.platform === 'darwin' ? '/tmp' : tmpdir(), 'dt'));
  chmodSync(scratch, 0o755);
  process.env.TMPDIR = scratch;
  console.error(`Starting Nomad ${nomadVersion()} (eu, us), Gitea and Consul`);
  const starting = [startSharedNomad(), startGitea(), startConsul()] as const;
  try {
    const [nomad, gitea, consul] = await Promise.all(starting);
    Object.assign(process.env, {
      DROVER_TEST_SHARED_NOMAD: JSON.stringify(nomad.addresses),
      DROVER_TEST_SHARED_GITEA: JSON.stringify({ url: gitea.url, token: gitea.token }),
      DROVER_TEST_SHARED_CONSUL: consul.address,
      DROVER_TEST_SHARED_RELEASE: join(scratch, 'release'),
    });
    if (args.length === 0 && !process.env.DROVER_TEST_BUILT) await warmCodeCache();
    return interrupt.signal.aborted ? 130 : await ava(args, interrupt.signal);
  } finally {
    await Promise.allSettled(starting.map(async (server) => (await server).stop()));
    // A keeper removes its server's log last, so this waits for the servers that test files started.
    const stopped = () =>
      !readdirSync(scratch).some((name) => name.startsWith('srv') && existsSync(join(scratch, name, 'log')));
    await eventually(stopped, 'private servers to stop', 15_000).catch((error) => console.error(error.message));
    rmSync(scratch, { recursive: true, force: true, maxRetries: 3 });
  }
}
