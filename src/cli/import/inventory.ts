/** Reads the live resources other than jobs, and notes each thing that the token keeps out of sight. */
import type { Cluster } from '../../cluster/cluster.js';
import { APIS } from '../../kinds/resource/apis.js';
import { listVolumes } from '../../kinds/resource/volume.js';
import { comparable } from '../../model/fields.js';
import { type KindName, KINDS, type ResourceKey } from '../../model/identity.js';
import { type Fields, isAcl, isNamespaced } from '../../model/resource.js';
import { shapeOf } from '../../model/shapes.js';
import { stableJson } from '../../model/stable-json.js';
import type { NomadClient } from '../../nomad/client.js';
import { isNomadError } from '../../nomad/errors.js';
import { isManagement } from '../../nomad/tokens.js';
import { listVariables, readVariable } from '../../nomad/variables.js';

export interface LiveResource {
  readonly key: ResourceKey;
  readonly fields: Fields;
  /** The regions that have it. With ACLs on, `key.region` keeps it for the others. */
  readonly regions: readonly string[];
}

/** With no `id`, it stands for any number of resources that could not be listed. */
export interface Omission extends Omit<ResourceKey, 'id'> {
  readonly id: string | null;
  readonly summary: string;
}

type Place = Omit<ResourceKey, 'id'>;

const PRISTINE = stableJson({ name: 'default', description: 'Default shared namespace' });

export class Inventory {
  readonly leftOut: Omission[] = [];
  private readonly nomad: NomadClient;

  constructor(
    private readonly cluster: Cluster,
    private readonly selects: (key: ResourceKey) => boolean,
  ) {
    this.nomad = cluster.nomad;
  }

  /** Without `values`, no Variable is read. */
  async read({ values }: { values: boolean }): Promise<LiveResource[]> {
    const regions = this.cluster.knownRegions();
    const hasAcls = await this.cluster.authority.hasAcls();
    const shared = KINDS.filter((kind) => !isNamespaced(kind) && (hasAcls || !isAcl(kind)));
    const homes = await Promise.all(
      regions.map(async (region) => (hasAcls ? ((await this.cluster.authority.of(region)) ?? regions[0]) : region)),
    );
    const inHomes = [...new Set(homes)].flatMap((region = '') => {
      const served = regions.filter((_, index) => homes[index] === region);
      return shared.map((kind) => this.shared({ kind, region, namespace: '' }, served));
    });
    const inRegions = regions.flatMap((region) => [this.volumes(region), this.variables(region, { values })]);
    return (await Promise.all([...inHomes, ...inRegions])).flat(2).filter(({ key }) => this.selects(key));
  }

