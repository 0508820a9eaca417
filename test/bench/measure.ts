import { setTimeout as sleep } from 'node:timers/promises';
import type { Owner } from '../support/index.ts';

/** The longest that a command may run, which is for the first sync of 100,000 jobs. */
export const PATIENCE = 1_800_000;

/** What has been measured: for each name and number of jobs, every run. */
export class Figures {
  private readonly runs = new Map<string, number[]>();

  add(name: string, size: number, value: number): void {
    this.runs.set(`${name} ${size}`, [...this.all(name, size), value]);
  }

  all(name: string, size: number): number[] {
    return this.runs.get(`${name} ${size}`) ?? [];
  }

  /** NaN if it was not measured. */
  median(name: string, size: number): number {
    return median(this.all(name, size));
  }

  most(name: string, size: number): number {
    return this.all(name, size).toSorted((a, b) => b - a)[0] ?? NaN;
  }
}

export function median(values: number[]): number {
  const sorted = values.toSorted((a, b) => a - b);
  return (sorted[Math.floor((sorted.length - 1) / 2)] + sorted[Math.floor(sorted.length / 2)]) / 2;
}

export async function timed<T>(work: () => Promise<T>): Promise<[ms: number, result: T]> {
  const started = performance.now();
  const result = await work();
  return [performance.now() - started, result];
}

/** Polls at a short, steady pace, and returns the moment at which `check` was first seen to hold. */
export async function momentOf(what: string, check: () => unknown, pace = 10, patience = 90_000): Promise<number> {
  for (const deadline = performance.now() + patience; performance.now() < deadline; await sleep(pace)) {
    if (await check()) return performance.now();
  }
  throw new Error(`Gave up waiting for ${what}`);
}

/** Stands in for ava's `t`: it undoes things in reverse order. */
export class Scope implements Owner {
  private readonly steps: (() => void | Promise<void>)[] = [];
  private closed = false;

  teardown(step: () => void | Promise<void>): void {
    if (!this.closed) return void this.steps.push(step);
    void step();
    throw new Error('The run is being stopped');
  }

  async close(): Promise<void> {
    this.closed = true;
    for (let step; (step = this.steps.pop());) await step();
  }

  /** Runs `work` in a scope that ends with it, or with this one. */
  async within<T>(work: (scope: Scope) => Promise<T>): Promise<T> {
    const inner = new Scope();
    this.teardown(() => inner.close());
    return work(inner).finally(() => inner.close());
  }
}
