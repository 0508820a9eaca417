import type { Volume } from '../../model/job.js';

export interface Needs {
  readonly namespaces: readonly string[];
  readonly ledgerNamespace: string;
  readonly volumes: readonly Volume[];
}

/** An ACL policy, good on every supported Nomad, with which `sync` and `run` can do all their work. */
export function policyFor({ namespaces, ledgerNamespace, volumes }: Needs): string {
  const hasCsi = volumes.some(({ Type }) => Type === 'csi');
  const capabilities = ['list-jobs', 'read-job', 'submit-job', 'read-logs', ...(hasCsi ? ['csi-mount-volume'] : [])];
  const ledger = ['variables {', '  path "drover/*" { capabilities = ["list", "read", "write", "destroy"] }', '}'];
  const sources = new Set(volumes.filter(({ Type }) => Type === 'host').map(({ Source }) => Source));
  const blocks = [
    ...[...new Set([...namespaces, ledgerNamespace])].sort().map((name) => {
      // Nomad takes a namespace's own rule in place of the wildcard's, and not on top of it.
      const granted = namespaces.includes(name) ? capabilities : ['read-job'];
      const lines = [`capabilities = ${list(granted)}`, ...(name === ledgerNamespace ? ledger : [])];
      return [`namespace ${JSON.stringify(name)} {`, ...lines.map((line) => `  ${line}`), '}'].join('\n');
    }),
    ...[...sources].sort().map((source) => `host_volume ${JSON.stringify(source)} { policy = "write" }`),
    ...(hasCsi ? ['plugin { policy = "read" }'] : []),
    '# Optional: the event stream, in place of polling. It lets the token read every job.\nnamespace "*" { capabilities = ["read-job"] }',
    '# Optional: server versions, and telling a region that is down from a misspelt one.\nnode { policy = "read" }',
  ];
  return `${blocks.join('\n')}\n`;
}

function list(words: readonly string[]): string {
  return `[${words.map((word) => `"${word}"`).join(', ')}]`;
}
