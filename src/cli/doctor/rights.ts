/**
 * What the ordinary token needs for resources other than jobs, and how to try each right. Nomad checks permission first,
 * so each write here is one that it must then refuse: it names an impossible index, or is not valid.
 */
import { randomUUID } from 'node:crypto';
import { posix } from 'node:path';
import { NO_SUCH_ID } from '../../kinds/resource/volume.js';
import { type DesiredResource, UNDO_ROOT } from '../../model/resource.js';
import type { Call, NomadClient } from '../../nomad/client.js';
import { deniedOnVariable, isAllowed, type Place } from './probes.js';

/** One rule of a policy. */
export type Right =
  | { readonly on: 'namespace'; readonly namespace: string; readonly capability: string }
  | { readonly on: 'variables'; readonly namespace: string; readonly glob: string }
  | { readonly on: 'node_pool'; readonly name: string }
  | { readonly on: 'plugin' | 'node' };

export interface Need {
  /** Needs of one name are one. */
  readonly name: string;
  readonly right: Right;
  /** What the token lacks of it. */
  lacking(nomad: NomadClient): Promise<string[]>;
}

function need(name: string, right: Right, ...calls: Omit<Call, 'doing'>[]): Need {
  return {
    name,
    right,
    async lacking(nomad) {
      const answers = await Promise.all(calls.map((call) => isAllowed(nomad.send({ ...call, doing: `try ${name}` }))));
      return answers.includes(false) ? [name] : [];
    },
  };
}

/** Empty for the kinds that take a management token. */
export function needsOf(desired: DesiredResource, { prunes }: { prunes: boolean }): Need[] {
  const { kind, region, namespace, id } = desired.key;
  if (kind === 'volume') return ofVolume(desired, { prunes });
  if (kind === 'variable') {
    const folder = posix.dirname(id);
    return [
      ofVariable({ region, namespace }, { path: id, name: id, glob: folder === '.' ? id : `${folder}/*` }),
      ofVariable(
        { region, namespace },
        { path: UNDO_ROOT + randomUUID(), name: `${UNDO_ROOT}*`, glob: `${UNDO_ROOT}*` },
      ),
    ];
  }
  if (kind !== 'node-pool') return [];
  const body = { Name: id, Description: '-'.repeat(4096), SchedulerConfiguration: { SchedulerAlgorithm: 'none such' } };
  const tries = [
    { path: `/v1/node/pool/${id}`, region },
    { path: '/v1/node/pools', method: 'PUT', region, body } as const,
  ];
  return [
    need(`write on node_pool "${id}"`, { on: 'node_pool', name: id }, ...tries),
    ...(prunes ? [need('read on node', { on: 'node' }, { path: '/v1/nodes', region, query: { per_page: 1 } })] : []),
  ];
}

function ofVariable(place: Place, { path, name, glob }: Record<'path' | 'name' | 'glob', string>): Need {
  return {
    name,
    right: { on: 'variables', namespace: place.namespace, glob },
    async lacking(nomad) {
      const denied = await deniedOnVariable(nomad, { ...place, path });
      return denied.length > 0 ? [`${denied.join('/')} on "${name}"`] : [];
    },
  };
}

function ofVolume({ key, declaration: { fields } }: DesiredResource, { prunes }: { prunes: boolean }): Need[] {
  const { region, namespace } = key;
  const one = (capability: string, method: Call['method'], path: string, body?: unknown): Need =>
    need(capability, { on: 'namespace', namespace, capability }, { region, namespace, method, path, body });
  if (fields['type'] === 'csi') {
    const ID = `drover-doctor-${randomUUID()}`;
    return [
      one('csi-read-volume', 'GET', `/v1/volume/csi/${ID}`),
      one('csi-write-volume', 'PUT', `/v1/volume/csi/${ID}`, { Volumes: [{ ID, Namespace: namespace }] }),
      need('read on plugin', { on: 'plugin' }, { path: `/v1/plugin/csi/${ID}`, region, namespace }),
    ];
  }
  const verb = fields['host_path'] && !fields['plugin_id'] ? 'register' : 'create';
  return [
    one('host-volume-read', 'GET', `/v1/volume/host/${NO_SUCH_ID}`),
    one(`host-volume-${verb}`, 'PUT', `/v1/volume/host/${verb}`, { Volume: { ID: NO_SUCH_ID, Namespace: namespace } }),
    ...(prunes ? [one('host-volume-delete', 'DELETE', `/v1/volume/host/${NO_SUCH_ID}`)] : []),
  ];
}
