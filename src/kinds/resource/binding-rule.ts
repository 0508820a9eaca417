/** Nomad has no name for a binding rule, and each create makes another. One is found by its ID, or by what it says. */
import { fromWire, toWire, type Wire } from '../../model/fields.js';
import type { ResourceKey } from '../../model/identity.js';
import type { Fields } from '../../model/resource.js';
import { shapeOf } from '../../model/shapes.js';
import type { NomadClient } from '../../nomad/client.js';
import { digest } from '../../render/hash.js';
import { callFor, type Found, type ResourceApi } from './api.js';

const SHAPE = shapeOf('acl-binding-rule');
const LIKE = 'like:';

interface Stub {
  readonly ID: string;
  readonly AuthMethod: string;
  readonly ModifyIndex: number;
}

async function listRules(nomad: NomadClient, region: string): Promise<Stub[]> {
  const call = { path: '/v1/acl/binding-rules', region, doing: 'list binding rules', admin: true };
  return (await nomad.json<Stub[] | null>(call)) ?? [];
}

async function readRule(nomad: NomadClient, key: ResourceKey, id: string): Promise<Found | null> {
  const wire = await nomad.optional<Wire & Stub>(callFor(key, 'read', `acl/binding-rule/${encodeURIComponent(id)}`));
  return wire && { fields: fromWire(wire, SHAPE), mark: String(wire.ModifyIndex), ref: wire.ID };
}

function likeness(fields: Fields): string {
  return (
    LIKE +
    digest(JSON.stringify(['auth_method', 'selector', 'bind_type', 'bind_name'].map((name) => fields[name] ?? '')))
  );
}

export const bindingRuleApi: ResourceApi = {
  likeness,
  async list(nomad, region) {
    return new Map((await listRules(nomad, region)).map(({ ID, ModifyIndex }) => [ID, String(ModifyIndex)]));
  },
  async read(nomad, { key, ref, fields, isTaken }) {
    const known = ref !== null && !ref.startsWith(LIKE) ? await readRule(nomad, key, ref) : null;
    const sought = ref?.startsWith(LIKE) ? ref : fields && likeness(fields);
    if (known || sought === null) return known;
    const free = (await listRules(nomad, key.region)).filter(({ ID }) => !isTaken(ID));
    // The list leaves out each rule's selector.
    const rules = await Promise.all(free.map(({ ID }) => readRule(nomad, key, ID)));
    return rules.find((rule) => rule && likeness(rule.fields) === sought) ?? null;
  },
  async write(nomad, key, fields, live) {
    const body = { ...toWire(fields, SHAPE), ...(live && { ID: live.ref }) };
    const call = callFor(key, 'write', live ? `acl/binding-rule/${live.ref}` : 'acl/binding-rule');
    return (await nomad.json<Stub>({ ...call, body })).ID;
  },
  async remove(nomad, key, { ref }) {
    await nomad.send(callFor(key, 'delete', `acl/binding-rule/${ref}`));
  },
};
