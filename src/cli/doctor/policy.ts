import { createHash } from 'node:crypto';
import { distinctGrants, type Grant } from '../../nomad/grants.js';
import type { Right } from './rights.js';

export interface Needs {
  /** What the jobs of each namespace need. A namespace may be listed more than once. */
  readonly uses: readonly { readonly namespace: string; readonly grants: readonly Grant[] }[];
  /** What the other resources need. */
  readonly rights: readonly Right[];
  readonly ledgerNamespace: string;
}

export interface Policy {
  /** Made from the rules, so that applying one folder's policy never replaces what another folder needs. */
  readonly name: string;
  readonly rules: string;
}

const FOR_JOBS = ['list-jobs', 'read-job', 'submit-job', 'read-logs'];

/** An ACL policy, good on every supported Nomad, with which `sync` and `run` can do all their work in one folder. */
export function policyFor(needs: Needs): Policy {
  const { uses, rights, ledgerNamespace } = needs;
  const places = [...uses, ...rights.filter((right) => 'namespace' in right)];
  const namespaces = new Set([...places.map(({ namespace }) => namespace), ledgerNamespace]);
  const pools = rights.flatMap((right) => (right.on === 'node_pool' ? right.name : []));
  const isNeeded = (what: Right['on']): boolean => rights.some(({ on }) => on === what);
  const grants = distinctGrants(uses.flatMap((use) => use.grants));
  const blocks = [
    ...[...namespaces].sort().map((name) => namespaceBlock(name, needs)),
    ...grants.flatMap((grant) =>
      grant.kind === 'host-volume' ? `host_volume ${JSON.stringify(grant.source)} { policy = "${grant.access}" }` : [],
    ),
    ...sorted(pools).map((name) => `node_pool ${JSON.stringify(name)} { policy = "write" }`),
    ...(isNeeded('plugin') || grants.some(({ kind }) => kind === 'csi-mount-volume')
      ? ['plugin { policy = "read" }']
      : []),
    '# Optional: the event stream, in place of polling. It lets the token read every job.\nnamespace "*" { capabilities = ["read-job"] }',
    ...(isNeeded('node')
      ? []
      : ['# Optional: server versions, and telling a region that is down from a misspelt one.']),
    'node { policy = "read" }',
  ];
  const rules = `${blocks.join('\n')}\n`;
  return { name: `drover-${createHash('sha256').update(rules).digest('hex').slice(0, 8)}`, rules };
}

function namespaceBlock(name: string, { uses, rights, ledgerNamespace }: Needs): string {
  const here = uses.filter(({ namespace }) => namespace === name);
  const more = distinctGrants(here.flatMap(({ grants }) => grants)).filter(({ kind }) => kind !== 'host-volume');
  // Nomad takes a namespace's own rule in place of the wildcard's, and not on top of it.
  const forJobs = here.length > 0 ? [...FOR_JOBS, ...more.map(({ kind }) => kind)] : ['read-job'];
  const own = rights.filter((right) => 'namespace' in right && right.namespace === name);
  const capabilities = new Set([
    ...forJobs,
    ...sorted(own.flatMap((one) => (one.on === 'namespace' ? one.capability : []))),
  ]);
  const globs = own.flatMap((right) => (right.on === 'variables' ? right.glob : []));
  const paths = sorted([...globs, ...(name === ledgerNamespace ? ['drover/*'] : [])]).map(
    (glob) => `  path "${glob}" { capabilities = ["list", "read", "write", "destroy"] }`,
  );
  const lines = [
    `capabilities = ${list([...capabilities])}`,
    ...(paths.length > 0 ? ['variables {', ...paths, '}'] : []),
  ];
  return [`namespace ${JSON.stringify(name)} {`, ...lines.map((line) => `  ${line}`), '}'].join('\n');
}

function list(words: readonly string[]): string {
  return `[${words.map((word) => `"${word}"`).join(', ')}]`;
}

function sorted(words: readonly string[]): string[] {
  return [...new Set(words)].sort();
}
