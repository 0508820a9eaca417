import { loadProject } from '../../config/project.js';
import type { Settings } from '../../config/settings.js';
import type { ResourceKey } from '../../model/identity.js';
import type { Snapshot } from '../../model/snapshot.js';
import { plural } from '../../model/text.js';
import type { Cluster } from '../../cluster/cluster.js';
import { distinctGrants } from '../../nomad/grants.js';
import { jsonText } from '../../report/formats/index.js';
import { withCluster, withSnapshot } from '../context.js';
import { check, failed, ok, type Check } from '../doctor/checklist.js';
import { examineConsul } from '../doctor/consul.js';
import { type Policy, policyFor } from '../doctor/policy.js';
import { checkRegion, type Use } from '../doctor/region.js';
import { checkResources, type ResourceChecks } from '../doctor/resources.js';
import { examineFiles, examineForge, examineGit } from '../doctor/source.js';
import { print, stdoutStyle } from '../output.js';
import { table } from '../terminal/table.js';

const STYLES = { ok: 'good', warning: 'warn', failed: 'bad' } as const;
const NO_RESOURCES: ResourceChecks = { checks: [], keys: [], rights: [] };

export function doctor(settings: Settings, dir?: string): Promise<number> {
  return withCluster(settings, async (cluster) => {
    const uses = new Map<string, Use>();
    const nomad = await check('Nomad', async () => {
      const regions = await cluster.regions();
      await cluster.requireRegions([await cluster.defaultRegion()], '--region or NOMAD_REGION');
      return ok(`${cluster.nomad.addressOf()} knows ${plural(regions.length, 'region')}: ${regions.join(', ')}`);
    });
    const reached = nomad.status === 'ok' ? cluster : null;
    const source = await withSnapshot(settings, dir, (snapshot) =>
      checkSource(settings, reached, snapshot, uses),
    ).catch((error: unknown) => ({ ...NO_RESOURCES, checks: [failed('Git', error)] }));
    const checks = [...source.checks, nomad, ...(reached ? await checkRegions(reached, uses, source.keys) : [])];
    const needs = {
      uses: [...uses.values()],
      rights: source.rights,
      ledgerNamespace: cluster.settings.ledgerNamespace,
    };
    report(settings, checks, checks.some(({ needsGrant }) => needsGrant) ? policyFor(needs) : null);
    return checks.some(({ status }) => status === 'failed') ? 1 : 0;
  });
}

/** Fills `uses`, by region and namespace. */
async function checkSource(
  settings: Settings,
  cluster: Cluster | null,
  snapshot: Snapshot,
  uses: Map<string, Use>,
): Promise<ResourceChecks> {
  const found = ({ region, namespace, grants, inConsul }: Use): void => {
    const place = `${region}/${namespace}`;
    const before = uses.get(place) ?? { grants: [], inConsul: [] };
    uses.set(place, {
      region,
      namespace,
      grants: distinctGrants([...before.grants, ...grants]),
      inConsul: [...before.inConsul, ...inConsul],
    });
  };
  const checks = await Promise.all([
    { name: 'Git', ...examineGit(snapshot) },
    check('forge', () => examineForge(settings, snapshot)),
    ...(cluster ? [check('job files', () => examineFiles(settings, cluster, snapshot, found))] : []),
  ]);
  // The check of the job files has said what is wrong with drover.toml.
  const project = await loadProject(snapshot).catch(() => null);
  if (!cluster || !project?.resources.size) return { ...NO_RESOURCES, checks };
  const resources = await checkResources(settings, cluster, { snapshot, project }).catch((error: unknown) => ({
    ...NO_RESOURCES,
    checks: [failed('resource files', error)],
  }));
  // Drover follows, and may have to revive, the jobs that read a Variable.
  for (const key of resources.keys) if (key.kind === 'variable') found({ ...key, grants: [], inConsul: [] });
  return { ...resources, checks: [...checks, ...resources.checks] };
}

/** With nothing to go by, it adds to `uses` the place where a job would go. */
async function checkRegions(cluster: Cluster, uses: Map<string, Use>, keys: readonly ResourceKey[]): Promise<Check[]> {
  const { namespace, ledgerNamespace } = cluster.settings;
  if (uses.size + keys.length === 0)
    uses.set('', { region: await cluster.defaultRegion(), namespace, grants: [], inConsul: [] });
  const declared = keys.filter(({ kind }) => kind === 'namespace');
  const isReplicated = declared.length > 0 && (await cluster.authority.hasAcls().catch(() => false));
  const regions = cluster.knownRegions().map(async (region) => {
    const here = [...uses.values()].filter((use) => use.region === region);
    const resources = keys.filter((key) => key.region === region);
    const namespaces = new Set(declared.flatMap((key) => (isReplicated || key.region === region ? key.id : [])));
    const checks = await checkRegion(
      cluster.nomad,
      { region, namespace: ledgerNamespace },
      { uses: here, resources, namespaces },
    );
    const jobs = here.flatMap((use) => use.inConsul.map((id) => ({ region, namespace: use.namespace, id })));
    if (jobs.length === 0) return checks;
    return [...checks, await check(`Consul in ${region}`, () => examineConsul(cluster, region, jobs))];
  });
  return (await Promise.all(regions)).flat();
}

function report(settings: Settings, all: readonly Check[], policy: Policy | null): void {
  const checks = all.map(({ name, status, detail }) => ({ name, status, detail }));
  if (settings.options.json) {
    return print(jsonText({ schema: 1, checks, policy: policy?.rules ?? null, policyName: policy?.name ?? null }));
  }
  const rows = checks.map(({ name, status, detail }) => [name, { text: status, style: STYLES[status] }, detail]);
  print(table(['CHECK', 'RESULT', 'DETAIL'], rows, stdoutStyle(settings)));
  if (policy) {
    const apply = `Save it, run "nomad acl policy apply ${policy.name} FILE", and add it to the token's other policies`;
    print(`\nThis policy covers this folder only. ${apply}:\n\n${policy.rules}`);
  }
  const failures = checks.filter(({ status }) => status === 'failed').length;
  print(failures > 0 ? `\n${plural(failures, 'check')} failed.` : '\nDrover has what it needs.');
}
