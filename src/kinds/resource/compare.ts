/** Decides about one resource from its record and its mark, with a closer look only where that is needed. */
import { isNeighbours } from '../../decide/ownership.js';
import { conflictOver, decideResource, isOpen, recordOfSpec } from '../../decide/resources/action.js';
import type { Affected, ResourceAction, ResourceAssessment } from '../../decide/resources/assessment.js';
import { failureAction } from '../../decide/results.js';
import { readable } from '../../ledger/ledger.js';
import type { ResourceKey } from '../../model/identity.js';
import { holds, isUnreadable } from '../../model/record.js';
import { type DesiredResource, isAcl, type ResourceRecord } from '../../model/resource.js';
import { lacksNamespace } from '../../nomad/regions.js';
import { memoize } from '../../render/memory.js';
import type { CompareOptions, Scope } from '../kind.js';
import { listedAs } from './api.js';
import { APIS } from './apis.js';
import { readLive, type Tools } from './context.js';
import { danglingName } from './references.js';
import { doubtOf, type Look, lookAt, type Looking } from './sight.js';
import { isUnwell, readersNow, unproved } from './unwell-readers.js';

export interface ResourceOptions extends CompareOptions {
  readonly allowAcl: boolean;
  /** How Drover itself is let in, which no prune may end. */
  readonly access: { readonly authMethod?: string; readonly job?: { readonly namespace: string; readonly id: string } };
}

export interface ResourceScope extends Pick<Scope, 'owner' | 'snapshot' | 'project'> {
  /** The IDs that stand for resources which are staying, or are someone else's. */
  readonly taken: ReadonlySet<string>;
  readonly wanted: readonly DesiredResource[];
  /** The namespaces that Git has. */
  readonly namespaces: ReadonlySet<string>;
}

export const NEEDS_ALLOW_ACL = {
  do: 'report',
  outcome: 'invalid',
  summary: 'Drover manages ACLs only with --allow-acl, since whoever can push could then grant any right',
} as const;

/** The part of an assessment that the ledger gives. */
export function fromLedger({ cluster }: Tools, key: ResourceKey, file: string): Omit<ResourceAssessment, 'action'> {
  const stored = cluster.ledger(key.region).resource(key);
  return {
    key,
    file,
    desired: null,
    record: readable(stored),
    recordIndex: stored.index,
    sight: null,
    needs: [],
    readers: [],
  };
}

/** One look at some resources. They share their lists. */
export class Comparison {
  private readonly lists = new Map<string, Promise<ReadonlyMap<string, string> | undefined>>();
  private readonly lacking = new Map<string, Promise<boolean>>();

  constructor(
    private readonly tools: Tools,
    private readonly options: ResourceOptions,
    private readonly scope: ResourceScope,
    /** A look at a single resource reads it, which costs less than a list. */
    private readonly sharing = { lists: true },
  ) {}

  /** Never rejects. */
  async assess(desired: DesiredResource): Promise<ResourceAssessment> {
    const { tools, options, scope } = this;
    const { key, file } = desired;
    const known = { ...fromLedger(tools, key, file), desired };
    const { record } = known;
    const ledger = tools.cluster.ledger(key.region);
    const { value } = ledger.resource(key);
    if (isUnreadable(value))
      return { ...known, action: { do: 'report', outcome: 'unknown', summary: value.unreadable } };
    const situation = { desired, record, neighbours: record !== null && isNeighbours(record, scope.snapshot) };
    const conflict = conflictOver(situation, scope.owner, options);
    if (conflict) return { ...known, action: conflict };
    if (record && isOpen(record)) {
      const readers = key.kind === 'variable' ? await tools.readers.of(key, null).catch(() => []) : [];
      return { ...known, readers, action: { do: 'resume' } };
    }
    if (isAcl(key.kind) && !options.allowAcl) return { ...known, action: NEEDS_ALLOW_ACL };
    try {
      const looking = { desired, record, taken: scope.taken, scope, options };
      const { differing, ...sight } = (await this.asRecorded(looking)) ?? (await lookAt(tools, looking));
      const decided = decideResource(situation, sight, options);
      const action = (await this.stillUnproved(known, decided)) ?? (await this.checked(desired, decided, sight.live));
      // No compare-and-set guards a report, and another pass may have written what it is about since the ledger was read.
      const isOutdated =
        action.do === 'report' && !sight.doubt && (await ledger.readResource(key)).index !== known.recordIndex;
      if (isOutdated) return await this.assess(desired);
      const isChanging = action.do === 'apply' || (sight.doubt !== null && sight.differs);
      const readers = key.kind === 'variable' && isChanging ? await this.readersOf(key, differing) : [];
      if (Array.isArray(readers)) return { ...known, sight, action, readers };
      return {
        ...known,
        sight: { ...sight, doubt: sight.doubt ?? readers },
        action: { do: 'report', ...(sight.doubt ?? readers) },
      };
    } catch (error) {
      return { ...known, action: failureAction(error, { secrets: [] }) };
    }
  }

