/** The half of a pass that writes nothing: observe, render, decide. `plan`, `drift`, `sync` and `run` all start here. */
import { loadProject } from '../config/project.js';
import { jobMatcher } from '../config/select.js';
import type { Assessment } from '../decide/assessment.js';
import { resolveOrder } from '../decide/order.js';
import { claimOn, type Owner } from '../decide/ownership.js';
import type { Survey } from '../decide/survey.js';
import { readable } from '../ledger/ledger.js';
import type { DesiredJob, Rendering } from '../model/desired.js';
import { DroverError, describeError } from '../model/errors.js';
import { type JobKey, keyText } from '../model/identity.js';
import type { Project, Selectable } from '../model/project.js';
import { isPruned, type JobRecord } from '../model/record.js';
import type { Snapshot } from '../model/snapshot.js';
import { NomadError } from '../nomad/errors.js';
import { readStub } from '../nomad/jobs.js';
import type { Renderer } from '../render/renderer.js';
import { assessJob, type AssessOptions, failureAction } from './assess.js';
import type { Cluster } from './cluster.js';
import { overtakenBy } from './heads.js';
import { type Observation, Observer } from './observe.js';
import { findOrphans, holdBackSuccessors } from './orphans.js';

export interface SurveyOptions extends AssessOptions {
  /** Globs; empty for every job. */
  readonly only: readonly string[];
  /** Lets a source with no job files through, as when its last job is to be pruned. */
  readonly allowEmpty: boolean;
}

export interface SurveyRequest {
  readonly snapshot: Snapshot;
  /** Trust no cache: read every record and render every file. */
  readonly fresh?: boolean;
  /** When the fetch that gave a branch's tip began. A commit that the ledger saw after that may be newer still. */
  readonly fetchedAt?: number;
}

/** What the cluster says before any file is rendered. */
interface Surroundings {
  readonly observed: ReadonlyMap<string, Observation>;
  readonly reachable: string[];
  /** The default region. */
  readonly region: string;
  readonly owner: Owner;
  /** The regions that the head records name. */
  readonly remembered: readonly string[];
  /** Of every owner. */
  readonly records: readonly JobRecord[];
}

export class Surveyor {
  /** Called when a region that a survey did not wait for has answered. */
  onRegionBack: (() => void) | undefined;
  private readonly observer: Observer;
  private readonly selects: (job: Selectable) => boolean;
  private previous = new Map<string, Assessment>();

  constructor(
    readonly cluster: Cluster,
    private readonly renderer: Renderer,
    readonly options: SurveyOptions,
  ) {
    this.observer = new Observer(cluster, () => this.onRegionBack?.());
    this.selects = jobMatcher(options.only);
  }

  /** Throws for what stops the whole pass: bad settings, no job files, or no region that answers. */
  async survey({ snapshot, fresh = false, fetchedAt }: SurveyRequest): Promise<Survey> {
    const { cluster, options } = this;
    const project = await loadProject(snapshot, fresh);
    const { observed, reachable, region, owner, remembered, records } = await this.lookAround(snapshot, project, fresh);
    const own = records.filter((record) => claimOn(record, owner) === 'ours');
    const rendering = await this.renderer.render({
      snapshot,
      project,
      known: own,
      fresh: fresh || options.force,
      defaults: { region, namespace: cluster.settings.namespace },
      regions: [...new Set([...cluster.knownRegions(), ...remembered])],
      selects: this.selects,
    });
    const order = resolveOrder(rendering.jobs, rendering.problems);
    const needed = new Set([...order.values()].flat().map(({ name }) => name));
    const selected = (job: DesiredJob | JobRecord): boolean =>
      options.only.length === 0 || this.selects({ ...job.key, file: job.file });
    const relevant = rendering.jobs.filter((job) => selected(job) || needed.has(keyText(job.key)));
    const ledgers = reachable.map((name) => cluster.ledger(name));
    const [assessed, overtaken, { orphans, problems }] = await Promise.all([
      this.assessAll(relevant, owner, observed, fresh),
      options.force ? null : overtakenBy(ledgers, owner, snapshot, fetchedAt),
      findOrphans(cluster.nomad, { records: own.filter(selected), rendering, project, owner, observed }),
    ]);
    const assessments = options.resetVars ? assessed : holdBackSuccessors(assessed, orphans);
    const survey: Survey = {
      snapshot,
      project,
      owner,
      order,
      overtaken,
      reachable,
      unseen: [...new Set(remembered)].filter((name) => !reachable.includes(name)),
      defaultRegion: region,
      partial: options.only.length > 0,
      uncommitted: [...new Set([...rendering.uncommitted, ...uncommittedSettings(snapshot, project, own)])],
      assessments: assessments.filter(({ desired }) => selected(desired)),
      unselected: assessments.filter(({ desired }) => !selected(desired)),
      problems: [...rendering.problems.filter(this.selects), ...problems],
      orphans,
      managed: own.length,
      pruned: prunedJobs(observed, records, owner),
      passedOver: rendering.passedOver,
      warnings: [...project.warnings, ...rendering.warnings, ...warningsAbout(cluster, observed)],
      unmanaged: () => unmanagedJobs(observed, records, rendering),
    };
    this.refuseEmpty(survey, rendering);
    return survey;
  }

