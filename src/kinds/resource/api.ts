/** What differs between the kinds of resource other than jobs: their calls to Nomad. All the rest is shared. */
import type { Live } from '../../decide/resources/assessment.js';
import type { ResourceKey } from '../../model/identity.js';
import type { Fields } from '../../model/resource.js';
import type { Call, NomadClient } from '../../nomad/client.js';

export interface Found extends Live {
  readonly fields: Fields;
}

/** What there is to go by in finding one resource. */
export interface Lookup {
  readonly key: ResourceKey;
  /** From its record. */
  readonly ref: string | null;
  /** Git's, if Git has it. */
  readonly fields: Fields | null;
  /** Whether another record stands for the resource with this ID. */
  isTaken(ref: string): boolean;
}

export interface ResourceApi {
  /**
   * The mark of all that the token may see, by `listedAs`. A resource whose mark is its record's needs no read.
   * Without it, each is read on every pass.
   */
  list?(nomad: NomadClient, region: string): Promise<ReadonlyMap<string, string>>;
  /** Null only if Nomad says that there is none. A list that the token may not see looks empty, so it is no proof. */
  read(nomad: NomadClient, lookup: Lookup): Promise<Found | null>;
  /** Tried once. Gives the resource's ID, for a kind that has one. */
  write(nomad: NomadClient, key: ResourceKey, fields: Fields, live: Found | null): Promise<string | null>;
  remove(nomad: NomadClient, key: ResourceKey, live: Found): Promise<void>;
  /** A `ref` that finds a resource by what it says, until Nomad's own ID is known. */
  likeness?(fields: Fields): string;
}

export function listedAs({ namespace, id }: Pick<ResourceKey, 'namespace' | 'id'>, ref: string | null = null): string {
  return ref ?? `${namespace}/${id}`;
}

/** A call about one resource. `needs` is the capability that it takes, where a management token is not needed. */
export function callFor(
  { kind, region, namespace, id }: ResourceKey,
  verb: string,
  path: string,
  needs?: string,
): Call {
  const method = verb === 'read' ? 'GET' : verb === 'delete' ? 'DELETE' : 'PUT';
  return {
    path: `/v1/${path}`,
    method,
    region,
    namespace: namespace || undefined,
    doing: `${verb} the ${kind} "${id}"`,
    needs,
    admin: needs === undefined,
    ...(method !== 'GET' && { retryFor: 0 }),
  };
}
