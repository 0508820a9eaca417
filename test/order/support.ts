import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { good, type Result, type World } from '../support/index.ts';

/** A drover.toml: top-level lines, then the settings of each NAME.nomad. */
export function project(top: string, jobs: Record<string, string> = {}): { 'drover.toml': string } {
  const entries = Object.entries(jobs).map(([name, lines]) => `[[jobs]]\npath = "${name}.nomad"\n${lines}\n`);
  return { 'drover.toml': [top, ...entries].join('\n') };
}

export const STAGES = 'stages = [["eu"], ["us"]]';

/** One field of every job, by `region/id`. */
export function fieldOf(result: Result, field = 'outcome'): Record<string, string> {
  return Object.fromEntries(result.json.jobs.map((job) => [`${job.region}/${job.id}`, job[field]]));
}

/** A service that crashes while the file exists. */
export function fragile(id: string, file: string, options = {}): string {
  const script = `i=0; until [ -e '${file}' ] || [ $i -ge 3000 ]; do i=$((i+1)); sleep 0.2; done; exit 7`;
  return good(id, { script, ...options });
}

/** A shell command that counts its runs, and the count. */
export function counter(w: World): { script: string; runs(): number } {
  const file = join(w.tmp, 'runs');
  return { script: `printf x >> '${file}'`, runs: () => (existsSync(file) ? readFileSync(file).length : 0) };
}

/** Oldest first. */
export async function historyOf(w: World, job: string) {
  return (await w.drover(['history', job, '--json'])).json.jobs[0].history.toReversed();
}
