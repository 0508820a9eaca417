/** Every flag, once. Each also has a `DROVER_*` variable, and those marked `inFile` a key in the `--config` file. */

export interface Flag {
  /** What it takes, for the help. A flag without one is a switch. */
  readonly value?: string;
  /** It may be given several times. In a variable, values are separated by this, or by line breaks. */
  readonly list?: ',' | '\n';
  readonly inFile?: true;
  /** The value may be left out. */
  readonly optional?: true;
  readonly help: string;
}

export const FLAGS = {
  json: { help: 'print one JSON document' },
  config: { value: 'FILE', help: 'a TOML file of operator settings' },
  cluster: { value: 'NAME', inFile: true, help: 'one of the [clusters] in --config' },
  address: { value: 'URL', inFile: true, help: "Nomad's address (default: NOMAD_ADDR)" },
  region: { value: 'NAME', inFile: true, help: 'the region of jobs that name none (default: NOMAD_REGION)' },
  namespace: { value: 'NAME', inFile: true, help: 'the namespace of jobs that name none (default: NOMAD_NAMESPACE)' },
  'ledger-namespace': { value: 'NAME', inFile: true, help: 'where the ledger is kept (default: default)' },
  'auth-method': {
    value: 'NAME',
    inFile: true,
    help: 'log in to Nomad with this JWT auth method; the token or workload identity is the JWT',
  },
  'nomad-timeout': { value: 'DURATION', inFile: true, help: 'the deadline of one call to Nomad (default: 15s)' },
  'send-vault-token': { inFile: true, help: 'hand VAULT_TOKEN to Nomad with each job, as Nomad up to 1.9 can demand' },
  'send-consul-token': { inFile: true, help: 'hand CONSUL_HTTP_TOKEN to Nomad with each job, likewise' },
  'policy-override': { inFile: true, help: "pass over Sentinel's soft-mandatory policies" },

  source: { value: 'NAME', help: 'one of the [[sources]] in --config' },
  repo: { value: 'URL', inFile: true, help: 'keep a clone of this repository, instead of reading DIR' },
  ref: { value: 'BRANCH', inFile: true, help: 'the branch of --repo (default: its default branch)' },
  path: { value: 'SUBDIR', inFile: true, help: 'the folder of jobs in --repo' },
  'cache-dir': { value: 'DIR', inFile: true, help: 'where clones are kept (default: ~/.cache/drover)' },
  'ssh-key': { value: 'FILE', inFile: true, help: 'the private key for an SSH --repo or registry' },
  'known-hosts': { value: 'FILE', inFile: true, help: 'the host keys to trust for an SSH --repo or registry' },
  namespaces: {
    value: 'NAME',
    list: ',',
    inFile: true,
    help: 'refuse whatever the source has outside these namespaces',
  },
  'allowed-signers': { value: 'FILE', inFile: true, help: 'deploy only a commit that one of these SSH keys signed' },
  'revoked-signers': {
    value: 'FILE',
    inFile: true,
    help: 'SSH keys that no longer count, whatever --allowed-signers says',
  },
  'gpg-keys': { value: 'FILE', inFile: true, help: 'deploy only a commit that one of these OpenPGP keys signed' },

  only: { value: 'GLOB', list: ',', help: 'only the jobs whose id, namespace/id, region/namespace/id or file matches' },
  var: { value: 'K=V', list: '\n', help: 'set a job variable' },
  'var-file': { value: 'FILE', list: ',', inFile: true, help: 'read job variables from a file' },
  'allow-env': { value: 'GLOB', list: ',', inFile: true, help: 'let templates read these environment variables' },
  'allow-consul': { value: 'PREFIX', list: ',', inFile: true, help: 'let templates read these Consul keys' },
  'allow-registry': { value: 'GLOB', list: ',', inFile: true, help: 'let packs come from these Git addresses' },
  'render-allowance': {
    value: 'N',
    inFile: true,
    help: 'let one pass take N times the work to render new jobs and changes',
  },
  'allow-acl': { inFile: true, help: 'let the repository manage ACL policies, roles and binding rules' },
  'allow-sops': {
    value: 'KIND',
    list: ',',
    inFile: true,
    help: 'let SOPS files use this key service beside age: pgp, kms, gcp_kms, azure_kv, hc_vault or hckms',
  },
  resources: { help: 'also write namespaces, pools, ACL policies, roles, binding rules and volumes' },
  'age-recipient': { value: 'KEY', list: ',', help: 'also write Variables, which sops encrypts to this age1… key' },
  'show-secrets': { help: 'do not mask values in diffs and errors' },

  concurrency: { value: 'N', inFile: true, help: 'rollouts in flight (default: as drover.toml says, or 8)' },
  'prometheus-url': { value: 'URL', inFile: true, help: 'where the queries of [[jobs.verify]] are asked' },
  force: { help: 'render afresh, and override holds and the older-commit guard' },
  adopt: { help: 'take over jobs that run unmanaged and differ from Git, or whose source has moved' },
  'reset-vars': { help: 'go on without variables that the last rollout took from outside Git' },
  'allow-mass-prune': { help: 'prune even all of the jobs, or more than 3 and a quarter of them' },
  'ignore-windows': { help: 'deploy in spite of freeze and allow windows; the history records it' },
  'show-output': { help: "print the end of a failed task's stderr, unless its job holds secrets" },
  'wait-for-promotion': { help: 'wait for a person to promote canaries, up to the timeout' },

  forge: { value: 'KIND', inFile: true, help: 'where statuses go: github, gitlab, gitea, bitbucket or notes' },
  'forge-url': { value: 'URL', inFile: true, help: "the forge's base URL" },
  'forge-repo': { value: 'OWNER/NAME', inFile: true, help: 'the repository on the forge' },
  'public-url': { value: 'URL', inFile: true, help: "the dashboard's address, for statuses to link to" },

  listen: { value: 'HOST:PORT', inFile: true, help: 'where to serve HTTP (default: 127.0.0.1:4747)' },
  'allow-anonymous': { inFile: true, help: 'serve the dashboard, API and metrics off loopback without a token' },
  'sign-in': {
    value: 'KIND',
    inFile: true,
    help: "nomad: let people in by their own Nomad tokens, with those tokens' rights",
  },
  'oidc-method': { value: 'NAME', inFile: true, help: "offer to sign in through this OIDC auth method of Nomad's" },
  'tls-cert': { value: 'FILE', inFile: true, help: 'serve HTTPS with this certificate chain' },
  'tls-key': { value: 'FILE', inFile: true, help: 'the private key of --tls-cert' },
  interval: { value: 'DURATION', inFile: true, help: 'how often to fetch and look at every job (default: 30s)' },
  'dry-run': { help: 'only watch: write nothing to Nomad, the forge or chat' },
  'lease-time': { value: 'DURATION', inFile: true, help: 'how long a standby waits for a dead leader (default: 10s)' },
  'log-level': { value: 'LEVEL', inFile: true, help: 'debug, info, warn or error (default: info)' },
  'sync-schedule': { value: 'CRON', inFile: true, help: 'when to make a pass that trusts no cache' },
  'report-schedule': { value: 'CRON', inFile: true, help: 'when to make a drift report' },
  'report-file': { value: 'FILE', inFile: true, help: 'where the drift report goes: .html, .md, .json, .xml or .txt' },
  timezone: { value: 'ZONE', inFile: true, help: 'the time zone of the schedules (default: UTC)' },

  format: { value: 'FORMAT', help: 'terminal, json, markdown, html or junit' },
  output: { value: 'FILE', help: 'write the report to this file' },
  'exit-code': { help: 'let the exit code tell what was found' },
  comment: {
    value: 'PR',
    optional: true,
    help: 'keep the plan as one comment on this pull request (default: the one that CI names)',
  },

  commit: { value: 'SHA', optional: true, help: 'commit the change' },
  push: { help: "commit on the origin's tip and push, again if another push comes first" },
  wait: { help: "push, and wait for the operator's verdict on the jobs that use the variables" },
  timeout: { value: 'DURATION', help: 'give up waiting after this long (default: 1h)' },
  soaked: { value: 'DURATION', help: 'refuse unless the values have run well in FROM for this long' },
  preview: { value: 'ID', help: 'the review app of this name, in place of the main environment' },
  'previews-older-than': { value: 'DURATION', help: 'every preview that nothing has happened to for this long' },

  failed: { help: 'the allocations behind the last failure, in place of the latest ones' },
  task: { value: 'NAME', help: 'only this task' },
  follow: { help: 'keep printing, from new allocations too, until Ctrl-C' },

  operator: { value: 'URL', help: "go through this operator's API, with NOMAD_TOKEN or DROVER_API_TOKEN" },
  all: { help: 'everything, whoever owns it' },
  owner: { value: 'NAME', help: 'every job and resource of the drover.toml that has this name' },
  reason: { value: 'TEXT', help: 'why, for the history' },
  restored: { help: "a snapshot was restored: also have the nodes confirm every service's allocations" },
  for: { value: 'DURATION', help: 'resume by itself after this long' },
  'job-version': { value: 'N', help: 'refuse unless the job is still at this version, the one that you looked at' },
  restart: { help: 'stop the job first, where registering it again would do nothing' },
  recheck: { help: 'judge the live version again, and restart nothing' },
  to: { value: 'COMMIT|vN', help: 'the commit or the version to restore (default: the last good one)' },
  actor: { value: 'NAME', help: "who is asking, for the history (default: the CI's user, or user@host)" },
} as const satisfies Record<string, Flag>;

export type FlagName = keyof typeof FLAGS;

/** What was given, from wherever. */
export type Options = {
  readonly [Name in FlagName]?: (typeof FLAGS)[Name] extends { list: string }
    ? readonly string[]
    : (typeof FLAGS)[Name] extends { optional: true }
      ? string | true
      : (typeof FLAGS)[Name] extends { value: string }
        ? string
        : boolean;
};

export function variableOf(name: FlagName): string {
  return `DROVER_${name.toUpperCase().replaceAll('-', '_')}`;
}
