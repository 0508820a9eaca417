/** The half of a pass that writes nothing: observe, render, decide. `plan`, `drift`, `sync` and `run` all start here. */
import { loadProject } from '../config/project.js';
import { jobMatcher, unmatchedWarnings } from '../config/select.js';
import type { Assessment } from '../decide/assessment.js';
import { confinedJobs, isWithin, leftOutside } from '../decide/confinement.js';
import { resolveOrder } from '../decide/order.js';
import { claimOn, type Owner } from '../decide/ownership.js';
import { Catalog } from '../decide/resources/needs.js';
import { failureAction } from '../decide/results.js';
import { type Observation, type Place, type Survey } from '../decide/survey.js';
import { readable } from '../ledger/ledger.js';
import type { Depth } from '../ledger/store.js';
import type { DesiredJob, Rendering } from '../model/desired.js';
import { keyText } from '../model/identity.js';
import type { Project, Selectable } from '../model/project.js';
import { type JobRecord } from '../model/record.js';
import type { Snapshot } from '../model/snapshot.js';
import { withheldAmong } from '../model/withheld.js';
import type { Renderer, RenderRequest } from '../render/renderer.js';
import type { JobKind, Scope } from '../kinds/kind.js';
import type { Cluster } from '../cluster/cluster.js';
import { ofFormerNames, syncedCommit } from '../ledger/heads.js';
import { overtakerOf, placeAmongNames, placeOf } from './heads.js';
import { mapInLanes } from '../timing/lanes.js';
import {
  leftBehind,
  prunedJobs,
  refuseEmpty,
  refuseLostSettings,
  uncommittedSettings,
  underOtherNames,
  unmanagedJobs,
  selectedIn,
} from '../decide/inventory.js';
import { lostRegion, Observer, warningsAbout } from './observe.js';
import type { ResourceSurvey, ResourceSurveyOptions, ResourceSurveyor } from './resource-survey.js';
import { withoutPathSlips } from './path-slips.js';
import { findOrphans } from './orphans.js';
import { Succession } from '../kinds/job/succession.js';

export interface SurveyOptions extends ResourceSurveyOptions {
  /** Lets a source with no job files through, as when its last job is to be pruned. */
  readonly allowEmpty: boolean;
  readonly signers: { require(snapshot: Snapshot): Promise<void> } | null;
}

export interface SurveyRequest {
  readonly snapshot: Snapshot;
  /** Trust no cache: read every record and render every file. */
  readonly fresh?: boolean;
  /** A standby goes by its leader's commit, and so never waits for the origin to say which is to run. */
  readonly yields?: boolean;
  /** For a plan: gives the files to survey in place of these, given the commit that was last synced; null for none. */
  readonly instead?: (synced: string) => Promise<Snapshot | null>;
}

/** What the cluster says before any file is rendered. */
interface ClusterState {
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

interface Found {
  readonly rendering: Rendering;
  readonly resources: ResourceSurvey;
  /** The job records that this pass answers for. */
  readonly own: readonly JobRecord[];
  readonly placing: Promise<Place>;
}

const NO_RESOURCES: ResourceSurvey = {
  assessments: [],
  problems: [],
  catalog: new Catalog([], false),
  reassess: (assessment) => Promise.resolve(assessment),
};

/** Each look that is under way holds its job, and the calls about it. */
const BY_REGION = { laneOf: ({ key }: DesiredJob): string => key.region, width: 128 };

export class Surveyor {
  readonly observer: Observer;
  /** Undefined until a survey has met a resource that is not a job. */
  resources: ResourceSurveyor | undefined;
  private readonly selects: (job: Selectable) => boolean;
  private readonly selected = ({ key, file }: Pick<DesiredJob, 'key' | 'file'>): boolean =>
    this.options.only.length === 0 || this.selects({ ...key, file });
  private succession: Succession | undefined;
  private previous = new Map<string, Assessment>();

  constructor(
    readonly cluster: Cluster,
    readonly kind: JobKind,
    private readonly renderer: Renderer,
    readonly options: SurveyOptions,
  ) {
    this.observer = new Observer(cluster, kind);
    this.selects = jobMatcher(options.only);
  }

