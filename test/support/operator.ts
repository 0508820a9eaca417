/* eslint-disable @typescript-eslint/no-explicit-any -- tests read the operator's JSON as it comes */
import type { Args, Result, Running, RunOptions } from './command.ts';
import type { World } from './world.ts';

/** A running `drover run`, seen through its API and its log. */
export class RunningOperator {
  constructor(
    readonly process: Running,
    /** Without a trailing slash. */
    readonly url: string,
    private readonly token: string | undefined,
  ) {}

  /** Every whole line so far. It throws for one that is not JSON. */
  get logs(): any[] {
    const lines = this.process.stderr.split('\n').slice(0, -1);
    return lines.map((line) => JSON.parse(line));
  }

  /** Waits for a line whose message matches. */
  logged(pattern: RegExp): Promise<any> {
    return this.until(() => this.logs.find(({ msg }) => pattern.test(msg)), `a log line like ${pattern}`);
  }

  /** Like `eventually`, but fails at once, with the log, if the operator ends first. */
  until<T>(check: () => T | Promise<T>, what?: string): Promise<NonNullable<T>> {
    return this.process.until(check, what);
  }

  /** With the operator's token, if it has one. */
  fetch(path: string, init: RequestInit = {}): Promise<Response> {
    const headers = { connection: 'close', ...(this.token && { authorization: `Bearer ${this.token}` }) };
    return fetch(this.url + path, { ...init, headers: { ...headers, ...init.headers } });
  }

  async jobs(): Promise<any[]> {
    return ((await (await this.fetch('/api/v1/jobs')).json()) as any).jobs;
  }

  /** Waits until the job's entry in the API has these fields, each equal or matching, and returns it. */
  async job(id: string | null, fields: Record<string, unknown> = {}): Promise<any> {
    const fits = (job: any) =>
      Object.entries(fields).every(([name, want]) =>
        want instanceof RegExp ? want.test(job[name]) : job[name] === want,
      );
    const what = `${id} to have ${Object.entries(fields).map(([name, want]) => `${name} ${want}`)}`;
    return this.until(async () => {
      const entries = (await this.jobs()).filter((job) => job.id === id);
      if (!entries.some(fits)) throw new Error(`It has ${JSON.stringify(entries)}`);
      return entries.find(fits);
    }, what);
  }

  /** The sum of a metric's samples that have these labels. */
  async metric(name: string, labels: Record<string, string> = {}): Promise<number> {
    const lines = (await (await this.fetch('/metrics')).text()).split('\n');
    return lines
      .filter((line) => line.split(/[{ ]/)[0] === name)
      .filter((line) => Object.entries(labels).every(([label, value]) => line.includes(`${label}="${value}"`)))
      .reduce((sum, line) => sum + Number(line.split(' ').at(-1)), 0);
  }

  /** Waits for this many more passes. */
  async passes(count: number): Promise<void> {
    const wanted = (await this.metric('drover_passes_total')) + count;
    await this.until(async () => (await this.metric('drover_passes_total')) >= wanted, `${count} more passes`);
  }

  async ready(): Promise<this> {
    await this.until(async () => (await this.fetch('/readyz')).ok, 'the operator to be ready');
    return this;
  }

  stop(signal: NodeJS.Signals = 'SIGTERM'): Promise<Result> {
    return this.process.kill(signal);
  }
}

/**
 * Starts `drover run ARGS` in the world's checkout, on a free port, and returns once it listens. It is killed when the
 * test ends. It polls only once an hour unless told otherwise, so that a test shows which trigger did the work.
 */
export async function startOperator(w: World, args: Args = [], options: RunOptions = {}): Promise<RunningOperator> {
  const env = { DROVER_LISTEN: '127.0.0.1:0', DROVER_INTERVAL: '1h', ...w.env, ...options.env } as RunOptions['env'];
  const running = w.spawn(['run', ...(typeof args === 'string' ? args.split(' ') : args)], { ...options, env });
  const [, url] = await running.waitFor(/"listening on (http[^"]+?)\/?"/);
  return new RunningOperator(running, url, env?.DROVER_API_TOKEN);
}
