import { resolve } from 'node:path';
import type { Settings } from '../../config/settings.js';
import { DroverError } from '../../model/errors.js';
import { keyText, type JobKey } from '../../model/identity.js';
import { compareText, oneLine, plural } from '../../model/text.js';
import type { NomadClient } from '../../nomad/client.js';
import { readJob, readSubmission } from '../../nomad/jobs.js';
import { withCluster } from '../context.js';
import { capture, type Captured, type Running } from '../import/capture.js';
import { cautionsAbout } from '../import/cautions.js';
import { chooseJobs, type LeftOut } from '../import/choose.js';
import { layOut } from '../import/layout.js';
import { checkFree, writeNew } from '../import/write.js';
import { print, printJson, stdoutStyle, warn } from '../output.js';
import { table } from '../terminal/table.js';

export function importJobs(settings: Settings, dir = '.'): Promise<number> {
  checkFree(dir, ['drover.toml']);
  return withCluster(settings, async (cluster) => {
    const regions = await cluster.regions();
    const { only = [] } = settings.options;
    const { keys, leftOut } = await chooseJobs(cluster.nomad, regions, only);
    for (const job of leftOut) warn(`${keyText(job)} is left out: ${job.summary}`);
    const running = await readRunning(cluster.nomad, keys);
    if (running.length === 0) {
      const usual = only.length > 0 ? 'Check --only.' : 'Check NOMAD_ADDR, and that the token has list-jobs.';
      const hint = leftOut.length > 0 ? 'The warnings say why each job was left out.' : usual;
      throw new DroverError(`found no job to import in ${regions.join(', ')}`, hint);
    }
    const jobs = (await capture(cluster.nomad, running, regions)).sort((a, b) => compareText(a.file, b.file));
    writeNew(dir, layOut(jobs));
    report(settings, dir, jobs, leftOut);
    return 0;
  });
}

async function readRunning(nomad: NomadClient, keys: readonly JobKey[]): Promise<Running[]> {
  const read = async (key: JobKey): Promise<Running[]> => {
    const live = await readJob(nomad, key);
    return live && !live.Stop ? [{ key, live, submission: await readSubmission(nomad, key, live.Version) }] : [];
  };
  return (await Promise.all(keys.map(read))).flat();
}

function report(settings: Settings, dir: string, jobs: readonly Captured[], leftOut: readonly LeftOut[]): void {
  const entries = jobs.map((job) => {
    const { key, file, format, verified } = job;
    const summary = format === 'hcl' ? 'written as its stored HCL' : 'written as JSON';
    return { ...key, file, summary, format, verified, warnings: cautionsAbout(job) };
  });
  for (const { file, warnings } of entries) for (const warning of warnings) warn(`${file} ${warning}`);
  warn('env, templates and variables are written as Nomad holds them: look for secrets before you commit');
  if (settings.options.json) return printJson(null, entries, { leftOut });
  const rows = entries.map((entry) => [keyText(entry), entry.file]);
  print(table(['JOB', 'FILE'], rows, stdoutStyle(settings)));
  print(
    `\nWrote ${plural(jobs.length, 'job')} and drover.toml to ${oneLine(resolve(dir))}\nNext, run "drover plan" there.`,
  );
}
