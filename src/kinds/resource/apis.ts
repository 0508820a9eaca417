import type { KindName, ResourceKey } from '../../model/identity.js';
import type { Items } from '../../model/resource.js';
import {
  deleteVariable,
  listVariables,
  readVariable,
  type VariableAddress,
  writeVariable,
} from '../../nomad/variables.js';
import { listedAs, type ResourceApi } from './api.js';
import { bindingRuleApi } from './binding-rule.js';
import { namespaceApi, policyApi, poolApi, roleApi } from './named.js';
import { volumeApi } from './volume.js';

function addressOf({ region, namespace, id }: Omit<ResourceKey, 'kind'>): VariableAddress {
  return { region, namespace, path: id };
}

/** The only kind whose writes Nomad can make conditional. */
const variableApi: ResourceApi = {
  async list(nomad, region) {
    const { stubs } = await listVariables(nomad, { region, namespace: '*', path: '' });
    return new Map(stubs.map((one) => [listedAs({ namespace: one.Namespace, id: one.Path }), String(one.ModifyIndex)]));
  },
  async read(nomad, { key }) {
    const variable = await readVariable(nomad, addressOf(key));
    return variable && { fields: variable.Items ?? {}, mark: String(variable.ModifyIndex), ref: null };
  },
  async write(nomad, key, items, live) {
    await writeVariable(nomad, addressOf(key), items as Items, Number(live?.mark ?? 0));
    return null;
  },
  remove: (nomad, key, { mark }) => deleteVariable(nomad, addressOf(key), Number(mark)),
};

export const APIS: Readonly<Record<KindName, ResourceApi>> = {
  namespace: namespaceApi,
  'node-pool': poolApi,
  'acl-policy': policyApi,
  'acl-role': roleApi,
  'acl-binding-rule': bindingRuleApi,
  volume: volumeApi,
  variable: variableApi,
};
