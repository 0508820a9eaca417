/** Keeps a review app to jobs of its own. */
import { loadProject } from '../config/project.js';
import { sharedBetween } from '../decide/clash.js';
import { describeManager, isWrittenBy, type Owner } from '../decide/ownership.js';
import type { Observation } from '../decide/survey.js';
import type { DesiredJob, Rendering, RenderProblem } from '../model/desired.js';
import { keyText, sameSource } from '../model/identity.js';
import type { JobRecord } from '../model/record.js';
import { redact } from '../model/secrets.js';
import { isQuery } from '../model/verification.js';
import type { Renderer, RenderRequest } from '../render/renderer.js';

interface Seen {
  readonly owner: Owner;
  /** Of every owner. */
  readonly records: readonly JobRecord[];
  readonly observed: ReadonlyMap<string, Observation>;
}

/** The same files are rendered as the main environment has them too, which shows the keys that are not the preview's. */
export async function renderPreview(renderer: Renderer, request: RenderRequest, seen: Seen): Promise<Rendering> {
  const main = await renderMain(renderer, request, seen);
  const rendering = await renderer.render({ ...request, fresh: true });
  const mainKeys = new Set(main.map(({ key }) => keyText(key)));
  const [own, problems] = [[] as DesiredJob[], [] as RenderProblem[]];
  for (const job of rendering.jobs) {
    const why = mainKeys.has(keyText(job.key)) ? "is the main environment's job" : takenBy(job, seen);
    const summary = redact(
      `${job.file}: ${keyText(job.key)} ${why}. Put the variable "preview" into its id, or leave it out with --only`,
      job.secrets,
    );
    if (why === null) own.push(job);
    else problems.push({ outcome: 'invalid', file: job.file, ...job.key, summary });
  }
  const twinOf = (job: DesiredJob, among: readonly DesiredJob[]): DesiredJob | undefined =>
    among.find(({ file, key }) => file === job.file && key.region === job.key.region);
  /** `drover.toml` names jobs as the main environment has them. One that is left out is the main environment's to keep up. */
  const translate = (name: string, { key }: DesiredJob): string[] => {
    const named = main.filter((one) => [one.key.id, `${one.key.namespace}/${one.key.id}`].includes(name));
    const job = named.find((one) => one.key.region === key.region) ?? named[0];
    const twin = job && twinOf(job, own);
    if (twin) return [name === job.key.id ? twin.key.id : `${twin.key.namespace}/${twin.key.id}`];
    return job && !request.selects({ ...job.key, file: job.file }) ? [] : [name];
  };
  const jobs = own.map((job): DesiredJob => {
    const dependsOn = job.settings.dependsOn.flatMap((name) => translate(name, job));
    const verify = job.settings.verify.map((check) =>
      isQuery(check) ? check : { ...check, job: translate(check.job, job)[0] ?? check.job },
    );
    return { ...job, settings: { ...job.settings, dependsOn, verify }, load: () => job.load() };
  });
  const shares = await Promise.all(own.map((job) => sharing(job, twinOf(job, main))));
  return {
    ...rendering,
    jobs,
    problems: [...rendering.problems, ...problems],
    warnings: [...rendering.warnings, ...shares.flat()],
  };
}

/** With the defaults that the main environment was deployed with, since a preview may be given another `--namespace`. */
async function renderMain(
  renderer: Renderer,
  request: RenderRequest,
  { records }: Seen,
): Promise<readonly DesiredJob[]> {
  const { preview, ...source } = request.snapshot.source;
  const snapshot = { ...request.snapshot, source };
  const [region, namespace] =
    records.find((one) => one.defaults && sameSource(one.source, source))?.defaults?.split('/') ?? [];
  const defaults = region && namespace ? { region, namespace } : request.defaults;
  const project = await loadProject(snapshot);
  return (
    await renderer.render({ ...request, snapshot, project, defaults, known: [], fresh: true, selects: () => false })
  ).jobs;
}

/** `destroy` purges a preview's jobs, so it takes over none, not even one that matches. */
function takenBy({ key }: DesiredJob, { owner, records, observed }: Seen): string | null {
  const name = keyText(key);
  const record = records.find((one) => keyText(one.key) === name);
  if (record) return isWrittenBy(record, owner) ? null : `is managed by ${describeManager(record)}`;
  return observed.get(key.region)?.stubs?.has(name) ? 'is in Nomad already' : null;
}

async function sharing(job: DesiredJob, twin: DesiredJob | undefined): Promise<string[]> {
  const shared = twin ? sharedBetween((await job.load()).job, (await twin.load()).job) : [];
  return shared.map((what) => redact(`${job.file}: the preview shares ${what} with the main environment`, job.secrets));
}
