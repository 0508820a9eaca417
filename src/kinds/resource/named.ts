/** Namespaces, node pools, ACL policies and ACL roles, which Nomad knows by their names. */
import { DroverError } from '../../model/errors.js';
import { fromWire, toWire, type Wire } from '../../model/fields.js';
import type { KindName } from '../../model/identity.js';
import { shapeOf } from '../../model/shapes.js';
import { callFor, listedAs, type ResourceApi } from './api.js';
import { listHostVolumes } from './volume.js';

interface Routes {
  readonly list: string;
  /** Each takes the name, or for a role its ID, once it has one. */
  read(name: string): string;
  write(name: string): string;
  remove(name: string): string;
  /** The capability that reading and writing take, where a management token is not needed. */
  readonly needs?: readonly [read: string, write: string];
}

type Listed = Wire & { readonly Name: string; readonly ModifyIndex: number; readonly ID?: string };

function named(kind: KindName, routes: Routes): ResourceApi {
  const [toRead, toWrite] = routes.needs ?? [];
  const shape = shapeOf(kind);
  const hasId = kind === 'acl-role';
  return {
    async list(nomad, region) {
      const call = { path: `/v1/${routes.list}`, region, doing: `list each ${kind}`, admin: !routes.needs };
      const all = (await nomad.json<Listed[] | null>(call)) ?? [];
      return new Map(all.map((one) => [listedAs({ namespace: '', id: one.Name }, one.ID), String(one.ModifyIndex)]));
    },
    async read(nomad, { key }) {
      const wire = await nomad.optional<Listed>(callFor(key, 'read', routes.read(key.id), toRead));
      return wire && { fields: fromWire(wire, shape), mark: String(wire.ModifyIndex), ref: wire.ID ?? null };
    },
    async write(nomad, key, fields, live) {
      // A role that is made anew has another ID, and its tokens lose it.
      const body = { ...toWire(fields, shape), ...(live?.ref && { ID: live.ref }) };
      const path = routes.write(hasId ? (live?.ref ?? '') : key.id);
      return (await nomad.json<Listed | null>({ ...callFor(key, 'write', path, toWrite), body }))?.ID ?? null;
    },
    async remove(nomad, key, live) {
      await nomad.send(callFor(key, 'delete', routes.remove(live.ref ?? key.id), toWrite));
    },
  };
}

const at = (prefix: string) => (name: string) => (name === '' ? prefix : `${prefix}/${name}`);
const allAt = (prefix: string): Omit<Routes, 'list'> => ({ read: at(prefix), write: at(prefix), remove: at(prefix) });

const namespaces = named('namespace', { list: 'namespaces', ...allAt('namespace') });

export const namespaceApi: ResourceApi = {
  ...namespaces,
  /** Nomad refuses while it has jobs, Variables or CSI volumes, but would leave its host volumes with no owner. */
  async remove(nomad, key, live) {
    for (const region of await nomad.json<string[]>({ path: '/v1/regions', doing: 'list regions' })) {
      const [volume] = (await listHostVolumes(nomad, { region, namespace: key.id }, { admin: true })) ?? [];
      if (volume) throw new DroverError(`it still has the host volume "${volume.Name}" in region ${region}`);
    }
    await namespaces.remove(nomad, key, live);
  },
};

export const poolApi = named('node-pool', {
  list: 'node/pools',
  ...allAt('node/pool'),
  write: () => 'node/pools',
  needs: ['read on that node_pool', 'write on that node_pool, and read on node'],
});

export const policyApi = named('acl-policy', { list: 'acl/policies', ...allAt('acl/policy') });

export const roleApi = named('acl-role', { list: 'acl/roles', ...allAt('acl/role'), read: at('acl/role/name') });
