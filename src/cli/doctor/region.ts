import type { ResourceKey } from '../../model/identity.js';
import type { NomadClient } from '../../nomad/client.js';
import { type Grant, grantText } from '../../nomad/grants.js';
import { check, ok, type Check, type Finding } from './checklist.js';
import {
  deniedInNewNamespace,
  deniedOnJobs,
  deniedOnLedger,
  namespaceExists,
  serverVersions,
  tryEvents,
} from './probes.js';
import type { Place } from './probes.js';

/** A namespace that jobs go to, and what they need there. */
export interface Use extends Place {
  readonly grants: readonly Grant[];
  /** The ids of the jobs that have Consul checks that count. */
  readonly inConsul: readonly string[];
}

/** What a source wants in one region. */
export interface Wanted {
  readonly uses: readonly Use[];
  /** The other resources that have their records there. */
  readonly resources: readonly ResourceKey[];
  /** The namespaces that a sync would create for it. */
  readonly namespaces: ReadonlySet<string>;
}

/** Every region's ledger counts, even with no job there: a pass looks in all of them for jobs to prune. */
export async function checkRegion(nomad: NomadClient, ledger: Place, wanted: Wanted): Promise<Check[]> {
  const { uses, resources, namespaces } = wanted;
  const { region } = ledger;
  const servers = await check(`region ${region}`, () => examineServers(nomad, region));
  if (servers.status === 'failed') return [servers];
  const isUsed = uses.length + resources.length > 0;
  const unused = new Set(resources.map(({ namespace }) => namespace));
  for (const name of ['', ...namespaces, ...uses.map(({ namespace }) => namespace)]) unused.delete(name);
  const rest = await Promise.all([
    ...uses.map((use) => check(`jobs in ${region}/${use.namespace}`, () => examineJobs(nomad, use, namespaces))),
    ...[...unused].map((namespace) =>
      check(`namespace ${region}/${namespace}`, () => examineNamespace(nomad, { region, namespace })),
    ),
    check(`ledger in ${region}/${ledger.namespace}`, () => examineLedger(nomad, ledger, { isUsed })),
    check(`events in ${region}`, () => examineEvents(nomad, region)),
  ]);
  return [servers, ...rest];
}

async function examineServers(nomad: NomadClient, region: string): Promise<Finding> {
  await nomad.json({ path: '/v1/status/leader', region, doing: 'find the leader' });
  const versions = await serverVersions(nomad, region);
  const old = versions.find((version) => /^(0\.|1\.[0-5]\.)/.test(version));
  if (old) return { status: 'failed', detail: `a server runs Nomad ${old}. Drover needs 1.6 or later.` };
  const which = versions.length > 0 ? `Nomad ${versions.join(', ')}` : 'Nomad (its version takes node:read)';
  return ok(`${which} has a leader, through ${nomad.addressOf(region)}`);
}

/** For one that only volumes go to. */
async function examineNamespace(nomad: NomadClient, place: Place): Promise<Finding> {
  const exists = await namespaceExists(nomad, place);
  return exists === false ? noNamespace(place) : ok(exists ? 'it exists' : 'the token may not ask whether it exists');
}

async function examineJobs(nomad: NomadClient, use: Use, inGit: ReadonlySet<string>): Promise<Finding> {
  const exists = await namespaceExists(nomad, use);
  const isMissing = !exists && inGit.has(use.namespace);
  if (exists === false && !isMissing) return noNamespace(use);
  const lacking = await (isMissing ? deniedInNewNamespace(nomad, use) : deniedOnJobs(nomad, use, use.grants));
  const may = 'the token may list, read, parse, plan and submit jobs';
  if (lacking.length === 0 && isMissing && use.grants.length > 0) {
    const untried = use.grants.map(grantText).join(', ');
    const detail = `${may}. Until sync has created the namespace, this cannot be tried: ${untried}`;
    return { status: 'warning', detail, needsGrant: true };
  }
  if (lacking.length === 0) return ok(isMissing ? `${may}, and sync will create the namespace` : may);
  const enough = lacking.join() === 'submit-job' ? '; it can plan, and cannot sync' : '';
  return { status: 'failed', detail: `the token lacks ${lacking.join(', ')}${enough}`, needsGrant: true };
}

async function examineLedger(nomad: NomadClient, place: Place, { isUsed }: { isUsed: boolean }): Promise<Finding> {
  if (isUsed && (await namespaceExists(nomad, place)) === false) return noNamespace(place);
  const lacking = await deniedOnLedger(nomad, place);
  if (lacking.length === 0) return ok('the token may read, write and destroy its variables');
  const detail = `the token lacks ${lacking.join(', ')} on the variables "drover/*"`;
  return { status: isUsed ? 'failed' : 'warning', detail, needsGrant: true };
}

async function examineEvents(nomad: NomadClient, region: string): Promise<Finding> {
  const stream = await tryEvents(nomad, region);
  if (stream === 'works') return ok('the stream works');
  if (stream !== 'refused') {
    const cause = stream.broken instanceof Error ? stream.broken.message : String(stream.broken);
    const advice =
      'A load balancer in front of Nomad 1.11.2 cannot pass the stream on: upgrade Nomad, or go around it.';
    return { status: 'warning', detail: `the stream is broken, so Drover will poll (${cause}). ${advice}` };
  }
  const detail = 'the stream is refused or silent, so Drover will poll. It takes read-job in namespace "*".';
  return { status: 'warning', detail, needsGrant: true };
}

function noNamespace({ region, namespace }: Place): Finding {
  const command = `nomad namespace apply -region ${region} ${namespace}`;
  return { status: 'failed', detail: `there is no such namespace. Create it: ${command}` };
}
