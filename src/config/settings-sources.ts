/** The settings as one of the `[[sources]]` sees them. */
import type { Environment } from '../model/environment.js';
import { DroverError } from '../model/errors.js';
import { optionsIn } from './settings-file.js';
import { requiredSecret, type Settings } from './settings.js';
import { quote } from './toml.js';

/** A source's own keys beat the variables and the top of the file. Only a flag beats them. */
export function settingsOfSource(settings: Settings, name: string): Settings {
  const { options, flags, file, env } = settings;
  const entry = file.sources?.find((one) => one.name === name);
  if (!entry) {
    const names = file.sources?.map((one) => one.name).join(', ');
    const hint = names ? `Give one of: ${names}.` : 'Add [[sources]] to the file, or drop --source.';
    throw new DroverError(`the settings have no source ${quote(name)}`, hint);
  }
  // These name one repository, so no source inherits them.
  const { repo, ref, path, 'forge-repo': forgeRepo, ...shared } = options;
  const vars = Object.entries(entry.vars ?? {}).map(([key, value]) => `${key}=${value}`);
  return {
    ...settings,
    source: { name, dir: entry.dir },
    options: { ...shared, ...optionsIn(entry), ...flags, var: [...vars, ...(options.var ?? [])] },
    env: {
      ...env,
      ...ownSecret(env, 'DROVER_GIT_TOKEN', entry.git_token_env, entry.git_token_file),
      ...ownSecret(env, 'DROVER_FORGE_TOKEN', entry.forge_token_env, entry.forge_token_file),
    },
  };
}

function ownSecret(env: Environment, name: string, variable?: string, file?: string): Environment {
  if (variable === undefined) return file === undefined ? {} : { [name]: undefined, [`${name}_FILE`]: file };
  requiredSecret(env, variable);
  return { [name]: env[variable], [`${name}_FILE`]: env[`${variable}_FILE`] };
}