  /** Looks at one job again, record and all. */
  async reassess(desired: DesiredJob, owner: Owner): Promise<Assessment> {
    const { key } = desired;
    try {
      await this.cluster.ledger(key.region).readRecord(key);
      const stub = await readStub(this.cluster.nomad, key);
      const assessment = await assessJob(this.cluster, owner, this.options, {
        desired,
        stub,
        previous: this.previous.get(keyText(key)),
      });
      this.previous.set(keyText(key), assessment);
      return assessment;
    } catch (error) {
      return this.unknown(desired, error);
    }
  }

  private async lookAround(snapshot: Snapshot, project: Project, fresh: boolean): Promise<Surroundings> {
    const { cluster } = this;
    const holder = { name: project.name, source: snapshot.source };
    const regions = await cluster.regions();
    const [observed, region] = await Promise.all([
      this.observer.observe(regions, holder, fresh),
      cluster.defaultRegion(),
    ]);
    const reachable = regions.filter((name) => observed.get(name)?.stubs);
    if (reachable.length === 0) throw (observed.get(region) ?? [...observed.values()][0])?.error;

    const owner: Owner = { ...holder, defaults: `${region}/${cluster.settings.namespace}` };
    const heads = reachable.flatMap((name) => readable(cluster.ledger(name).head(owner)) ?? []);
    if (heads.length === 0) await cluster.requireLedgerNamespace(reachable);
    const remembered = heads.flatMap((head) => head.regions);
    await cluster.requireRegions(project.regions, project.file ?? 'drover.toml', remembered);
    await cluster.requireRegions([region], '--region or NOMAD_REGION', remembered);
    const records = reachable.flatMap((name) => cluster.ledger(name).records());
    return { observed, reachable, region, owner, remembered, records };
  }

  private async assessAll(
    jobs: readonly DesiredJob[],
    owner: Owner,
    observed: ReadonlyMap<string, Observation>,
    fresh: boolean,
  ): Promise<Assessment[]> {
    const assessments = await Promise.all(
      jobs.map(async (desired) => {
        const name = keyText(desired.key);
        const { stubs, error } = observed.get(desired.key.region) ?? { error: lostRegion(desired.key.region) };
        if (!stubs) return this.unknown(desired, error);
        const previous = fresh ? undefined : this.previous.get(name);
        return assessJob(this.cluster, owner, this.options, { desired, stub: stubs.get(name) ?? null, previous });
      }),
    );
    this.previous = new Map(assessments.flatMap((one) => (one.inspection ? [[keyText(one.desired.key), one]] : [])));
    return assessments;
  }

  private unknown(desired: DesiredJob, error: unknown): Assessment {
    const action = { ...failureAction(error, desired), outcome: 'unknown' } as const;
    const stored = this.cluster.ledger(desired.key.region).record(desired.key);
    return { desired, record: readable(stored), recordIndex: stored.index, stub: null, inspection: null, action };
  }

  private refuseEmpty({ snapshot, assessments, problems, orphans }: Survey, rendering: Rendering): void {
    const { only, allowEmpty } = this.options;
    if (
      rendering.jobs.length + rendering.problems.length === 0 &&
      !((allowEmpty && orphans.length > 0) || orphans.some(({ dropped }) => dropped))
    ) {
      const where = snapshot.source.path === '' ? '' : ` under ${snapshot.source.path}`;
      const prune = orphans.length > 0 ? ' To prune the last jobs, sync with --allow-mass-prune.' : '';
      throw new DroverError(
        `found no job files${where}`,
        `Name the folder that holds them: a job file has a top-level "job" block.${prune}`,
      );
    }
    if (only.length > 0 && assessments.length + problems.length + orphans.length === 0) {
      throw new DroverError(
        `--only ${only.join(', ')} matches no job`,
        'It takes a glob of the id, namespace/id, region/namespace/id or file.',
      );
    }
  }
}

function lostRegion(region: string): NomadError {
  const hint = 'Check that its servers are up and federated.';
  return new NomadError('no-region', `region ${region} cannot be reached`, 'no path', hint);
}

function uncommittedSettings({ uncommitted, source }: Snapshot, project: Project, own: readonly JobRecord[]): string[] {
  const settings = project.file ?? (source.path === '' ? 'drover.toml' : `${source.path}/drover.toml`);
  return uncommitted.size === 0
    ? []
    : [settings, ...own.map(({ file }) => file)].filter((file) => uncommitted.has(file));
}

function warningsAbout(cluster: Cluster, observed: ReadonlyMap<string, Observation>): string[] {
  return [...observed].flatMap(([region, { stubs, error }]) =>
    stubs ? cluster.ledger(region).damage() : [`region ${region} was not looked at: ${describeError(error)}`],
  );
}

function prunedJobs(
  observed: ReadonlyMap<string, Observation>,
  records: readonly JobRecord[],
  owner: Owner,
): Survey['pruned'] {
  return records
    .filter(
      (record) =>
        isPruned(record) && claimOn({ ...record, rollout: { ...record.rollout, verdict: null } }, owner) === 'ours',
    )
    .map((record) => ({ record, collected: !observed.get(record.key.region)?.stubs?.has(keyText(record.key)) }));
}

function unmanagedJobs(
  observed: ReadonlyMap<string, Observation>,
  records: readonly JobRecord[],
  { jobs }: Rendering,
): JobKey[] {
  const managed = new Set([...records.filter((record) => !isPruned(record)), ...jobs].map(({ key }) => keyText(key)));
  return [...observed].flatMap(([region, { stubs }]) =>
    [...(stubs ?? [])]
      .filter(([name, stub]) => !managed.has(name) && !stub.ParentID && !stub.Stop)
      .map(([, stub]) => ({ region, namespace: stub.Namespace, id: stub.ID })),
  );
}
