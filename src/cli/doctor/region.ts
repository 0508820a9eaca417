import type { NomadClient } from '../../nomad/client.js';
import type { Grant } from '../../nomad/grants.js';
import { check, ok, type Check, type Finding } from './checklist.js';
import { deniedOnJobs, deniedOnLedger, namespaceExists, serverVersions, tryEvents } from './probes.js';
import type { Place } from './probes.js';

/** A namespace that jobs go to, and what they need there. */
export interface Use extends Place {
  readonly grants: readonly Grant[];
  /** The ids of the jobs that have Consul checks that count. */
  readonly inConsul: readonly string[];
}

/** Every region's ledger counts, even with no job there: a pass looks in all of them for jobs to prune. */
export async function checkRegion(nomad: NomadClient, ledger: Place, uses: readonly Use[]): Promise<Check[]> {
  const { region } = ledger;
  const servers = await check(`region ${region}`, () => examineServers(nomad, region));
  if (servers.status === 'failed') return [servers];
  const rest = await Promise.all([
    ...uses.map((use) => check(`jobs in ${region}/${use.namespace}`, () => examineJobs(nomad, use))),
    check(`ledger in ${region}/${ledger.namespace}`, () => examineLedger(nomad, ledger, { isUsed: uses.length > 0 })),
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

async function examineJobs(nomad: NomadClient, use: Use): Promise<Finding> {
  if ((await namespaceExists(nomad, use)) === false) return noNamespace(use);
  const lacking = await deniedOnJobs(nomad, use, use.grants);
  if (lacking.length === 0) return ok('the token may list, read, parse, plan and submit jobs');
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
