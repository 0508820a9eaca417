/** Flags beat `DROVER_*` variables, which beat the `--config` file. */
import type { Environment } from '../model/environment.js';
import { DroverError } from '../model/errors.js';
import { type Flag, type FlagName, FLAGS, type Options, variableOf } from './flags.js';
import { parseSwitch, type Settings } from './settings.js';

/** `accepted` are the command's flags: another command's variable has no effect on it. */
export async function loadSettings(flags: Options, accepted: readonly FlagName[], env: Environment): Promise<Settings> {
  const variables = accepted.flatMap((name) => {
    const text = env[variableOf(name)];
    // An empty DROVER_PREVIEW must be refused, since without it a branch would replace the main environment.
    return text || (text === '' && name === 'preview') ? [[name, fromVariable(name, text)] as const] : [];
  });
  const given: Options = { ...Object.fromEntries(variables), ...flags };
  if (given.config === undefined && given.source !== undefined) {
    throw new DroverError('--source goes with --config', 'Name the file that has the [[sources]].');
  }
  if (given.config === undefined) return { options: given, flags, file: {}, env };
  const { options, data, clusterOptions } = await (await import('./settings-file.js')).readSettingsFile(given.config);
  const settings = { options: { ...options, ...given }, flags, file: data, env, clusterOptions };
  if (given.source === undefined) return settings;
  return (await import('./settings-sources.js')).settingsOfSource(settings, given.source);
}

function fromVariable(name: FlagName, text: string): string | string[] | boolean {
  const flag: Flag = FLAGS[name];
  if (flag.value === undefined) return parseSwitch(text, variableOf(name));
  if (!flag.list) return text;
  // A comma inside braces belongs to a glob.
  return text.split(flag.list === ',' ? /\s*(?:,(?![^{}]*\})|\n)\s*/ : /\r?\n/).filter(Boolean);
}