  /** Null unless neither Git nor Nomad has moved since the record was written. */
  private async asRecorded(looking: Looking): Promise<Look | null> {
    const { key, inputs } = looking.desired;
    const record = recordOfSpec(looking);
    if (!record || record.inputs.hash !== inputs.hash || record.retry) return null;
    const { mark, verdict, undoing } = record.rollout;
    // What did not converge is compared again, for a Nomad that has since been upgraded.
    if (holds(verdict) && (this.options.force || key.kind !== 'variable')) return null;
    if (mark === null || (await this.markOf(record)) !== mark) return null;
    return {
      live: { mark, ref: record.ref },
      differs: undoing !== undefined,
      differing: null,
      changes: [],
      refusal: null,
      doubt: null,
    };
  }

  /** Where this gives none, the closer look says what is wrong. */
  private async markOf(record: ResourceRecord): Promise<string | undefined> {
    const { key, ref } = record;
    const { cluster } = this.tools;
    const { list } = APIS[key.kind];
    if (!list) return undefined;
    if (!this.sharing.lists) return (await readLive(cluster, { key, record }).catch(() => null))?.mark;
    const marks = memoize(this.lists, `${key.kind} ${key.region}`, () =>
      list(cluster.nomad, key.region).catch(() => undefined),
    );
    return (await marks)?.get(listedAs(key, ref));
  }

  /** A value that was never seen to work does not turn green merely by matching Git. */
  private async stillUnproved(
    { key, record }: Pick<ResourceAssessment, 'key' | 'record'>,
    action: ResourceAction,
  ): Promise<ResourceAction | null> {
    if (key.kind !== 'variable' || action.do !== 'follow' || record?.rollout.verdict?.outcome !== 'unknown')
      return null;
    const others = (await readersNow(this.tools, key, this.scope.owner)).filter((one) => !one.isOwn && isUnwell(one));
    return others.length > 0 ? { do: 'report', outcome: 'unknown', summary: unproved(others).summary } : null;
  }

  private async checked(desired: DesiredResource, action: ResourceAction, live: Look['live']): Promise<ResourceAction> {
    const { key, file } = desired;
    const { region, namespace } = key;
    if (live?.trouble && (action.do === 'keep' || action.do === 'follow')) return { do: 'report', ...live.trouble };
    const dangling =
      action.do === 'apply' && (await danglingName(this.tools.cluster.nomad, desired, this.scope.wanted));
    if (dangling) return { do: 'report', outcome: 'invalid', summary: `${file}: ${dangling}` };
    if (action.do !== 'apply' || live || namespace === '' || this.scope.namespaces.has(namespace)) return action;
    // Nomad would store a Variable there all the same.
    const lacks = memoize(this.lacking, `${region}/${namespace}`, () =>
      lacksNamespace(this.tools.cluster.nomad, region, namespace),
    );
    const summary = `${file}: there is no namespace "${namespace}" in region ${region}. Correct the name, or add that namespace`;
    return (await lacks) ? { do: 'report', outcome: 'invalid', summary } : action;
  }

  private readersOf(
    key: ResourceKey,
    items: readonly string[] | null,
  ): Promise<Affected[] | ReturnType<typeof doubtOf>> {
    return this.tools.readers.of(key, items).catch(doubtOf);
  }
}
