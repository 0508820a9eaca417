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
import { plural } from '../model/text.js';
import { NomadError } from '../nomad/errors.js';
import { readStub } from '../nomad/jobs.js';
import type { Renderer } from '../render/renderer.js';
import { assessJob, type AssessOptions, failureAction, type Scope } from '../kinds/job/compare.js';
import type { Cluster } from '../cluster/cluster.js';
import { syncedCommit } from '../ledger/heads.js';
import { overtakerOf, placeOf } from './heads.js';
import { type Observation, Observer } from './observe.js';
import { findOrphans } from './orphans.js';
import { Succession } from './succession.js';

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
  /** For a plan: gives the files to survey in place of these, given the commit that was last synced; null for none. */
  readonly instead?: (synced: string) => Promise<Snapshot | null>;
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
  private succession: Succession | undefined;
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
  async survey({ snapshot, fresh = false, instead }: SurveyRequest): Promise<Survey> {
    const { cluster, options } = this;
    const project = await loadProject(snapshot, { fresh });
    const { observed, reachable, region, owner, remembered, records } = await this.lookAround(snapshot, project, fresh);
    const ledgers = reachable.map((name) => cluster.ledger(name));
    const [synced] = ledgers.flatMap((ledger) => syncedCommit(ledger, owner) ?? []).sort((a, b) => b.seenAt - a.seenAt);
    const other = synced && (await instead?.(synced.sha));
    if (other) return this.survey({ snapshot: other, fresh });
    const placing = placeOf(ledgers, owner, snapshot, options);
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
    const selected = ({ key, file }: DesiredJob | JobRecord): boolean => this.selects({ ...key, file });
    const relevant = rendering.jobs.filter((job) => selected(job) || needed.has(keyText(job.key)));
    const scope = { owner, snapshot, project };
    const [assessed, place, { orphans, problems }] = await Promise.all([
      this.assessAll(relevant, scope, observed, fresh),
      placing,
      findOrphans(cluster.nomad, { ...scope, own, records, rendering, observed }),
    ]);
    const pruned = prunedJobs(observed, records, owner);
    const succession = (this.succession = new Succession(cluster.nomad, { orphans, pruned, project }, options));
    const isLeaving = orphans.length > 0 || pruned.some(({ running }) => running);
    const assessments = isLeaving ? await Promise.all(assessed.map((one) => succession.applyTo(one))) : assessed;

    const survey: Survey = {
      snapshot,
      project,
      owner,
      order,
      overtaken: overtakerOf(place),
      place,
      reachable,
      unseen: [...new Set(remembered)].filter((name) => !reachable.includes(name)),
      defaultRegion: region,
      partial: options.only.length > 0,
      uncommitted: [...new Set([...rendering.uncommitted, ...uncommittedSettings(snapshot, project, own)])],
      assessments: assessments.filter(({ desired }) => selected(desired)),
      unselected: assessments.filter(({ desired }) => !selected(desired)),
      problems: [...rendering.problems, ...problems].filter(this.selects),
      orphans: orphans.filter(({ record }) => selected(record)),
      managed: own.length,
      pruned,
      passedOver: rendering.passedOver,
      warnings: project.warnings.concat(
        rendering.warnings,
        warningsAbout(cluster, observed),
        consulWarning(assessments),
      ),
      unmanaged: () => unmanagedJobs(observed, records, rendering),
    };
    this.refuseEmpty(survey, rendering);
    return survey;
  }

  /** Looks at one job again, record and all. */
  async reassess(desired: DesiredJob, scope: Scope): Promise<Assessment> {
    const { key } = desired;
    try {
      await this.cluster.ledger(key.region).readRecord(key);
      const stub = await readStub(this.cluster.nomad, key);
      const assessment = await assessJob(this.cluster, scope, this.options, {
        desired,
        stub,
        previous: this.previous.get(keyText(key)),
      });
      this.previous.set(keyText(key), assessment);
      return (await this.succession?.applyTo(assessment)) ?? assessment;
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
    scope: Scope,
    observed: ReadonlyMap<string, Observation>,
    fresh: boolean,
  ): Promise<Assessment[]> {
    const assessments = await Promise.all(
      jobs.map(async (desired) => {
        const name = keyText(desired.key);
        const { stubs, error } = observed.get(desired.key.region) ?? { error: lostRegion(desired.key.region) };
        if (!stubs) return this.unknown(desired, error);
        const previous = fresh ? undefined : this.previous.get(name);
        return assessJob(this.cluster, scope, this.options, { desired, stub: stubs.get(name) ?? null, previous });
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
      !((allowEmpty && orphans.length > 0) || orphans.some(({ fate }) => fate.is === 'dropped'))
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

function consulWarning(assessments: readonly Assessment[]): string[] {
  const count = assessments.filter(({ presence }) => presence?.consulUnread).length;
  return count > 0
    ? [`set CONSUL_HTTP_ADDR to have the Consul checks of ${plural(count, 'running job')} read again`]
    : [];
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
    .map((record) => {
      const stub = observed.get(record.key.region)?.stubs?.get(keyText(record.key));
      return {
        record,
        collected: !stub,
        running: stub?.Stop === true && stub.counts.running + stub.counts.starting > 0,
      };
    });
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