  /** Throws for what stops the whole pass: bad settings, no job files, or no region that answers. */
  async survey({ snapshot, fresh = false, yields, instead }: SurveyRequest): Promise<Survey> {
    const { cluster, options } = this;
    await options.signers?.require(snapshot);
    const project = await loadProject(snapshot, { fresh });
    const state = await this.observe(snapshot, project, fresh ? 'all' : 'changed');
    const { reachable, region, owner, remembered, records } = state;
    const ledgers = reachable.map((name) => cluster.ledger(name));
    const [synced] = ledgers.flatMap((ledger) => syncedCommit(ledger, owner) ?? []).sort((a, b) => b.seenAt - a.seenAt);
    const other = synced && (await instead?.(synced.sha));
    if (other) return this.survey({ snapshot: other, fresh });
    const placing = placeOf(ledgers, owner, snapshot, { force: options.force, yields });
    const own = records.filter((record) => claimOn(record, owner) === 'ours');
    const request = { snapshot, project, known: own, fresh: fresh || options.force };
    const rendering = await this.render(request, { defaultRegion: region, unseen: remembered }, state);
    if (fresh) this.previous.clear();
    const resources = await this.surveyResources({ owner, snapshot, project }, { ...state, fresh });
    const scope = { owner, snapshot, project, catalog: resources.catalog };
    const survey = await this.decide(scope, state, { rendering, resources, own, placing });
    if (!options.adopt && survey.overtaken === null) refuseLostSettings(project, owner, records);
    refuseEmpty(survey, rendering, options);
    const slips = options.only.length > 1 ? unmatchedWarnings(options.only, selectedIn(survey)) : [];
    return slips.length === 0 ? survey : { ...survey, warnings: [...survey.warnings, ...slips] };
  }

  /** `unseen` are regions that exist, whether or not Nomad lists them now. A preview needs the `state`. */
  async render(
    files: Omit<RenderRequest, 'defaults' | 'regions' | 'selects' | 'known'> & { readonly known: readonly JobRecord[] },
    { defaultRegion: region, unseen }: Pick<Survey, 'defaultRegion' | 'unseen'>,
    state?: ClusterState,
  ): Promise<Rendering> {
    const { cluster, renderer, selects } = this;
    const regions = [...new Set([...cluster.knownRegions(), ...unseen])];
    const request = { ...files, defaults: { region, namespace: cluster.settings.namespace }, regions, selects };
    const rendered = await (state && files.snapshot.source.preview !== undefined
      ? (await import('./preview.js')).renderPreview(renderer, request, state)
      : renderer.render(request));
    return withoutPathSlips(confinedJobs(rendered, this.options.namespaces), { ...files, own: files.known });
  }

  /** Looks at one job again, record and all. */
  async reassess(desired: DesiredJob, scope: Scope): Promise<Assessment> {
    const { key } = desired;
    try {
      await this.cluster.ledger(key.region).readRecord(key);
      const stub = await this.kind.find(key);
      const assessment = await this.kind.compare({ desired, stub, previous: this.previous.get(keyText(key)) }, scope);
      this.previous.set(keyText(key), assessment);
      return (await this.succession?.applyTo(assessment)) ?? assessment;
    } catch (error) {
      return this.unknown(desired, error);
    }
  }

  /** Looks at many jobs again, by one job list for each region and the records as they were last read or written. */
  async recheck(jobs: readonly DesiredJob[], scope: Scope): Promise<Assessment[]> {
    const regions = new Set(jobs.map(({ key }) => key.region));
    const lists = new Map([...regions].map((region) => [region, this.kind.list(region)]));
    return Promise.all(
      jobs.map(async (desired) => {
        const name = keyText(desired.key);
        try {
          const stub = (await lists.get(desired.key.region))?.get(name) ?? null;
          return await this.kind.compare({ desired, stub, previous: this.previous.get(name) }, scope);
        } catch (error) {
          return this.unknown(desired, error);
        }
      }),
    );
  }

  private async surveyResources(
    source: Omit<Scope, 'catalog'>,
    state: ClusterState & { fresh: boolean },
  ): Promise<ResourceSurvey> {
    const isRecorded = state.reachable.some((name) => this.cluster.ledger(name).resources().length > 0);
    if (source.project.resources.size === 0 && !isRecorded) return NO_RESOURCES;
    this.resources ??= new (await import('./resource-survey.js')).ResourceSurveyor(this.cluster, this.options);
    return this.resources.survey(source, state);
  }

