/** The checks of a source's `[[resources]]`. */
import type { Cluster } from '../../cluster/cluster.js';
import type { Settings } from '../../config/settings.js';
import { NEEDS_ALLOW_ACL } from '../../kinds/resource/compare.js';
import { homesOf } from '../../kinds/resource/homes.js';
import { Sops } from '../../kinds/resource/sops.js';
import { listHostVolumes } from '../../kinds/resource/volume.js';
import { describeError } from '../../model/errors.js';
import type { KindName, ResourceKey } from '../../model/identity.js';
import type { Project } from '../../model/project.js';
import { type DesiredResource, isAcl } from '../../model/resource.js';
import type { Snapshot } from '../../model/snapshot.js';
import { plural } from '../../model/text.js';
import { isNomadError } from '../../nomad/errors.js';
import { listJobs } from '../../nomad/jobs.js';
import { isManagement } from '../../nomad/tokens.js';
import { memoize } from '../../render/memory.js';
import { ResourceRenderer } from '../../render/resources/index.js';
import { runSops } from '../run-sops.js';
import { check, type Check, type Finding, ok } from './checklist.js';
import { isAllowed } from './probes.js';
import { needsOf, type Right } from './rights.js';

export interface ResourceChecks {
  readonly checks: readonly Check[];
  readonly keys: readonly ResourceKey[];
  /** All that the ordinary token needs for them, whether it has it or not. */
  readonly rights: readonly Right[];
}

const MOST_NAMED = 8;

export async function checkResources(
  settings: Settings,
  cluster: Cluster,
  source: { snapshot: Snapshot; project: Project },
): Promise<ResourceChecks> {
  const region = await cluster.defaultRegion();
  const named = (regions: readonly string[] | null): string[] =>
    regions?.map((name) => (name === 'global' && !cluster.knows(name) ? region : name)) ?? [region];
  const homes = (kind: KindName, id: string, regions: readonly string[] | null): Promise<string[]> =>
    homesOf(cluster, kind, id, named(regions));
  const scene = { ...source, namespace: cluster.settings.namespace, homesOf: homes };
  const { resources, problems } = await new ResourceRenderer().render(scene, { fresh: true });
  const keys = resources.map(({ key }) => key);
  const encrypted = resources.filter(({ declaration }) => declaration.encryption);
  const guarded = keys.filter(({ kind }) => kind === 'namespace' || isAcl(kind));
  const rights: Right[] = [{ on: 'namespace', namespace: cluster.settings.ledgerNamespace, capability: 'list-jobs' }];
  const checks = await Promise.all([
    {
      name: 'resource files',
      ...firstOf(
        problems.map(({ summary }) => summary),
        plural(resources.length, 'resource'),
      ),
    },
    ...(keys.some(({ kind }) => isAcl(kind)) ? [check('ACLs', () => examineAcls(settings, cluster))] : []),
    ...(guarded.length > 0 ? [check('admin token', () => examineAdmin(cluster, guarded))] : []),
    ...(encrypted.length > 0 ? [check('sops', () => examineSops(settings, encrypted))] : []),
    check('job list', () => examineJobList(cluster, keys)),
    ...[...byPlace(resources)].map(([name, here]) =>
      check(name, () => examineRights(cluster, here, { prunes: source.project.prune, rights })),
    ),
  ]);
  return { checks, keys, rights };
}

function firstOf([problem, ...more]: readonly string[], otherwise: string): Finding {
  if (problem === undefined) return ok(otherwise);
  return { status: 'failed', detail: problem + (more.length > 0 ? ` (and ${more.length} more)` : '') };
}

async function examineAcls({ options }: Settings, cluster: Cluster): Promise<Finding> {
  if (!(await cluster.authority.hasAcls()))
    return {
      status: 'failed',
      detail: "Nomad's ACLs are off. Turn them on, or take the ACL files out of drover.toml.",
    };
  return options['allow-acl'] ? ok('--allow-acl is given') : { status: 'failed', detail: NEEDS_ALLOW_ACL.summary };
}

