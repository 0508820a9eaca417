import { Command, Option } from 'commander';
import { type Flag, type FlagName, FLAGS, type Options } from '../config/flags.js';
import { DroverError } from '../model/errors.js';
import { redact } from '../model/secrets.js';
import { COMMANDS, LEVANT } from './catalog.js';
import type { CommandSpec } from './command-spec.js';
import { notTaken, refuseIgnoredFlags } from './ignored-flags.js';
import { secretsAmong } from './typed-secrets.js';

declare const DROVER_VERSION: string;

const OVERVIEW = `
Examples:
  drover plan      see what would change
  drover sync      deploy it, and write each outcome on the commit
  drover drift     check that Nomad still runs what Git says

Nomad is found through NOMAD_ADDR, NOMAD_TOKEN and the other NOMAD_* variables.
"drover COMMAND --help" lists a command's flags.
"drover --licenses" prints the licences of Drover and of all that is bundled with it.`;

const VARIABLES = 'Each flag has a variable: --forge-url is DROVER_FORGE_URL.';

/** Runs the command that `args` names, and returns its exit code. */
export async function runProgram(args: readonly string[], readLicenses: () => string): Promise<number> {
  if (args.length === 1 && args[0] === '--licenses') {
    process.stdout.write(readLicenses());
    return 0;
  }
  // Levant's single-dash flags are not commander's to parse.
  const words = args[0] === 'help' ? [...args.slice(1), '-help'] : args;
  if (words[0] === 'levant') return (await import('./levant/main.js')).runLevant(words.slice(1));
  let code = 0;
  const program = new Command('drover')
    .description('Keeps Nomad running what Git says, and writes on each commit what really happened.')
    .version(DROVER_VERSION)
    .helpCommand(false)
    .addHelpText('after', OVERVIEW)
    .configureOutput({
      outputError: (text, write) => write(redact(text.replace(/^error:/, 'drover:'), secretsAmong(args))),
    })
    .showHelpAfterError('Add --help for usage.');
  for (const spec of COMMANDS) {
    const command = program.command(spec.usage).description(spec.summary).helpGroup(spec.group);
    // Making every command's flags would take a fifth of a start.
    if (!words.includes(command.name())) continue;
    for (const name of spec.flags) command.addOption(optionFor(name, spec));
    // Known to the parser only so that the refusal can say what to do instead.
    const others = (Object.keys(FLAGS) as FlagName[]).filter((name) => !spec.flags.includes(name));
    for (const name of others) {
      command.addOption(optionFor(name, spec).hideHelp()).on(`option:${name}`, () => {
        throw notTaken(spec, name);
      });
    }
    command.addHelpText('after', helpAfter(spec)).action(async () => {
      const given = command.options.map((option) => [
        option.name(),
        command.getOptionValue(option.attributeName()) as unknown,
      ]);
      const flags = Object.fromEntries(given.filter(([, value]) => value !== undefined)) as Options;
      const [{ loadSettings }, run] = await Promise.all([import('../config/load-settings.js'), spec.load()]);
      (await import('./engine.js')).tuneEngine(spec.longLived ?? false);
      const settings = await loadSettings(flags, spec.flags, process.env);
      refuseIgnoredFlags(spec, settings, command.args[0]);
      const isRemote = settings.options.operator !== undefined && !['wait', 'set'].includes(command.name());
      const chosen = isRemote ? (await import('./remote/index.js')).throughOperator(command.name()) : run;
      code = await chosen(settings, ...command.args);
    });
  }
  program.command('levant <COMMAND>').description(LEVANT.summary).helpGroup(LEVANT.group);
  await program.parseAsync(args[0] === 'help' ? [...args.slice(1), '--help'] : args, { from: 'user' });
  return code;
}

function optionFor(name: FlagName, { flagHelp }: CommandSpec): Option {
  const { value, list, optional, help }: Flag = FLAGS[name];
  const argument = value === undefined ? '' : optional ? ` [${value}]` : ` <${value}>`;
  const option = new Option(`--${name}${argument}`, `${flagHelp?.[name] ?? help}${list ? ' (repeatable)' : ''}`);
  if (list) return option.argParser((one, earlier: string[] = []) => [...earlier, one]);
  if (value === undefined) return option;
  return option.argParser((one, earlier: string | undefined) => {
    if (earlier === undefined || earlier === one) return one;
    throw new DroverError(`--${name} is given twice, and takes one value`, 'Give it once.');
  });
}

function helpAfter({ examples, epilogue }: CommandSpec): string {
  const lines = examples.flatMap(([command, purpose]) => [`  # ${purpose}`, `  ${command}`]);
  return ['', 'Examples:', ...lines, '', ...(epilogue ? [epilogue] : []), VARIABLES].join('\n');
}
