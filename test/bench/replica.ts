/* eslint-disable @typescript-eslint/no-explicit-any -- the operator's JSON is read as it comes */
import assert from 'node:assert/strict';
import { createHmac } from 'node:crypto';
import { existsSync, readFileSync } from 'node:fs';
import { exec, spawnDrover } from '../support/index.ts';
import { RunningOperator } from '../support/operator.ts';
import { momentOf, type Scope } from './measure.ts';

const SECRET = 'the-benchmark-signs-with-this';

/** One `drover run`, with an empty home folder and default settings unless `env` says otherwise. */
export class Replica extends RunningOperator {
  static async start(scope: Scope, env: Record<string, string>): Promise<Replica> {
    const fixed = { DROVER_LISTEN: '127.0.0.1:0', DROVER_WEBHOOK_SECRET: SECRET };
    const running = spawnDrover(scope, 'run', { env: { ...fixed, ...env } });
    const [, url] = await running.waitFor(/"listening on (http[^"]+?)\/?"/);
    const replica = new Replica(running, url, undefined);
    // A lease that is given up need not be waited out by the next part.
    scope.teardown(async () => {
      const hung = setTimeout(() => running.child.kill('SIGKILL'), 15_000);
      await replica.stop().finally(() => clearTimeout(hung));
    });
    return replica;
  }

  async api(path: string): Promise<any> {
    return (await this.fetch(`/api/v1${path}`)).json();
  }

  /** Waits until it shows at least `count` jobs, all of them in sync and at rest. */
  async settled(count: number): Promise<void> {
    const atRest = async () => {
      const jobs = await this.jobs();
      return jobs.length >= count && jobs.every((job) => job.drift === 'in-sync' && !job.rolling);
    };
    await momentOf('the operator to be ready', async () => (await this.fetch('/readyz')).ok, 100);
    await momentOf('every job to be in sync', atRest, 500);
  }

  /** Sends a signed push webhook, and returns the moment just before. */
  async pushed(full_name?: string): Promise<number> {
    const body = JSON.stringify({ ref: 'refs/heads/main', repository: { full_name } });
    const signature = createHmac('sha256', SECRET).update(body).digest('hex');
    const headers = { 'content-type': 'application/json', 'x-gitea-event': 'push', 'x-gitea-signature': signature };
    const at = performance.now();
    assert.equal((await this.fetch('/webhook', { method: 'POST', headers, body })).status, 202);
    return at;
  }

  /** Resident memory, in MB of a million bytes. Only Linux knows the peak; elsewhere it is the present figure. */
  async memory(): Promise<{ now: number; peak: number }> {
    const pid = String(this.process.child.pid);
    const megabytes = (kibibytes?: string) => (Number(kibibytes) * 1024) / 1e6;
    if (!existsSync(`/proc/${pid}/status`)) {
      const now = megabytes((await exec('ps', ['-o', 'rss=', '-p', pid])).stdout);
      return { now, peak: now };
    }
    const status = readFileSync(`/proc/${pid}/status`, 'utf8');
    return { now: megabytes(/VmRSS:\s*(\d+)/.exec(status)?.[1]), peak: megabytes(/VmHWM:\s*(\d+)/.exec(status)?.[1]) };
  }
}