  private async observe(snapshot: Snapshot, project: Project, depth: Depth): Promise<ClusterState> {
    const { cluster } = this;
    const holder = { name: project.name, source: snapshot.source };
    const regions = await cluster.regions();
    const [observed, region] = await Promise.all([
      this.observer.observe(regions, holder, depth),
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

  private async decide(
    scope: Scope,
    { observed, reachable, region, remembered, records }: ClusterState,
    { rendering, resources, own, placing }: Found,
  ): Promise<Survey> {
    const { cluster, options, selected } = this;
    const { owner, snapshot, project } = scope;
    const order = resolveOrder(rendering.jobs, rendering.problems);
    const needed = new Set([...order.values()].flat().map(({ name }) => name));
    const relevant = rendering.jobs.filter((job) => selected(job) || needed.has(keyText(job.key)));
    const renamed = underOtherNames(options.force ? [] : records, owner, rendering);
    const within = own.filter(({ key }) => isWithin(key, options.namespaces));
    const edited = uncommittedSettings(snapshot, project, [...own, ...resources.assessments]);
    const ledgerOf = cluster.ledger.bind(cluster);
    const [abandoned, left, assessed, place, { orphans, problems }] = await Promise.all([
      ofFormerNames(renamed.open, ledgerOf, snapshot),
      options.adopt && renamed.taken.length > 0 ? renamed.left : ofFormerNames(renamed.left, ledgerOf, snapshot),
      this.assessAll(relevant, scope, observed),
      placing.then((own) => placeAmongNames(own, ledgerOf, renamed.taken, snapshot)),
      findOrphans(cluster.nomad, { ...scope, own: within, records, rendering, observed }),
    ]);
    const pruned = prunedJobs(observed, records, owner);
    const succession = (this.succession = new Succession(cluster.nomad, { orphans, pruned, project }, options));
    const isLeaving = orphans.length > 0 || pruned.some(({ running }) => running);
    const assessments = isLeaving ? await Promise.all(assessed.map((one) => succession.applyTo(one))) : assessed;

    return {
      ...scope,
      order,
      overtaken: overtakerOf(place),
      place,
      reachable,
      learnt: new Map(reachable.map((name) => [name, observed.get(name)?.learnt])),
      unseen: [...new Set(remembered)].filter((name) => !reachable.includes(name)),
      defaultRegion: region,
      partial: options.only.length > 0,
      uncommitted: [...new Set([...rendering.uncommitted, ...edited])],
      assessments: assessments.filter(({ desired }) => selected(desired)),
      unselected: assessments.filter(({ desired }) => !selected(desired)),
      resources: resources.assessments.filter(selected),
      unselectedResources: resources.assessments.filter((one) => !selected(one)),
      reassessResource: resources.reassess,
      problems: [...rendering.problems, ...resources.problems, ...problems].filter(this.selects),
      orphans: orphans.filter(({ record }) => selected(record)),
      abandoned: new Set(abandoned.map(({ key }) => keyText(key))),
      managed: own.length,
      pruned,
      passedOver: rendering.passedOver,
      renderCost: { size: rendering.cost, mayBeMore: rendering.problems.length > 0 },
      warnings: project.warnings.concat(
        rendering.warnings,
        warningsAbout(cluster, observed),
        leftOutside(own, options.namespaces),
        left.map(leftBehind),
      ),
      withheld: withheldAmong({ rendering, own, records, known: ['default', cluster.settings.namespace] }),
      unmanaged: () => unmanagedJobs(observed, records, rendering),
    };
  }

  private async assessAll(
    jobs: readonly DesiredJob[],
    scope: Scope,
    observed: ReadonlyMap<string, Observation>,
  ): Promise<Assessment[]> {
    const assessments = await mapInLanes(jobs, BY_REGION, (desired) => {
      const name = keyText(desired.key);
      const { stubs, error } = observed.get(desired.key.region) ?? { error: lostRegion(desired.key.region) };
      if (!stubs) return this.unknown(desired, error);
      const previous = this.previous.get(name);
      return this.kind.compare(
        { desired: withRender(desired, previous), stub: stubs.get(name) ?? null, previous },
        scope,
      );
    });
    this.previous = new Map(assessments.map((one) => [keyText(one.desired.key), one]));
    return assessments;
  }

  private unknown(desired: DesiredJob, error: unknown): Assessment {
    const action = { ...failureAction(error, desired), outcome: 'unknown' } as const;
    const stored = this.cluster.ledger(desired.key.region).record(desired.key);
    return { desired, record: readable(stored), recordIndex: stored.index, stub: null, inspection: null, action };
  }
}

/** A change that is still queued keeps the job that was rendered for it, for as long as its inputs stand. */
function withRender(desired: DesiredJob, previous: Assessment | undefined): DesiredJob {
  const before = previous?.action.do === 'apply' && previous.inspection?.differs ? previous.desired : undefined;
  const isSame = before?.file === desired.file && before.inputs.hash === desired.inputs.hash;
  return isSame && before.specHash === desired.specHash
    ? { ...desired, load: before.load, unload: before.unload }
    : desired;
}
