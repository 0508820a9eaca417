/** The part of a survey that is about resources other than jobs. It is loaded only for a source that has some. */
import type { Cluster } from '../cluster/cluster.js';
import { jobMatcher } from '../config/select.js';
import { confined, isWithin, type Namespaces } from '../decide/confinement.js';
import { isWrittenBy } from '../decide/ownership.js';
import { isPrunable } from '../decide/prune.js';
import type { Fate } from '../decide/removal.js';
import { isOpen } from '../decide/resources/action.js';
import type { ResourceAction, ResourceAssessment } from '../decide/resources/assessment.js';
import { asPrerequisites, Catalog } from '../decide/resources/needs.js';
import { failureAction } from '../decide/results.js';
import type { Observation } from '../decide/survey.js';
import type { Kind, Scope } from '../kinds/kind.js';
import {
  Comparison,
  fromLedger,
  NEEDS_ALLOW_ACL,
  type ResourceOptions,
  type ResourceScope,
} from '../kinds/resource/compare.js';
import { readLive, type Tools } from '../kinds/resource/context.js';
import { homesOf } from '../kinds/resource/homes.js';
import { resourceKind } from '../kinds/resource/index.js';
import { whyNeeded } from '../kinds/resource/own-access.js';
import { Readers } from '../kinds/resource/readers.js';
import { usersOf } from '../kinds/resource/references.js';
import { doubtOf } from '../kinds/resource/sight.js';
import { Sops } from '../kinds/resource/sops.js';
import type { RenderProblem } from '../model/desired.js';
import type { Environment } from '../model/environment.js';
import { keyText } from '../model/identity.js';
import { isPruned } from '../model/record.js';
import { entryLabel } from '../model/report.js';
import { type DesiredResource, isAcl, isNamespaced, type ResourceRecord } from '../model/resource.js';
import { memoize } from '../render/memory.js';
import { ResourceRenderer } from '../render/resources/index.js';
import { lostRegion } from './observe.js';
import { fateOfResource } from './resource-fate.js';

export interface ResourceSurveyOptions extends ResourceOptions {
  /** Globs; empty for every job. */
  readonly only: readonly string[];
  readonly allowSops: readonly string[];
  readonly env: Environment;
  readonly namespaces: Namespaces;
}

export interface ResourceSurvey {
  readonly assessments: readonly ResourceAssessment[];
  readonly problems: readonly RenderProblem[];
  readonly catalog: Catalog;
  /** Looks at one of them again, record and all. Never rejects. */
  reassess(assessment: ResourceAssessment): Promise<ResourceAssessment>;
}

type Source = Omit<Scope, 'catalog'>;

interface Surveying extends ResourceScope {
  /** By file, and by key as text. */
  readonly problems: ReadonlyMap<string, RenderProblem>;
  /** With ACLs, one region keeps what all of them share. */
  readonly isReplicated: boolean;
  readonly fates: Map<string, Promise<Fate>>;
  /** The IDs of what Git wants, once those are known. */
  readonly inUse: Set<string>;
}

export class ResourceSurveyor {
  readonly kind: Kind<ResourceAssessment, ResourceRecord>;
  private readonly renderer = new ResourceRenderer();
  private readonly tools: Tools;
  /** An operator makes many passes over one commit, and an orphan can stay for good. */
  private fates = { of: {}, known: new Map<string, Promise<Fate>>() };

  constructor(
    private readonly cluster: Cluster,
    private readonly options: ResourceSurveyOptions,
  ) {
    this.tools = {
      cluster,
      sops: new Sops(options.env, options.allowSops),
      readers: new Readers(cluster),
      selects: jobMatcher(options.only),
    };
    this.kind = resourceKind(this.tools);
  }

