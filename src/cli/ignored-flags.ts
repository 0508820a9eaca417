/** Refuses a flag that would have no effect: whoever typed it expects something else than the command would do. */
import { type FlagName, variableOf } from '../config/flags.js';
import type { Settings } from '../config/settings.js';
import { DroverError } from '../model/errors.js';
import { type CommandSpec, FORGE, REGISTERS } from './command-spec.js';

interface Invocation {
  readonly command: string;
  readonly settings: Settings;
  /** The first argument: DIR or JOB. */
  readonly argument: string | undefined;
  readonly namesFolder: boolean;
}

/** Flags that a command takes, and that do nothing beside some others. */
interface Rule {
  readonly flags: readonly FlagName[];
  readonly when: string;
  readonly hint: string;
  holds(invocation: Invocation): boolean;
}

const RULES: readonly Rule[] = [
  {
    flags: ['cache-dir', 'ssh-key', 'known-hosts'],
    when: 'without --repo',
    hint: 'Add --repo URL, or leave the flag out.',
    holds: ({ settings: { options, file, source }, namesFolder }) =>
      !options['allow-registry'] &&
      !file.sources?.some((one) => 'allow_registry' in one) &&
      (namesFolder ||
        (options.repo === undefined && (source !== undefined || !file.sources?.some(({ dir }) => dir === undefined)))),
  },
  {
    flags: ['forge', 'forge-url', 'forge-repo'],
    when: 'without --comment',
    hint: 'Add --comment, or leave the flag out.',
    holds: ({ command, settings }) => command === 'plan' && settings.options.comment === undefined,
  },
  {
    flags: ['source', 'repo', 'ref', 'path', 'cache-dir', 'ssh-key', 'known-hosts'],
    when: 'with --all',
    hint: 'Give one of the two.',
    holds: ({ settings }) => settings.options.all === true,
  },
  {
    flags: ['restored'],
    when: 'for less than a region',
    hint: 'Give it with --region or --all.',
    holds: ({ argument, settings }) => argument !== undefined || settings.options.owner !== undefined,
  },
  {
    flags: ['address'],
    when: 'with --cluster',
    hint: 'Give one of the two.',
    holds: ({ command, settings }) => command !== 'run' && settings.options.cluster !== undefined,
  },
  {
    flags: ['adopt'],
    when: 'with --preview',
    hint: 'A preview takes over no job.',
    holds: ({ settings }) => settings.options.preview !== undefined,
  },
  {
    flags: ['commit'],
    when: 'with a value',
    hint: 'Put it after the variables.',
    holds: ({ command, settings }) => command !== 'wait' && typeof settings.flags.commit === 'string',
  },
  {
    flags: ['timeout'],
    when: 'without --wait',
    hint: 'Add --wait, or leave the flag out.',
    holds: ({ command, settings }) => command !== 'wait' && !settings.options.wait,
  },
  {
    flags: ['operator'],
    when: 'without --wait',
    hint: 'Add --wait, or leave the flag out.',
    holds: ({ command, settings }) => command === 'set' && !settings.options.wait,
  },
  {
    flags: [
      'address',
      'auth-method',
      'nomad-timeout',
      'ledger-namespace',
      'preview',
      ...REGISTERS,
      ...FORGE,
      'public-url',
      'var',
      'var-file',
    ],
    when: 'with --operator',
    hint: "The operator's own settings apply. Leave one of the two out.",
    holds: ({ command, settings }) => command !== 'set' && settings.options.operator !== undefined,
  },
  {
    flags: ['age-recipient'],
    when: 'without --resources',
    hint: 'Add --resources, or leave the flag out.',
    holds: ({ settings }) => settings.options.resources !== true,
  },
  {
    flags: ['all'],
    when: 'with --region',
    hint: 'Give one of the two.',
    holds: ({ command, settings }) => command === 'suspend' && settings.flags.region !== undefined,
  },
];

/** The flags by which people narrow a command down. */
const SCOPES: readonly FlagName[] = ['source', 'repo', 'ref', 'path', 'only', 'region', 'namespace'];

function nameOf({ usage }: CommandSpec): string {
  return usage.replace(/ .*/, '');
}

/** For a flag that the command never takes. */
export function notTaken(spec: CommandSpec, flag: FlagName): DroverError {
  const shared = `Leave it out. To share it between commands, set ${variableOf(flag)}, which only those that use it read.`;
  const narrow = spec.flags.includes('only')
    ? "To choose jobs, use --only, such as --only 'REGION/NAMESPACE/*'."
    : spec.usage.includes('[JOB]')
      ? 'Name a JOB, or give --owner. --region and --all cover the jobs of every source.'
      : 'Leave it out, and write JOB as region/namespace/id to say which job you mean.';
  return new DroverError(`${nameOf(spec)} does not take --${flag}`, SCOPES.includes(flag) ? narrow : shared);
}

export function refuseIgnoredFlags(spec: CommandSpec, settings: Settings, argument: string | undefined): void {
  const namesFolder = argument !== undefined && !spec.usage.includes('JOB');
  const invocation = { command: nameOf(spec), settings, argument, namesFolder };
  for (const rule of RULES) {
    const flag = rule.flags.find((name) => settings.flags[name] !== undefined);
    if (flag && rule.holds(invocation)) {
      throw new DroverError(`--${flag} has no effect on ${invocation.command} ${rule.when}`, rule.hint);
    }
  }
  if (spec.usage.includes('[JOB]')) refuseWiderScope(invocation);
}

/** A variable that narrows the other commands of a shell must not be taken to narrow one that acts on every job. */
function refuseWiderScope({ command, settings: { flags, env }, argument }: Invocation): void {
  const variable = (['source', 'only'] as const).map(variableOf).find((name) => env[name]);
  if (variable === undefined || argument !== undefined || flags.all || flags.owner) return;
  throw new DroverError(
    `${variable} is set, but ${command} without a JOB covers the jobs of every source`,
    `Name a JOB. If you mean them all, give --all or unset ${variable}.`,
  );
}
