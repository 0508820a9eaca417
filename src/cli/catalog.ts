/** The commands. Each one's code is loaded only when it runs. */
import type { FlagName } from '../config/flags.js';
import type { Settings } from '../config/settings.js';

/** Takes the command's arguments, and returns its exit code. */
export type Run = (settings: Settings, ...args: (string | undefined)[]) => Promise<number>;

export interface CommandSpec {
  /** The name and the arguments. */
  readonly usage: string;
  readonly group: string;
  readonly summary: string;
  /** Those that it has a use for. It refuses every other. */
  readonly flags: readonly FlagName[];
  /** What a flag means for this command, where that is more than its usual help says. */
  readonly flagHelp?: Partial<Record<FlagName, string>>;
  /** A command line, and what it does. */
  readonly examples: readonly (readonly [string, string])[];
  readonly epilogue?: string;
  /** It runs until it is stopped, so its memory counts for more than its speed. */
  readonly longLived?: boolean;
  load(): Promise<Run>;
}

const NOMAD = ['json', 'config', 'address', 'auth-method', 'nomad-timeout'] as const;
const PLACE = ['region', 'namespace'] as const;
const SOURCE = ['source', 'repo', 'ref', 'path', 'cache-dir', 'ssh-key', 'known-hosts'] as const;
const RENDER = ['only', 'var', 'var-file', 'allow-env', 'allow-consul', 'show-secrets'] as const;
const FORGE = ['forge', 'forge-url', 'forge-repo'] as const;
const OVERRIDES = ['force', 'adopt', 'reset-vars', 'allow-mass-prune', 'ignore-windows'] as const;
/** For a command that has Nomad plan jobs, and for one that also registers them. */
const PLANS = ['send-vault-token', 'policy-override'] as const;
const REGISTERS = [...PLANS, 'send-consul-token'] as const;
/** For a command that compares a source with the cluster. */
const COMPARE = [...RENDER, 'allow-acl', 'allow-sops', ...SOURCE, ...PLACE, 'ledger-namespace', ...NOMAD] as const;
const APPLY = ['concurrency', 'prometheus-url', ...FORGE, 'public-url', ...COMPARE, ...REGISTERS] as const;
const OPERATOR = ['listen', 'allow-anonymous', 'interval', 'dry-run', 'lease-time', 'log-level'] as const;
const SCHEDULES = ['sync-schedule', 'report-schedule', 'report-file', 'timezone'] as const;
/** For a command that finds a JOB in the ledger. */
const LOOKUP = [...PLACE, 'ledger-namespace', ...NOMAD] as const;
const CONTROL = ['reason', 'actor', ...LOOKUP] as const;

const DEPLOY = 'Deploy:';
const LOOK = 'Look:';
const STEER = 'Steer (JOB is id, namespace/id or region/namespace/id):';
const SET_UP = 'Set up:';

