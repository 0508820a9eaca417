import type { Cluster } from '../../cluster/cluster.js';
import type { ResourceAssessment } from '../../decide/resources/assessment.js';
import { comparable, withKept } from '../../model/fields.js';
import type { ResourceKey } from '../../model/identity.js';
import type { Selectable } from '../../model/project.js';
import type { DesiredResource, Fields, ResourceRecord } from '../../model/resource.js';
import { shapeOf } from '../../model/shapes.js';
import { stableJson } from '../../model/stable-json.js';
import type { Permit, Turn } from '../kind.js';
import type { Found } from './api.js';
import { APIS } from './apis.js';
import type { Readers } from './readers.js';
import type { Sops } from './sops.js';

/** What all the work on one source's resources shares. */
export interface Tools {
  readonly cluster: Cluster;
  readonly sops: Sops;
  readonly readers: Readers;
  /** Whether the pass gives the job an outcome, as `--only` may not. */
  readonly selects: (job: Selectable) => boolean;
}

/** One try at acting on one assessment. */
export interface ResourceContext extends Tools {
  readonly assessment: ResourceAssessment;
  readonly turn: Turn;
  readonly permit: Permit;
}

interface Sought {
  readonly key: ResourceKey;
  readonly desired?: DesiredResource | null;
  readonly record: Pick<ResourceRecord, 'ref'> | null;
  /** The IDs that other records stand for. */
  readonly taken?: ReadonlySet<string>;
}

export function readLive({ nomad }: Cluster, { key, desired, record, taken }: Sought): Promise<Found | null> {
  const ref = record?.ref ?? null;
  const fields = desired?.declaration.fields ?? null;
  return APIS[key.kind].read(nomad, { key, ref, fields, isTaken: (id) => id !== ref && (taken?.has(id) ?? false) });
}

/** What is to be written over `live`. A Variable's items are in the clear. */
export async function wantedFields(
  { sops }: Tools,
  desired: DesiredResource,
  live: Found | null | undefined,
): Promise<Fields> {
  const { key, declaration } = desired;
  if (key.kind === 'variable') return sops.itemsOf(desired);
  return withKept(declaration.fields, live?.fields, shapeOf(key.kind, declaration.fields));
}

/** The names of the fields in which the two differ. For a Variable, those of its items. */
export function differingFields({ kind }: ResourceKey, wanted: Fields, live: Fields): string[] {
  const shape = shapeOf(kind, wanted);
  const [a, b] = [wanted, live].map(
    (one) => new Map(Object.entries(kind === 'variable' ? one : comparable(one, shape))),
  );
  const names = new Set([...(a?.keys() ?? []), ...(b?.keys() ?? [])]);
  return [...names].filter((name) => stableJson(a?.get(name)) !== stableJson(b?.get(name)));
}
