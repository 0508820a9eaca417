/** Finds, for each live job, the best way to write it down that is still exactly that job. */
import { withLiveCounts } from '../../decide/counts.js';
import { describeChanges } from '../../decide/changes.js';
import { loadProject } from '../../config/project.js';
import type { DesiredJob } from '../../model/desired.js';
import { UnavailableError } from '../../model/errors.js';
import { keyText, type JobKey } from '../../model/identity.js';
import type { LiveJob, Submission } from '../../model/job.js';
import { outsideGit, type Snapshot } from '../../model/snapshot.js';
import type { NomadClient } from '../../nomad/client.js';
import { isNomadError } from '../../nomad/errors.js';
import { planJob } from '../../nomad/jobs.js';
import { createParser } from '../../nomad/parse.js';
import { toHcl } from '../../render/hcl/literal.js';
import { Renderer } from '../../render/renderer.js';
import { fullJson, tidyJson } from './job-json.js';
import { jobPath, layOut, type JobFiles } from './layout.js';

export interface Running {
  readonly key: JobKey;
  readonly live: LiveJob;
  readonly submission: Submission | null;
}

export interface Captured extends JobFiles {
  readonly live: LiveJob;
  /** Rendered as `sync` will render it, and found by Nomad's plan not to differ from the live job. */
  readonly verified: boolean;
}

type Way = (job: Running) => JobFiles | null;

/** Best first. */
const WAYS: readonly Way[] = [
  (job) => asHcl(job, toHcl),
  // A flag's text is a list or a map where the variable has that type.
  (job) => asHcl(job, (text) => (/^\s*([[{]|true$|false$|-?[\d.]+$)/.test(text) ? text : toHcl(text))),
  (job) => asJson(job, tidyJson),
  (job) => asJson(job, fullJson),
];

export async function capture(nomad: NomadClient, jobs: readonly Running[], regions: string[]): Promise<Captured[]> {
  const captured: Captured[] = [];
  let rest = jobs;
  for (const way of WAYS) {
    const drafts = rest.flatMap((job) => {
      const files = way(job);
      return files ? [{ ...files, live: job.live, verified: true }] : [];
    });
    const rendered = await render(nomad, drafts, regions);
    const done = new Set<JobKey>();
    const check = async (draft: Captured): Promise<void> => {
      if (!(await matches(nomad, draft, rendered.get(draft.file)))) return;
      captured.push(draft);
      done.add(draft.key);
    };
    await Promise.all(drafts.map(check));
    rest = rest.filter(({ key }) => !done.has(key));
  }
  return [...captured, ...rest.map((job) => ({ ...asJson(job, fullJson), live: job.live, verified: false }))];
}

function asHcl({ key, submission }: Running, expression: (text: string) => string): JobFiles | null {
  if (!submission?.Source || submission.Format !== 'hcl2') return null;
  const words = new Set(submission.Source.match(/[\w-]+/g));
  // The nomad command stores every NOMAD_VAR_* of its environment, whether or not the job has that variable.
  const flags = Object.entries(submission.VariableFlags ?? {}).filter(([name]) => words.has(name));
  const lines = [submission.Variables?.trim() ?? '', ...flags.map(([name, text]) => `${name} = ${expression(text)}`)];
  const variables = lines.filter(Boolean).join('\n');
  const file = jobPath(key, 'hcl');
  return { key, format: 'hcl', file, text: submission.Source, variables: variables ? `${variables}\n` : null };
}

function asJson({ key, live }: Running, text: (live: LiveJob) => string): JobFiles {
  return { key, format: 'json', file: jobPath(key, 'json'), text: text(live), variables: null };
}

async function matches(nomad: NomadClient, { key, live }: Captured, desired: DesiredJob | undefined): Promise<boolean> {
  if (!desired || keyText(desired.key) !== keyText(key)) return false;
  const rendered = await desired.load();
  const job = withLiveCounts(rendered.job, live, desired.settings.keepCount);
  try {
    return describeChanges((await planJob(nomad, key, job)).Diff, job, live).length === 0;
  } catch (error) {
    if (isNomadError(error, 'forbidden', 'refused')) return false;
    throw error;
  }
}

/** The jobs that the files give, by file, with nothing from outside them: no variable, no environment, no Consul. */
async function render(nomad: NomadClient, drafts: JobFiles[], regions: string[]): Promise<Map<string, DesiredJob>> {
  const [first] = drafts;
  if (!first) return new Map();
  const snapshot = snapshotOf(layOut(drafts));
  const renderer = new Renderer({
    parse: createParser(nomad),
    consul: () => Promise.reject(new UnavailableError('an imported job may not read Consul')),
    showSecrets: false,
    vars: {},
    varFiles: [],
    env: {},
    allowEnv: [],
    allowConsul: [],
  });
  const project = await loadProject(snapshot);
  const request = { snapshot, project, regions, defaults: first.key, known: [], fresh: true, selects: () => true };
  return new Map((await renderer.render(request)).jobs.map((job) => [job.file, job]));
}

function snapshotOf(files: ReadonlyMap<string, string>): Snapshot {
  return {
    ...outsideGit(''),
    files: [...files.keys()].sort(),
    stamp: (file) => (files.has(file) ? file : undefined),
    read: async (file) => (files.has(file) ? Buffer.from(files.get(file) ?? '') : undefined),
  };
}
