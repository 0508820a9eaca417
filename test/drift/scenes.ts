import { idle, type Files, type NomadApi, type Result } from '../support/index.ts';

export const PRUNING = 'name = "prod"\nprune = true\n';

/** A file for each id, of a job that runs nothing. */
export function idleFiles(ids: string[], folder = ''): Files {
  return Object.fromEntries(ids.map((id) => [`${folder}${id}.nomad.hcl`, idle(id)]));
}

export function without(...ids: string[]): Files {
  return Object.fromEntries(ids.map((id) => [`${id}.nomad.hcl`, null]));
}

/** The ids of the jobs that are registered and not stopped. */
export async function standing(api: NomadApi): Promise<string[]> {
  const jobs = await api.jobs();
  return jobs.flatMap((job) => (job.Stop ? [] : job.ID)).sort();
}

/** One field of every job in a `--json` document, by id. */
export function byId(result: Result, field: string): Record<string, unknown> {
  return Object.fromEntries(result.json.jobs.map((job) => [job.id, job[field]]));
}

/** A job that runs nothing, and whose task's VERSION is the variable `name`. */
export function withVariable(id: string, name: string, fallback: string): string {
  return `variable "${name}" { default = "${fallback}" }\n${idle(id, { version: 'VALUE' }).replace('"VALUE"', `var.${name}`)}`;
}

export async function liveVersion(api: NomadApi, id: string): Promise<string | undefined> {
  return (await api.job(id))?.TaskGroups[0].Tasks[0].Env.VERSION;
}
