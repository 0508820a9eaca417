import { DroverError, describeError } from '../../model/errors.js';
import { redact } from '../../model/secrets.js';
import { nearest } from '../../model/text.js';
import { secretsAmong } from '../typed-secrets.js';
import { FLAGS, Flags, type FlagName, type FlagSpec } from './flags.js';
import { Log } from './log.js';

declare const DROVER_VERSION: string;

const LEVANT_RELEASE = '0.4.0';

interface LevantCommand {
  readonly operands: string;
  readonly summary: string;
  readonly example: string;
  readonly flags: readonly FlagName[];
  /** True for success. */
  run(flags: Flags, log: Log): Promise<boolean>;
}

const LOGGING: readonly FlagName[] = ['log-level', 'log-format'];
const RENDERING: readonly FlagName[] = ['var', 'var-file', 'consul-address'];
const PLANNING: readonly FlagName[] = [
  ...RENDERING,
  'address',
  'allow-stale',
  'force-count',
  'ignore-no-changes',
  'exit-on-failure',
  'show-secrets',
  'vault',
];

const scaling = (direction: 'in' | 'out'): LevantCommand => ({
  operands: 'JOB',
  summary: `${direction === 'in' ? 'Lower' : 'Raise'} the counts of a running job, and follow the rollout`,
  example: '-count=2 -task-group=app web',
  flags: [
    'count',
    'percent',
    'task-group',
    'address',
    'allow-stale',
    'exit-on-failure',
    'timeout',
    'vault',
    ...LOGGING,
  ],
  run: async (flags, log) => (await import('./scale.js')).scale(direction, flags, log),
});

const COMMANDS = new Map<string, LevantCommand>(
  Object.entries<LevantCommand>({
    deploy: {
      operands: '[TEMPLATE]',
      summary: 'Render a job, register it, and follow the rollout to its outcome',
      example: '-var-file=prod.yaml -var image=web:1.4 -canary-auto-promote=30 web.nomad',
      flags: [...PLANNING, 'canary-auto-promote', 'force', 'force-batch', 'timeout', ...LOGGING],
      run: async (flags, log) => (await import('./deploy.js')).deploy(flags, log),
    },
    plan: {
      operands: '[TEMPLATE]',
      summary: 'Render a job, and show what deploying it would change',
      example: '-ignore-no-changes -var-file=prod.yaml web.nomad',
      flags: [...PLANNING, ...LOGGING],
      run: async (flags, log) => (await import('./plan.js')).plan(flags, log),
    },
    render: {
      operands: '[TEMPLATE]',
      summary: 'Print a rendered template',
      example: '-var image=web:1.4 -out=web.nomad.hcl web.nomad',
      flags: [...RENDERING, 'out', 'show-secrets', ...LOGGING],
      run: async (flags, log) => (await import('./render.js')).render(flags, log),
    },
    dispatch: {
      operands: 'JOB [PAYLOAD-FILE | -]',
      summary: 'Run a parameterized job, and wait for its result',
      example: '-meta day=monday report input.json',
      flags: ['meta', 'address', 'timeout', 'show-secrets', ...LOGGING],
      run: async (flags, log) => (await import('./dispatch.js')).dispatch(flags, log),
    },
    'scale-in': scaling('in'),
    'scale-out': scaling('out'),
    version: {
      operands: '',
      summary: "Print Drover's version, and the release of Levant whose commands it has",
      example: '',
      flags: [],
      run: () => {
        process.stdout.write(`Levant v${LEVANT_RELEASE} (Drover ${DROVER_VERSION})\n`);
        return Promise.resolve(true);
      },
    },
  }),
);

/** Runs `drover levant ARGS`, and gives the exit code. As with Levant, every kind of failure is 1. */
export async function runLevant([name = '', ...args]: string[]): Promise<number> {
  const log = new Log();
  try {
    if (name === '' || /^(help|--?h(elp)?)$/.test(name)) {
      (name === '' ? process.stderr : process.stdout).write(overview());
      return name === '' ? 1 : 0;
    }
    const command = commandNamed(/^--?v(ersion)?$/.test(name) ? 'version' : name);
    const flags = new Flags(args, command.flags);
    if (flags.wantsHelp) {
      process.stdout.write(helpFor(name, command));
      return 0;
    }
    log.configure(flags);
    return (await command.run(flags, log)) ? 0 : 1;
  } catch (error) {
    if (!(error instanceof DroverError)) throw error;
    log.write('error', log.masks ? redact(describeError(error), secretsAmong(args)) : describeError(error));
    return 1;
  }
}

function commandNamed(name: string): LevantCommand {
  const command = COMMANDS.get(name);
  if (command) return command;
  const near = nearest(name, COMMANDS.keys());
  throw new DroverError(
    `there is no command "levant ${name}"`,
    near ? `Did you mean "${near}"?` : `Choose from ${[...COMMANDS.keys()].join(', ')}.`,
  );
}

function columns(rows: readonly (readonly [string, string])[]): string {
  const width = Math.max(...rows.map(([left]) => left.length));
  return rows.map(([left, right]) => `  ${left.padEnd(width)}  ${right}\n`).join('');
}

function overview(): string {
  const commands = columns([...COMMANDS].map(([name, { summary }]) => [name, summary]));
  return `Usage: drover levant COMMAND [-help] [flags]\n\nLevant's commands, with its flags and exit codes. They keep no ledger.\n\nCommands:\n${commands}`;
}

function helpFor(name: string, { operands, summary, example, flags }: LevantCommand): string {
  const rows = flags.toSorted().map((flag): [string, string] => {
    const { value, help }: FlagSpec = FLAGS[flag];
    return [value ? `-${flag}=${value}` : `-${flag}`, help];
  });
  const usage = `drover levant ${name}`;
  if (flags.length === 0) return `Usage: ${usage}\n\n${summary}.\n`;
  return `Usage: ${usage} [flags] ${operands}\n\n${summary}.\n\nFlags:\n${columns(rows)}\nExample:\n  ${usage} ${example}\n`;
}