  private async shared(place: Place, regions: readonly string[]): Promise<LiveResource[]> {
    const { kind, region } = place;
    const api = APIS[kind];
    await this.seesAll(place);
    // A role is listed by its ID, and read by its name.
    const list = async (): Promise<string[]> =>
      kind === 'acl-role'
        ? this.names(region, 'acl/roles')
        : [...((await api.list?.(this.nomad, region))?.keys() ?? [])].map((name) => name.replace(/^\//, ''));
    const read = (id: string): Promise<LiveResource[]> =>
      this.permitted({ ...place, id }, async () => {
        const key = { ...place, id };
        const found = await api.read(this.nomad, { key, ref: id, fields: null, isTaken: () => false });
        return found && !isBuiltIn(kind, found.fields) ? [{ key, fields: found.fields, regions }] : [];
      });
    const all = (await Promise.all((await this.permitted({ ...place, id: null }, list)).map(read))).flat();
    return kind === 'acl-binding-rule' ? this.nameRules(all) : all;
  }

  /** Nomad has no name for a rule. Of two that say the same, a sync finds the first. */
  private nameRules(rules: readonly LiveResource[]): LiveResource[] {
    const [names, said] = [new Set<string>(), new Set<string | undefined>()];
    return rules.flatMap((rule) => {
      const { auth_method: method, bind_name: bound, bind_type: type } = rule.fields;
      const likeness = APIS[rule.key.kind].likeness?.(rule.fields);
      if (said.has(likeness)) return this.omit(rule.key, 'another rule says the same');
      const words = `${String(method)} ${String(bound || type)}`.toLowerCase().match(/\w+/g) ?? [];
      const stem = words.join('-').slice(0, 50);
      let id = stem;
      for (let count = 2; names.has(id); count++) id = `${stem}-${count}`;
      names.add(id);
      said.add(likeness);
      return { ...rule, key: { ...rule.key, id } };
    });
  }

  private async volumes(region: string): Promise<LiveResource[]> {
    const place = { kind: 'volume', region, namespace: '' } as const;
    // A list of all namespaces is empty for a token whose rules name single ones.
    const namespaces = (await this.seesAll(place))
      ? ['*']
      : await this.permitted({ ...place, id: null }, () => this.names(region, 'namespaces'));
    const lists = namespaces.flatMap((namespace) =>
      (['host', 'csi'] as const).map((type) =>
        this.permitted({ ...place, namespace, id: null }, () => listVolumes(this.nomad, { region, namespace }, type)),
      ),
    );
    const stubs = (await Promise.all(lists)).flat();
    const read = stubs.map(({ namespace, name, node, read }) => {
      const hasNamesake = stubs.some((one) => one.namespace === namespace && one.name === name && one.node !== node);
      return this.permitted({ ...place, namespace, id: name }, async () => {
        const fields = (await read())?.fields;
        if (!fields) return [];
        // Nomad registers a folder only on a node that is named.
        const isPinned = node !== null && (hasNamesake || !fields['plugin_id']);
        const key = { ...place, namespace, id: isPinned ? `${name}@${node.slice(0, 8)}` : name };
        return [{ key, fields: { ...fields, node_id: isPinned ? node : '' }, regions: [region] }];
      });
    });
    return (await Promise.all(read)).flat();
  }

  private async variables(region: string, { values }: { values: boolean }): Promise<LiveResource[]> {
    const place = { kind: 'variable', region, namespace: '' } as const;
    await this.seesAll(place);
    const stubs = await this.permitted({ ...place, id: null }, async () => {
      return (await listVariables(this.nomad, { region, namespace: '*', path: '' })).stubs;
    });
    const read = stubs.map(async ({ Namespace: namespace, Path: path, ...stub }) => {
      const key = { ...place, namespace, id: path };
      if (/^drover(-undo)?\//.test(path) || !this.selects(key)) return [];
      if ('Lock' in stub && stub.Lock) return this.omit(key, 'it is a lock that someone holds');
      if (!values) return this.omit(key, 'a Variable is written only encrypted; give --age-recipient');
      return this.permitted(key, async () => {
        const variable = await readVariable(this.nomad, { region, namespace, path });
        return variable ? [{ key, fields: variable.Items ?? {}, regions: [region] }] : [];
      });
    });
    return (await Promise.all(read)).flat();
  }

  private async names(region: string, route: string): Promise<string[]> {
    const call = { path: `/v1/${route}`, region, doing: `list ${route}`, admin: true };
    return ((await this.nomad.json<{ Name: string }[] | null>(call)) ?? []).map(({ Name }) => Name);
  }

  /** Nomad filters a list by the token without a word, so only a management token's is known to be whole. */
  private async seesAll(place: Place): Promise<boolean> {
    const { kind, region } = place;
    const admin = kind === 'namespace' || isAcl(kind);
    if (!(await this.cluster.authority.hasAcls()) || (await isManagement(this.nomad, { region, admin }))) return true;
    const token = admin ? 'DROVER_ADMIN_TOKEN' : 'NOMAD_TOKEN';
    this.omit(
      { ...place, id: null },
      `Nomad hides those that the token may not see, unless ${token} is a management token`,
    );
    return false;
  }

  private async permitted<T>(what: Omit<Omission, 'summary'>, ask: () => Promise<T[]>): Promise<T[]> {
    try {
      return await ask();
    } catch (error) {
      if (!isNomadError(error, 'forbidden')) throw error;
      if (what.id !== null) return this.omit(what, 'the token may not read it');
      const isSaid = this.leftOut.some(
        ({ kind, region, id }) => id === null && kind === what.kind && region === what.region,
      );
      return isSaid ? [] : this.omit(what, 'the token may not list them');
    }
  }

  private omit(what: Omit<Omission, 'summary'>, summary: string): [] {
    if (what.id === null || this.selects({ ...what, id: what.id })) this.leftOut.push({ ...what, summary });
    return [];
  }
}

/** Every cluster has these. The namespace `default` counts only until someone changes it. */
function isBuiltIn(kind: KindName, fields: Fields): boolean {
  if (kind === 'node-pool') return fields['name'] === 'default' || fields['name'] === 'all';
  return kind === 'namespace' && stableJson(comparable(fields, shapeOf(kind))) === PRISTINE;
}
