import { resolve } from 'node:path';
import type { Cluster } from '../../cluster/cluster.js';
import { jobMatcher } from '../../config/select.js';
import type { Settings } from '../../config/settings.js';
import { describeError, DroverError } from '../../model/errors.js';
import { keyText, type JobKey } from '../../model/identity.js';
import { publicResource } from '../../model/report.js';
import { isAcl } from '../../model/resource.js';
import { compareText, oneLine, plural } from '../../model/text.js';
import type { NomadClient } from '../../nomad/client.js';
import { isNomadError } from '../../nomad/errors.js';
import { readJob, readSubmission } from '../../nomad/jobs.js';
import { withCluster } from '../context.js';
import { capture, type Captured, type Running } from '../import/capture.js';
import { cautionsAbout, cautionsAboutResource } from '../import/cautions.js';
import { type Choice, chooseJobs, type LeftOut } from '../import/choose.js';
import { Encrypter } from '../import/encrypt.js';
import { Inventory, type Omission } from '../import/inventory.js';
import { layOut } from '../import/layout.js';
import { type CapturedResource, captureResources } from '../import/resources.js';
import { checkFree, writeNew } from '../import/write.js';
import { print, printJson, stdoutStyle, warn } from '../output.js';
import { table } from '../terminal/table.js';

interface Resources {
  readonly resources: readonly CapturedResource[];
  readonly omitted: readonly Omission[];
}

interface Imported extends Resources {
  readonly jobs: readonly Captured[];
  readonly leftOut: readonly LeftOut[];
}

export function importJobs(settings: Settings, dir = '.'): Promise<number> {
  checkFree(dir, ['drover.toml']);
  return withCluster(settings, async (cluster) => {
    const regions = await cluster.regions();
    const { only = [], resources: wanted = false } = settings.options;
    const { resources, omitted } = wanted ? await readResources(settings, cluster) : { resources: [], omitted: [] };
    const { keys, leftOut } = await chooseJobs(cluster.nomad, regions, only).catch((error: unknown): Choice => {
      if (!wanted || !isNomadError(error, 'forbidden')) throw error;
      warn(`every job is left out: ${describeError(error)}`);
      return { keys: [], leftOut: [] };
    });
    for (const job of leftOut) warn(`${keyText(job)} is left out: ${job.summary}`);
    for (const one of omitted) warn(`${labelOf(one)} ${one.id === null ? 'may be' : 'is'} left out: ${one.summary}`);
    if (omitted.some(({ kind, id }) => kind === 'variable' && id === null))
      warn('jobs may be left out too: Nomad hides those of a namespace in which the token lacks list-jobs');
    const running = await readRunning(cluster.nomad, keys);
    if (running.length + resources.length === 0) {
      const usual = only.length > 0 ? 'Check --only.' : 'Check NOMAD_ADDR, and that the token has list-jobs.';
      const hint = leftOut.length + omitted.length > 0 ? 'The warnings say what was left out, and why.' : usual;
      throw new DroverError(`found no job${wanted ? ' or resource' : ''} to import in ${regions.join(', ')}`, hint);
    }
    const jobs = (await capture(cluster.nomad, running, regions)).sort((a, b) => compareText(a.file, b.file));
    writeNew(dir, layOut(jobs, resources));
    report(settings, dir, { jobs, leftOut, resources, omitted });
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

async function readResources({ options, env }: Settings, cluster: Cluster): Promise<Resources> {
  const { only = [], 'age-recipient': recipients = [] } = options;
  const encrypter = recipients.length > 0 ? await Encrypter.to(recipients, env) : null;
  const selects = jobMatcher(only);
  const inventory = new Inventory(cluster, (key) => selects({ ...key, file: keyText(key) }));
  const all = await captureResources(await inventory.read({ values: encrypter !== null }), encrypter);
  const omitted = [...inventory.leftOut, ...all.filter((one) => 'summary' in one)];
  return {
    resources: all.filter((one) => 'file' in one),
    omitted: omitted.sort((a, b) => compareText(labelOf(a), labelOf(b))),
  };
}

function labelOf(omission: Omission): string {
  return keyText({ ...omission, id: omission.id ?? '*' });
}

function report(settings: Settings, dir: string, { jobs, leftOut, resources, omitted }: Imported): void {
  const entries = [
    ...jobs.map((job) => {
      const { key, file, format, verified } = job;
      const summary = format === 'hcl' ? 'written as its stored HCL' : 'written as JSON';
      return { ...key, file, summary, format, verified, warnings: cautionsAbout(job) };
    }),
    ...resources.map((one) => {
      const summary = one.key.kind === 'variable' ? 'written encrypted' : 'written';
      return { ...one.key, file: one.file, summary, warnings: cautionsAboutResource(one) };
    }),
  ];
  for (const { file, warnings } of entries) for (const warning of warnings) warn(`${file} ${warning}`);
  if (jobs.length > 0)
    warn('env, templates and variables are written as Nomad holds them: look for secrets before you commit');
  if (settings.options.json) return printJson(null, entries, { leftOut: [...leftOut, ...omitted.map(publicResource)] });
  const rows = entries.map((entry) => [keyText(entry), entry.file]);
  print(table([resources.length > 0 ? 'NAME' : 'JOB', 'FILE'], rows, stdoutStyle(settings)));
  const what = plural(jobs.length, 'job') + (resources.length > 0 ? `, ${plural(resources.length, 'resource')}` : '');
  const flag = resources.some(({ key }) => isAcl(key.kind)) ? ' --allow-acl' : '';
  print(`\nWrote ${what} and drover.toml to ${oneLine(resolve(dir))}\nNext, run "drover plan${flag}" there.`);
}