async function examineAdmin({ nomad, authority }: Cluster, keys: readonly ResourceKey[]): Promise<Finding> {
  if (!(await authority.hasAcls())) return ok('none is needed, as ACLs are off');
  for (const region of new Set(keys.map((key) => key.region))) {
    if (await isManagement(nomad, { region, admin: true })) continue;
    const detail = `namespaces and ACL objects take a management token in region ${region}. Set DROVER_ADMIN_TOKEN to one.`;
    return { status: 'failed', detail };
  }
  return ok('there is a management token');
}

async function examineSops({ options, env }: Settings, encrypted: readonly DesiredResource[]): Promise<Finding> {
  const sops = new Sops(env, options['allow-sops'] ?? []);
  const version = /\d+\.\d+\.\d+/.exec((await runSops(env, ['--version'])) ?? '')?.[0] ?? '(version unknown)';
  const files = [...new Map(encrypted.map((one) => [one.file, one])).values()];
  const problems = await Promise.all(files.map((one) => sops.itemsOf(one).then(() => [], describeError)));
  return firstOf(problems.flat(), `sops ${version} opens ${plural(files.length, 'file')}`);
}

/** Every pass lists the jobs of all namespaces, even for a source that has none. */
async function examineJobList({ nomad }: Cluster, keys: readonly ResourceKey[]): Promise<Finding> {
  for (const region of new Set(keys.map((key) => key.region))) {
    if (await isAllowed(listJobs(nomad, region, '*', '~'))) continue;
    const detail = `in region ${region}, the token lacks list-jobs in every namespace that exists. Each pass needs it in one.`;
    return { status: 'failed', detail, needsGrant: true };
  }
  return ok('it can be read');
}

/** By the name of their check. */
function byPlace(resources: readonly DesiredResource[]): Map<string, DesiredResource[]> {
  const places = new Map<string, DesiredResource[]>();
  for (const one of resources) {
    const { kind, region, namespace } = one.key;
    if (kind === 'namespace' || isAcl(kind)) continue;
    memoize(places, `${kind}s in ${region}${namespace && `/${namespace}`}`, () => []).push(one);
  }
  return places;
}

/** `here` share a region, and a namespace if they have one. Adds to `rights`. */
async function examineRights(
  cluster: Cluster,
  here: readonly DesiredResource[],
  { prunes, rights }: { prunes: boolean; rights: Right[] },
): Promise<Finding> {
  const { nomad } = cluster;
  const isHostVolume = ({ key, declaration }: DesiredResource): boolean =>
    key.kind === 'volume' && declaration.fields['type'] === 'host';
  const volume = here.find(isHostVolume);
  // Such a Nomad would refuse a policy that names their capabilities.
  const isTooOld = volume !== undefined && (await lacksHostVolumes(cluster, volume.key));
  const all = here.flatMap((one) => (isTooOld && isHostVolume(one) ? [] : needsOf(one, { prunes })));
  const needs = [...new Map(all.map((need) => [need.name, need])).values()];
  for (const { right } of needs) rights.push(right);
  if (isTooOld) return { status: 'failed', detail: 'this Nomad is too old for host volumes, which need 1.10 or later' };
  if (!(await cluster.authority.hasAcls())) return ok('no right is needed, as ACLs are off');
  const lacking = (await Promise.all(needs.map((need) => need.lacking(nomad)))).flat();
  if (lacking.length === 0) return ok('the token has the rights that they take');
  const more = lacking.length > MOST_NAMED ? ` and ${lacking.length - MOST_NAMED} more` : '';
  const detail = `the token lacks ${lacking.slice(0, MOST_NAMED).join(', ')}${more}`;
  return { status: 'failed', detail, needsGrant: true };
}

async function lacksHostVolumes({ nomad }: Cluster, key: ResourceKey): Promise<boolean> {
  try {
    return (await listHostVolumes(nomad, key)) === null;
  } catch (error) {
    if (isNomadError(error, 'forbidden')) return false;
    throw error;
  }
}
