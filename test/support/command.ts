/* eslint-disable @typescript-eslint/no-explicit-any -- tests read the command's JSON as it comes */
import { type ChildProcess, spawn } from 'node:child_process';
import { join } from 'node:path';
import { eventually } from './eventually.ts';
import { deadAddress } from './ports.ts';
import { type Owner, PLAIN_GIT, tempDir } from './repo.ts';

export const ROOT = join(import.meta.dirname, '..', '..');
export const DROVER = join(ROOT, 'dist', 'cli', 'main.js');

/** A string is split at spaces. */
export type Args = string | string[];

export interface RunOptions {
  cwd?: string;
  /** Added to a clean environment; undefined removes a variable. */
  env?: Record<string, string | undefined>;
  input?: string;
  /** An installed `drover`, in place of the built one. */
  program?: string;
  /** In a session of its own, to which Linux gives its own share of a busy machine. */
  detached?: boolean;
}

export class Result {
  constructor(
    /** Null when a signal ended it. */
    readonly code: number | null,
    readonly stdout: string,
    readonly stderr: string,
  ) {}

  /** Both streams: a good message for a failed assertion. */
  get output(): string {
    return this.stdout + this.stderr;
  }

  get json(): any {
    try {
      return JSON.parse(this.stdout);
    } catch {
      throw new Error(`Expected JSON on stdout. Exit code ${this.code}, with:\n${this.output}`);
    }
  }

  /** The entry of one job in the `--json` document. */
  job(id: string | null, region?: string): any {
    const found = this.json.jobs.filter((job) => job.id === id && (!region || job.region === region));
    if (found.length !== 1) throw new Error(`Expected one entry for ${id}, found ${found.length}:\n${this.output}`);
    return found[0];
  }

  /** The entry of one resource, as `KIND/NAME`. */
  resource(name: string, region?: string): any {
    const found = this.json.resources.filter(
      (one) => `${one.kind}/${one.name}` === name && (!region || one.region === region),
    );
    if (found.length !== 1) throw new Error(`Expected one entry for ${name}, found ${found.length}:\n${this.output}`);
    return found[0];
  }
}

/** A command that is still running. `stdout` and `stderr` grow as it prints. */
export class Running {
  stdout = '';
  stderr = '';
  readonly done: Promise<Result>;
  private ended = false;

  constructor(readonly child: ChildProcess) {
    child.stdout!.setEncoding('utf8').on('data', (text) => (this.stdout += text));
    child.stderr!.setEncoding('utf8').on('data', (text) => (this.stderr += text));
    this.done = new Promise((resolve, reject) => {
      child.on('error', reject).on('close', (code) => {
        this.ended = true;
        resolve(new Result(code, this.stdout, this.stderr));
      });
    });
  }

  /** Like `eventually`, but fails at once, with the command's output, if the command ends first. */
  async until<T>(check: () => T | Promise<T>, what = check.toString()): Promise<NonNullable<T>> {
    const outcome = await eventually(async () => {
      const ended = this.ended;
      const value = ended ? await (async () => check())().catch(() => undefined) : await check();
      return value ? { value } : ended && { problem: `The command ended before: ${what}` };
    }, what).catch((error) => ({ problem: error.message }));
    if (outcome && 'value' in outcome) return outcome.value!;
    throw new Error(`${(outcome as { problem: string }).problem}\n${this.stdout}${this.stderr}`);
  }

  /** Waits until either stream matches. */
  waitFor(pattern: RegExp): Promise<RegExpMatchArray> {
    return this.until(() => this.stderr.match(pattern) ?? this.stdout.match(pattern), `output like ${pattern}`);
  }

  kill(signal: NodeJS.Signals = 'SIGTERM'): Promise<Result> {
    this.child.kill(signal);
    return this.done;
  }
}

const nowhere = await deadAddress();

/** Starts the built command in a clean environment, where Nomad and Consul point at a closed port unless given. */
export function spawnDrover(t: Owner, args: Args, options: RunOptions = {}): Running {
  const { cwd, env, input, program, detached } = options;
  const home = env?.HOME ?? tempDir(t);
  const clean = { PATH: process.env.PATH, HOME: home, TMPDIR: process.env.TMPDIR, TZ: 'UTC', ...PLAIN_GIT };
  const [command, ...first] = program ? [program] : [process.execPath, DROVER];
  const child = spawn(command, [...first, ...(typeof args === 'string' ? args.split(' ') : args)], {
    cwd: cwd ?? home,
    detached,
    env: { ...clean, NOMAD_ADDR: nowhere, CONSUL_HTTP_ADDR: nowhere, ...env },
  });
  // A command that exits without reading its input is no error of the test's.
  child.stdin.on('error', () => {}).end(input);
  const running = new Running(child);
  t.teardown(async () => void (await running.kill('SIGKILL')));
  return running;
}

/** Runs the built command to its end. It needs no server; `world.drover` is the one with a Nomad and a checkout. */
export async function runDrover(t: Owner, args: Args, options?: RunOptions): Promise<Result> {
  const running = spawnDrover(t, args, options);
  const hung = setTimeout(() => running.child.kill('SIGKILL'), 180_000);
  return running.done.finally(() => clearTimeout(hung));
}
