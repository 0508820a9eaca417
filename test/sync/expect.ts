import type { ExecutionContext } from 'ava';
import { eventually, type NomadApi, type Result } from '../support/index.ts';

// Spelled out here, not imported: these are public, and a change in the source must fail a test.
const EXIT_CODES = {
  unchanged: 0,
  deployed: 0,
  completed: 0,
  pruned: 0,
  'awaiting-promotion': 4,
  waiting: 4,
  'rolled-back': 3,
  'rollback-failed': 3,
  failed: 3,
  unplaceable: 3,
  'timed-out': 3,
  superseded: 3,
  invalid: 1,
  conflict: 1,
  unknown: 1,
};
type Outcome = keyof typeof EXIT_CODES;

/** Asserts the outcome (or one of several) of the job that decides the exit code, and returns the job's entry. */
export function expectOutcome(t: ExecutionContext, result: Result, id: string, ...allowed: Outcome[]) {
  const job = result.job(id);
  t.true(allowed.includes(job.outcome), `expected ${allowed.join(' or ')}, got:\n${result.output}`);
  t.is(result.code, EXIT_CODES[job.outcome], result.output);
  return job;
}

/** Asserts exit code 1 with a message that matches every pattern and is no stack trace. */
export function expectRefusal(t: ExecutionContext, result: Result, ...patterns: RegExp[]): void {
  t.is(result.code, 1, result.output);
  for (const pattern of patterns) t.regex(result.output, pattern);
  t.notRegex(result.output, /^\s+at .*:\d+:\d+\)?$/m);
}

/** All that a job's entry says in words. */
export function explanation(job: { summary: string; reasons: string[] }): string {
  return [job.summary, ...job.reasons].join('\n');
}

/** A drover.toml with these lines under [defaults]. */
export function defaults(...lines: string[]): { 'drover.toml': string } {
  return { 'drover.toml': ['[defaults]', ...lines, ''].join('\n') };
}

/** Whether the deployment of that version of the job has that status. */
export async function deploymentIs(api: NomadApi, id: string, version: number, status: string): Promise<boolean> {
  const deployments = await api.get(`/v1/job/${id}/deployments`);
  return deployments.some((each) => each.JobVersion === version && each.Status === status);
}

export function untilDeployment(api: NomadApi, id: string, version: number, status: string): Promise<boolean> {
  return eventually(() => deploymentIs(api, id, version, status), `v${version} of ${id} to be ${status}`);
}