  async survey(
    source: Source,
    { observed, region, fresh }: { observed: ReadonlyMap<string, Observation>; region: string; fresh: boolean },
  ): Promise<ResourceSurvey> {
    const { cluster } = this;
    const named = (regions: readonly string[] | null): string[] =>
      regions?.map((name) => (name === 'global' && !cluster.knows(name) ? region : name)) ?? [region];
    const scene = { ...source, namespace: cluster.settings.namespace };
    const rendered = await this.renderer.render(
      { ...scene, homesOf: (kind, id, regions) => homesOf(cluster, kind, id, named(regions)) },
      { fresh },
    );
    const { kept: wanted, problems: outside } = confined(rendered.resources, this.options.namespaces);
    const broken = [...rendered.problems, ...outside];
    const names = new Set(wanted.map(({ key }) => keyText(key)));
    const records = [...observed].flatMap(([name, { stubs }]) => (stubs ? cluster.ledger(name).resources() : []));
    const gone = records.filter(
      (record) =>
        isWithin(record.key, this.options.namespaces) &&
        !names.has(keyText(record.key)) &&
        isWrittenBy(record, source.owner),
    );
    if (this.fates.of !== source.snapshot || fresh) this.fates = { of: source.snapshot, known: new Map() };
    const problems = new Map(broken.flatMap((one) => [one.file, entryLabel(one)].map((name) => [name, one] as const)));
    const leaving = new Set(gone.filter(({ key, file }) => !problems.has(file) && !problems.has(keyText(key))));
    const surveying: Surveying = {
      ...source,
      wanted,
      problems,
      taken: new Set(records.flatMap((record) => (leaving.has(record) || isPruned(record) ? [] : (record.ref ?? [])))),
      namespaces: new Set(wanted.flatMap(({ key }) => (key.kind === 'namespace' ? key.id : []))),
      isReplicated:
        [...wanted, ...gone].some(({ key }) => !isNamespaced(key.kind)) && (await cluster.authority.hasAcls()),
      fates: this.fates.known,
      inUse: new Set(),
    };

    const comparison = new Comparison(this.tools, this.options, surveying);
    const assess = async (desired: DesiredResource): Promise<ResourceAssessment> => {
      const { stubs, error } = observed.get(desired.key.region) ?? { error: lostRegion(desired.key.region) };
      return stubs ? comparison.assess(desired) : { ...this.unknown(desired, error), desired };
    };
    const found = await Promise.all(wanted.map(assess));
    for (const { key, sight } of found)
      if (sight?.live?.ref) surveying.inUse.add(`${key.region} ${key.namespace} ${sight.live.ref}`);
    const orphans = await Promise.all(gone.map((record) => this.assessRecord(record, surveying)));
    const catalog = new Catalog([...found, ...orphans], surveying.isReplicated);
    const withNeeds = (one: ResourceAssessment): ResourceAssessment => {
      if (!one.desired) return one;
      const used = asPrerequisites(catalog.usedBy(one.desired), { heals: false });
      return { ...one, needs: [...used, ...catalog.earlierStages(one, source.project)] };
    };
    return {
      assessments: [...found.map(withNeeds), ...orphans],
      problems: notSpokenFor(broken, problems, orphans),
      catalog,
      reassess: async (one) => withNeeds(await this.reassess(one, surveying)),
    };
  }

  private async reassess(before: ResourceAssessment, surveying: Surveying): Promise<ResourceAssessment> {
    const { key, file, desired } = before;
    try {
      await this.cluster.ledger(key.region).readResource(key);
    } catch (error) {
      return { ...this.unknown(before, error), desired };
    }
    if (desired) return new Comparison(this.tools, this.options, surveying, { lists: false }).assess(desired);
    const known = fromLedger(this.tools, key, file);
    const isOurs = known.record !== null && isWrittenBy(known.record, surveying.owner);
    return isOurs && known.record
      ? this.assessRecord(known.record, surveying)
      : { ...known, record: null, action: RELEASED };
  }

  /** For a record whose resource Git does not give. Never rejects. */
  private async assessRecord(record: ResourceRecord, surveying: Surveying): Promise<ResourceAssessment> {
    const { key, file, ref } = record;
    const known = fromLedger(this.tools, key, file);
    const problem = surveying.problems.get(keyText(key)) ?? surveying.problems.get(file);
    if (isPruned(record)) return { ...known, action: { do: 'keep' } };
    if (isOpen(record)) return { ...known, action: { do: 'resume' } };
    if (problem) return { ...known, action: { do: 'report', outcome: problem.outcome, summary: problem.summary } };
    // The same thing in Nomad is wanted under another key.
    const isShared =
      surveying.isReplicated &&
      !isNamespaced(key.kind) &&
      surveying.wanted.some((one) => one.key.kind === key.kind && one.key.id === key.id);
    if (isShared || surveying.inUse.has(`${key.region} ${key.namespace} ${ref}`)) return { ...known, action: RELEASED };
    try {
      const fate = await memoize(surveying.fates, `${keyText(key)} ${record.commit} ${file}`, () =>
        fateOfResource(record, surveying),
      );
      const live = await readLive(this.cluster, { key, record }).catch((error: unknown) => void doubtOf(error));
      const sight = {
        live: live && { mark: live.mark, ref: live.ref, trouble: live.trouble },
        differs: true,
        changes: [],
        refusal: null,
        doubt: null,
      };
      const stays = live === null || fate.is === 'dropped' || !isPrunable(record, { enabled: surveying.project.prune });
      if (stays) return { ...known, sight, action: { do: 'leave', fate } };
      if (isAcl(key.kind) && !this.options.allowAcl) return { ...known, action: NEEDS_ALLOW_ACL };
      const present = { key, fields: live?.fields ?? {} };
      const needed = await whyNeeded(this.cluster, present, this.options.access);
      const users = await usersOf(this.tools, present, surveying.wanted);
      return { ...known, sight, action: { do: 'remove', fate, needed, users } };
    } catch (error) {
      return this.unknown(record, error);
    }
  }

  private unknown({ key, file }: Pick<DesiredResource, 'key' | 'file'>, error: unknown): ResourceAssessment {
    return {
      ...fromLedger(this.tools, key, file),
      action: { ...failureAction(error, { secrets: [] }), outcome: 'unknown' },
    };
  }
}

/** A broken file is reported under the names that its records have. */
function notSpokenFor(
  all: readonly RenderProblem[],
  problems: Surveying['problems'],
  orphans: readonly ResourceAssessment[],
): RenderProblem[] {
  const spokenFor = new Set(
    orphans.flatMap(({ key, file, action }) =>
      action.do === 'report' ? [problems.get(keyText(key)) ?? problems.get(file)] : [],
    ),
  );
  return all.filter((one) => !spokenFor.has(one));
}

const RELEASED: ResourceAction = { do: 'leave', fate: { is: 'dropped' } };
