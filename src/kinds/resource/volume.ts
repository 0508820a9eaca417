/** Dynamic host volumes and CSI volumes. Their indexes move with every claim, so their marks go by what they say. */
import type { Trouble } from '../../decide/resources/assessment.js';
import { DroverError } from '../../model/errors.js';
import { comparable, fromWire, toWire, type Wire } from '../../model/fields.js';
import type { ResourceKey } from '../../model/identity.js';
import { shapeOf } from '../../model/shapes.js';
import { stableJson } from '../../model/stable-json.js';
import type { Call, NomadClient } from '../../nomad/client.js';
import { digest } from '../../render/hash.js';
import { callFor, type Found, type Lookup, type ResourceApi } from './api.js';

/** The start of a CSI volume's `ref`. A host volume's is its bare ID. */
const CSI = 'csi:';
export const NO_SUCH_ID = '00000000-0000-0000-0000-000000000000';

interface HostStub {
  readonly ID: string;
  readonly Name: string;
  readonly Namespace: string;
  readonly NodeID: string;
}

/** Null from a Nomad before 1.10, which answers with nothing at all. */
export function listHostVolumes(
  nomad: NomadClient,
  place: Pick<ResourceKey, 'region' | 'namespace'>,
  { admin }: Pick<Call, 'admin'> = {},
): Promise<HostStub[] | null> {
  const { region, namespace } = place;
  const doing = 'list host volumes';
  return nomad.json({
    path: '/v1/volumes',
    region,
    namespace,
    query: { type: 'host' },
    doing,
    needs: 'host-volume-read',
    admin,
  });
}

function found(wire: Wire, type: 'host' | 'csi', ref: string, trouble: Trouble | null): Found {
  const shape = shapeOf('volume', { type });
  const fields = { ...fromWire(wire, shape), type };
  return { fields, ref, trouble, mark: digest(`${ref} ${stableJson(comparable(fields, shape))}`) };
}

async function readHost(nomad: NomadClient, key: ResourceKey, id: string): Promise<Found | null> {
  const wire = await nomad.optional<Wire>(
    callFor(key, 'read', `volume/host/${encodeURIComponent(id)}`, 'host-volume-read'),
  );
  if (!wire) return null;
  const node = `node ${String(wire['NodeID']).slice(0, 8)}`;
  const troubles: Partial<Record<string, Trouble | null>> = {
    ready: null,
    unavailable: { outcome: 'failed', summary: `${node} says that the volume is unavailable` },
  };
  const trouble = troubles[String(wire['State'])];
  return found(
    wire,
    'host',
    id,
    trouble === undefined ? { outcome: 'waiting', summary: `${node} has yet to report it ready` } : trouble,
  );
}

/** Creating one that is already there would put a second, empty one on another node. */
async function findHost(nomad: NomadClient, { key, ref, fields, isTaken }: Lookup): Promise<Found | null> {
  const all = await listHostVolumes(nomad, key);
  if (!all)
    throw new DroverError(
      `Nomad in region ${key.region} is too old for host volumes`,
      'They need Nomad 1.10 or later.',
    );
  const [name, node = ''] = fields ? [fields['name'], fields['node_id']] : key.id.split(/@(?=[\da-f]{1,8}$)/);
  const namesakes = all.filter(({ Name, NodeID }) => Name === name && NodeID.startsWith(node as string));
  const known = namesakes.find(({ ID }) => ID === ref) ?? namesakes.find(({ ID }) => ID === fields?.['id']);
  const [only, another] = known ? [known] : namesakes;
  if (another || (only && isTaken(only.ID))) {
    const problem = another
      ? `${namesakes.length} nodes have a host volume of this name`
      : 'another file stands for the same host volume';
    throw new DroverError(problem, 'Give each file the node_id of its own.');
  }
  // The list looks empty to a token that may not see it, and a read by ID is refused out loud.
  return readHost(nomad, key, only?.ID ?? NO_SUCH_ID);
}

async function readCsi(nomad: NomadClient, key: ResourceKey): Promise<Found | null> {
  const wire = await nomad.optional<Wire>(
    callFor(key, 'read', `volume/csi/${encodeURIComponent(key.id)}`, 'csi-read-volume'),
  );
  const trouble = { outcome: 'failed', summary: 'Nomad cannot schedule it, as its CSI plugin is not healthy' } as const;
  return wire && found(wire, 'csi', CSI + key.id, wire['Schedulable'] ? null : trouble);
}

export interface ListedVolume {
  readonly namespace: string;
  /** What jobs ask for it by. */
  readonly name: string;
  /** Null for a CSI volume. */
  readonly node: string | null;
  read(): Promise<Found | null>;
}

/** Those that the token may see. */
export async function listVolumes(
  nomad: NomadClient,
  place: Pick<ResourceKey, 'region' | 'namespace'>,
  type: 'host' | 'csi',
): Promise<ListedVolume[]> {
  const call = { ...place, path: '/v1/volumes', query: { type }, doing: 'list CSI volumes', needs: 'csi-read-volume' };
  const stubs = await (type === 'host' ? listHostVolumes(nomad, place) : nomad.json<HostStub[] | null>(call));
  return (stubs ?? []).map(({ ID, Name, Namespace: namespace, NodeID }) => {
    const key = { kind: 'volume', region: place.region, namespace, id: type === 'host' ? Name : ID } as const;
    return type === 'host'
      ? { namespace, name: Name, node: NodeID, read: () => readHost(nomad, key, ID) }
      : { namespace, name: ID, node: null, read: () => readCsi(nomad, key) };
  });
}

export const volumeApi: ResourceApi = {
  async read(nomad, lookup) {
    const { key, ref, fields } = lookup;
    const isCsi = fields ? fields['type'] === 'csi' : ref?.startsWith(CSI);
    const before =
      ref !== null && ref.startsWith(CSI) !== isCsi && (await volumeApi.read(nomad, { ...lookup, fields: null }));
    if (before) throw new DroverError("a volume's type cannot change", 'Give the new volume another name.');
    return isCsi ? readCsi(nomad, key) : findHost(nomad, lookup);
  },
  likeness: ({ type, id }) => (type === 'csi' ? CSI + String(id) : NO_SUCH_ID),
  async write(nomad, key, fields, live) {
    const { Type, ...volume } = toWire(fields, shapeOf('volume', fields));
    const Namespace = key.namespace;
    if (Type === 'csi') {
      // Registering is also how a volume is updated or grown, whoever made it.
      const verb = fields['external_id'] ? '' : '/create';
      const call = callFor(
        key,
        'write',
        `volume/csi/${encodeURIComponent(key.id)}${verb}`,
        'csi-write-volume, and read on plugin',
      );
      await nomad.send({ ...call, body: { Volumes: [{ Name: key.id, ...volume, Namespace }] } });
      return CSI + key.id;
    }
    const verb = fields['host_path'] && !fields['plugin_id'] ? 'register' : 'create';
    const call = callFor(key, 'write', `volume/host/${verb}`, `host-volume-${verb}`);
    const body = { Volume: { ...volume, Namespace, ID: live?.ref ?? undefined } };
    return (await nomad.json<{ Volume: HostStub }>({ ...call, body })).Volume.ID;
  },
  /** A CSI volume is only deregistered, which leaves its data with the provider. */
  async remove(nomad, key, { ref }) {
    const [path, needs] = ref?.startsWith(CSI)
      ? [`volume/csi/${encodeURIComponent(key.id)}`, 'csi-write-volume']
      : [`volume/host/${ref}`, 'host-volume-delete'];
    await nomad.send(callFor(key, 'delete', path, needs));
  },
};
