import { createHash } from 'node:crypto';
import { distinctGrants, type Grant } from '../../nomad/grants.js';

export interface Needs {
  /** What the jobs of each namespace need. A namespace may be listed more than once. */
  readonly uses: readonly { readonly namespace: string; readonly grants: readonly Grant[] }[];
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
  const namespaces = new Set([...needs.uses.map(({ namespace }) => namespace), needs.ledgerNamespace]);
  const grants = distinctGrants(needs.uses.flatMap((use) => use.grants));
  const blocks = [
    ...[...namespaces].sort().map((name) => namespaceBlock(name, needs)),
    ...grants.flatMap((grant) =>
      grant.kind === 'host-volume' ? `host_volume ${JSON.stringify(grant.source)} { policy = "${grant.access}" }` : [],
    ),
    ...(grants.some(({ kind }) => kind === 'csi-mount-volume') ? ['plugin { policy = "read" }'] : []),
    '# Optional: the event stream, in place of polling. It lets the token read every job.\nnamespace "*" { capabilities = ["read-job"] }',
    '# Optional: server versions, and telling a region that is down from a misspelt one.\nnode { policy = "read" }',
  ];
  const rules = `${blocks.join('\n')}\n`;
  return { name: `drover-${createHash('sha256').update(rules).digest('hex').slice(0, 8)}`, rules };
}

function namespaceBlock(name: string, { uses, ledgerNamespace }: Needs): string {
  const here = uses.filter(({ namespace }) => namespace === name);
  const more = distinctGrants(here.flatMap(({ grants }) => grants)).filter(({ kind }) => kind !== 'host-volume');
  // Nomad takes a namespace's own rule in place of the wildcard's, and not on top of it.
  const capabilities = here.length > 0 ? [...FOR_JOBS, ...more.map(({ kind }) => kind)] : ['read-job'];
  const ledger = ['variables {', '  path "drover/*" { capabilities = ["list", "read", "write", "destroy"] }', '}'];
  const lines = [`capabilities = ${list(capabilities)}`, ...(name === ledgerNamespace ? ledger : [])];
  return [`namespace ${JSON.stringify(name)} {`, ...lines.map((line) => `  ${line}`), '}'].join('\n');
}

function list(words: readonly string[]): string {
  return `[${words.map((word) => `"${word}"`).join(', ')}]`;
}