export const COMMANDS: readonly CommandSpec[] = [
  {
    usage: 'sync [DIR]',
    group: DEPLOY,
    summary: 'apply what Git says, follow each rollout, and record its outcome',
    flags: [...OVERRIDES, 'wait-for-promotion', 'actor', ...APPLY],
    examples: [
      ['drover sync jobs', 'deploy the jobs in a folder of this checkout'],
      ['drover sync --only web --var image=web:1.4', 'deploy one job with a tag from CI'],
      ['drover sync --repo git@example.com:acme/jobs.git', 'deploy the tip of a repository'],
    ],
    epilogue:
      'Exit code: 0 all is well, 3 a rollout failed, 1 a job is invalid, in conflict or unknown, 4 a job is waiting.',
    load: async () => (await import('./commands/sync.js')).sync,
  },
  {
    usage: 'plan [DIR]',
    group: DEPLOY,
    summary: 'show what sync would do, and write nothing to Nomad',
    flags: ['format', 'output', 'exit-code', 'comment', 'prometheus-url', ...OVERRIDES, ...FORGE, ...COMPARE, ...PLANS],
    flagHelp: { 'exit-code': 'exit with 2 if there are changes' },
    examples: [
      ['drover plan', 'see what would be created, restarted and pruned'],
      ['drover plan --comment 42', 'keep the plan as a comment on pull request 42'],
    ],
    epilogue:
      'Exit code: 0 the plan is valid, 1 a job is invalid, in conflict or unknown, 2 there are changes (with --exit-code).',
    load: async () => (await import('./commands/plan.js')).plan,
  },
  {
    usage: 'run [DIR]',
    group: DEPLOY,
    summary: 'the operator: reconcile for ever, and serve a dashboard',
    flags: [...OPERATOR, ...SCHEDULES, 'adopt', ...APPLY],
    flagHelp: { json: 'log as JSON, which is also the default' },
    examples: [
      ['drover run --repo https://example.com/acme/jobs.git', 'follow a repository'],
      ['drover run jobs --dry-run', 'watch a folder for drift, and change nothing'],
      ['drover run --config operator.toml', 'several sources, with notifications'],
    ],
    epilogue: 'DROVER_API_TOKEN guards the dashboard and API. DROVER_WEBHOOK_SECRET turns on /webhook.',
    longLived: true,
    load: async () => (await import('./commands/run.js')).run,
  },
  {
    usage: 'drift [DIR]',
    group: LOOK,
    summary: 'show how Nomad differs from Git, which side moved, and health',
    flags: ['format', 'output', ...COMPARE, ...PLANS],
    examples: [
      ['drover drift', 'check now'],
      ['drover drift --format html --output drift.html', 'make a page to forward'],
    ],
    epilogue: 'Exit code: 0 no drift, 2 drift, 1 could not tell.',
    load: async () => (await import('./commands/drift.js')).drift,
  },
  {
    usage: 'render [DIR|FILE]',
    group: LOOK,
    summary: 'print each job with its templates, variables and included files filled in',
    flags: [...RENDER, ...SOURCE, ...PLACE, ...NOMAD],
    flagHelp: { json: "print the parsed jobs, in Nomad's JSON", 'show-secrets': 'do not mask values in errors' },
    examples: [
      ['drover render web.nomad.hcl --var image=web:1.4', 'one file'],
      ['drover render --json', 'every job, as Nomad parses it'],
    ],
    epilogue: 'Values from outside Git are printed as they are. Exit code: 0 all is well, 1 a file gave no job.',
    load: async () => (await import('./commands/render.js')).render,
  },
  {
    usage: 'status [DIR]',
    group: LOOK,
    summary: "show each job's last outcome, from the ledger",
    flags: ['all', 'exit-code', 'only', ...SOURCE, 'ledger-namespace', ...NOMAD],
    flagHelp: { all: "every owner's jobs, and not only this source's", 'exit-code': 'exit as sync would have' },
    examples: [['drover status --all', 'every managed job in the cluster']],
    load: async () => (await import('./commands/status.js')).status,
  },
  {
    usage: 'history <JOB> [DIR]',
    group: LOOK,
    summary: 'show what happened to a job, who did it, and why',
    flags: LOOKUP,
    examples: [['drover history eu/default/web', 'the last 20 events']],
    load: async () => (await import('./commands/history.js')).history,
  },
  {
    usage: 'logs <JOB>',
    group: LOOK,
    summary: "show what a job's tasks have printed, with secrets masked",
    flags: ['failed', 'task', 'follow', ...LOOKUP],
    examples: [
      ['drover logs web --failed', 'why the last rollout failed, also after its rollback'],
      ['drover logs web --task app --follow', 'one task, through the next rollout'],
    ],
    epilogue: 'Exit code: 0 the output was read, 1 there is none, or some of it could not be read.',
    load: async () => (await import('./commands/logs.js')).logs,
  },
  {
    usage: 'promote <JOB>',
    group: STEER,
    summary: "promote a job's healthy canaries",
    flags: ['job-version', ...CONTROL],
    examples: [['drover promote web --reason "error rate is flat"', 'let the rollout go on']],
    load: async () => (await import('./commands/steer.js')).promote,
  },
  {
    usage: 'abort <JOB>',
    group: STEER,
    summary: "fail a job's deployment, and follow its rollback",
    flags: ['job-version', ...CONTROL],
    examples: [['drover abort web --reason "latency doubled"', 'stop a bad rollout now']],
    epilogue: 'Exit code: 0 it was aborted, 3 its rollback failed too, 1 there was nothing to abort.',
    load: async () => (await import('./commands/steer.js')).abort,
  },
  {
    usage: 'rollback <JOB> [DIR]',
    group: STEER,
    summary: 'restore the last good version, follow it, and hold the job until Git changes it',
    flags: [
      'to',
      'job-version',
      ...CONTROL,
      ...REGISTERS,
      ...SOURCE,
      'var',
      'var-file',
      'allow-env',
      'allow-consul',
      ...FORGE,
      'public-url',
    ],
    examples: [
      ['drover rollback web --reason "checkout is broken"', 'go back to what ran before'],
      ['drover rollback web --to 9f2c41d', 'go back to the job as that commit has it'],
    ],
    epilogue: 'Exit code: 0 the restored version is healthy, 3 it is not, 1 nothing was done.',
    load: async () => (await import('./commands/rollback.js')).rollback,
  },
  {
    usage: 'retry <JOB>',
    group: STEER,
    summary: 'lift the hold on a spec that failed, so that the next pass submits it again',
    flags: ['restart', 'recheck', 'job-version', ...CONTROL, ...REGISTERS],
    examples: [['drover retry web && drover sync', 'try the same commit again']],
    load: async () => (await import('./commands/steer.js')).retry,
  },
  {
    usage: 'suspend [JOB]',
    group: STEER,
    summary: 'start nothing for a job, a glob of jobs, an owner, a region or everything; drift is still reported',
    flags: ['for', 'all', 'owner', ...CONTROL],
    flagHelp: { region: 'without JOB, suspend this region', all: 'every region, as with neither JOB nor --region' },
    examples: [
      ['drover suspend web --for 2h --reason "debugging"', 'one job'],
      ["drover suspend 'shop/*'", 'the jobs of a namespace, and those that come later'],
      ['drover suspend --owner payments', 'all that one drover.toml manages'],
      ['drover suspend --region eu', 'one region'],
      ['drover suspend --all', 'everything'],
    ],
    load: async () => (await import('./commands/suspend.js')).suspend,
  },
  {
    usage: 'resume [JOB]',
    group: STEER,
    summary: 'lift a suspension',
    flags: ['all', 'owner', ...CONTROL],
    flagHelp: { region: 'without JOB, resume this region', all: 'lift the suspensions of jobs, globs and owners too' },
    examples: [
      ['drover resume web', 'one job'],
      ["drover resume 'shop/*'", 'a glob, written as it was suspended'],
      ['drover resume --all', 'lift every suspension'],
    ],
    load: async () => (await import('./commands/suspend.js')).resume,
  },
  {
    usage: 'release <JOB>',
    group: STEER,
    summary: 'stop managing a job, and leave it running',
    flags: CONTROL,
    examples: [['drover release shop/legacy', 'then remove its file, or the next sync takes it over again']],
    load: async () => (await import('./commands/steer.js')).release,
  },
  {
    usage: 'prune <JOB>',
    group: STEER,
    summary: 'confirm a prune that waits: stop the job now',
    flags: CONTROL,
    examples: [['drover prune postgres --reason "renamed to pg-main" && drover sync', 'make way for its successor']],
    epilogue: 'Exit code: 0 the job was stopped, 1 no prune of it waits, or it is protected or suspended.',
    load: async () => (await import('./commands/steer.js')).prune,
  },
  {
    usage: 'import <DIR>',
    group: SET_UP,
    summary: 'write the live jobs out as files, with a drover.toml; overwrites nothing',
    flags: ['only', 'resources', 'age-recipient', ...NOMAD],
    examples: [
      ['drover import jobs', 'every job, in every region and namespace'],
      ["drover import jobs --only 'shop/*'", 'the jobs of one namespace'],
      ['drover import cluster --resources --age-recipient age1…', 'all that it takes to rebuild the cluster'],
    ],
    load: async () => (await import('./commands/import.js')).importJobs,
  },
  {
    usage: 'doctor [DIR]',
    group: SET_UP,
    summary: 'check Nomad, the token, Git and the forge, and say what to grant',
    flags: APPLY,
    examples: [['drover doctor jobs', 'before the first sync, with the same flags and environment']],
    epilogue: 'Exit code: 0 sync has all that it needs, 1 a check failed.',
    load: async () => (await import('./commands/doctor.js')).doctor,
  },
];

export const LEVANT = { group: SET_UP, summary: "Levant's deploy, plan, render, dispatch, scale-in and scale-out" };
