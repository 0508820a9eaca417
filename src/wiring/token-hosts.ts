/** A token goes only to the host that it was given for. This says which host that is, for each of the `[[sources]]`. */
import type { Options } from '../config/flags.js';
import { optionsIn, type SettingsFile } from '../config/settings-file.js';
import type { Settings } from '../config/settings.js';
import type { Environment } from '../model/environment.js';
import { DroverError } from '../model/errors.js';
import { findTarget } from '../report/forges/target.js';
import { SERVER_KINDS } from '../report/forges/server.js';
import type { ServerKind } from '../report/forges/server.js';
import { readOrigin } from '../source/origin.js';
import { parseRemote } from '../source/remote.js';

type Source = NonNullable<SettingsFile['sources']>[number];

/** The settings that say where a token would be sent, and the address of the repository. */
interface Place {
  readonly options: Options;
  readonly remoteUrl: string | null;
}

interface Credential {
  /** For messages. */
  readonly name: string;
  readonly hint: string;
  /** The top-level flag that says which host it is for. */
  readonly hostFlag: 'repo' | 'forge-url';
  isSet(settings: Settings): boolean;
  /** `own`: the source has another. `claimed`: the source names this very one as its own. */
  useBy(source: Source, settings: Settings): 'own' | 'claimed' | 'inherited';
  /** Null if it would not be sent. */
  hostAt(place: Place, env: Environment): string | null;
}

function token(kind: 'git' | 'forge'): Pick<Credential, 'name' | 'hint' | 'isSet' | 'useBy'> {
  const variable = `DROVER_${kind.toUpperCase()}_TOKEN`;
  const [fileKey, envKey] = [`${kind}_token_file`, `${kind}_token_env`] as const;
  const topFile = ({ env, file }: Settings): string | undefined => env[`${variable}_FILE`] || file[fileKey];
  return {
    name: `the top level's ${kind === 'git' ? 'Git' : 'forge'} token`,
    hint: `Set ${envKey} or ${fileKey} in each source that needs a token. ${envKey} may name ${variable}.`,
    isSet: (settings) => Boolean(settings.env[variable] || topFile(settings)),
    useBy(source, { file }) {
      if ((source[envKey] ?? source[fileKey]) === undefined) return 'inherited';
      return source[envKey] === variable || (source[fileKey] && source[fileKey] === file[fileKey]) ? 'claimed' : 'own';
    },
  };
}

export const GIT_TOKEN: Credential = {
  ...token('git'),
  hostFlag: 'repo',
  hostAt({ options: { repo } }) {
    const remote = repo === undefined ? undefined : parseRemote(repo, '/');
    return remote?.transport === 'http' ? new URL(remote.url).host : null;
  },
};

export const GITHUB_APP: Credential = {
  name: 'the GitHub App',
  hint: "Set forge_url at the top level to the App's server, and give each other source a forge token of its own.",
  hostFlag: 'forge-url',
  isSet: ({ env }) => Boolean(env.DROVER_GITHUB_APP_ID),
  useBy: (source) => ((source.forge_token_env ?? source.forge_token_file) === undefined ? 'inherited' : 'own'),
  hostAt: (place, env) => forgeHost(place, env, ['github']),
};

export const FORGE_TOKEN: Credential = {
  ...token('forge'),
  hostFlag: 'forge-url',
  // Where there is an App, GitHub gets that.
  hostAt: (place, env) =>
    forgeHost(
      place,
      env,
      SERVER_KINDS.filter((kind) => kind !== 'github' || !env.DROVER_GITHUB_APP_ID),
    ),
};

/**
 * Why the chosen source must not send `credential` to where its settings and `remoteUrl` lead; null if it may. Throws if
 * nothing says which of several hosts it is for.
 */
export async function whyWithheld(
  credential: Credential,
  settings: Settings,
  remoteUrl: string | null,
): Promise<string | null> {
  const source = settings.file.sources?.find(({ name }) => name === settings.source?.name);
  const here = credential.hostAt({ options: settings.options, remoteUrl }, settings.env);
  if (!source || here === null || !credential.isSet(settings)) return null;
  const isInherited = credential.useBy(source, settings) === 'inherited';
  const hosts = isInherited
    ? await hostsOfTopLevel(credential, settings)
    : await hostsOf([source], credential, settings);
  if (hosts.length === 0 || hosts.includes(here)) return null;
  const [what, hint] = isInherited ? [credential.name, ` ${credential.hint}`] : ["the source's token", ''];
  return `Source ${source.name} does not send ${what} to ${here}, because it is for ${hosts.join(' and ')}.${hint}`;
}

/** The host that the top level names, else those of the sources that claim it, else the one host that would get it. */
async function hostsOfTopLevel(credential: Credential, settings: Settings): Promise<string[]> {
  const top = topLevel(settings);
  // The repository's name has no bearing on the host.
  const place = { options: { ...top, 'forge-repo': 'any/any' }, remoteUrl: null };
  const named = top[credential.hostFlag] === undefined ? null : credential.hostAt(place, settings.env);
  const hostsWhere = (use: ReturnType<Credential['useBy']>): Promise<string[]> =>
    hostsOf(
      (settings.file.sources ?? []).filter((one) => credential.useBy(one, settings) === use),
      credential,
      settings,
    );
  const given = [...(named === null ? [] : [named]), ...(await hostsWhere('claimed'))];
  if (given.length > 0) return [...new Set(given)];
  const hosts = await hostsWhere('inherited');
  if (hosts.length <= 1) return hosts;
  throw new DroverError(`${credential.name} would go to several hosts: ${hosts.join(', ')}`, credential.hint);
}

async function hostsOf(sources: readonly Source[], credential: Credential, settings: Settings): Promise<string[]> {
  const { forge, 'forge-url': forgeUrl } = topLevel(settings);
  const hosts = sources.map(async (source) => {
    const options = { forge, 'forge-url': forgeUrl, ...optionsIn(source) };
    // A folder that cannot be read sends no token, and reports that itself.
    const origin = source.dir === undefined ? undefined : await readOrigin(source.dir).catch(() => undefined);
    return credential.hostAt({ options, remoteUrl: options.repo ?? origin?.url ?? null }, settings.env) ?? [];
  });
  return [...new Set((await Promise.all(hosts)).flat())];
}

function topLevel({ file, env, flags }: Settings): Options {
  const inFile = optionsIn(file);
  return {
    repo: flags.repo ?? (env.DROVER_REPO || inFile.repo),
    forge: flags.forge ?? (env.DROVER_FORGE || inFile.forge),
    'forge-url': flags['forge-url'] ?? (env.DROVER_FORGE_URL || inFile['forge-url']),
  };
}

function forgeHost({ options, remoteUrl }: Place, env: Environment, kinds: readonly ServerKind[]): string | null {
  const given = options.forge?.trim().toLowerCase();
  const kind = SERVER_KINDS.find((one) => one === given) ?? null;
  if (given !== undefined && kind === null) return null;
  try {
    const target = findTarget({
      kind,
      url: options['forge-url'] ?? null,
      repo: options['forge-repo'] ?? null,
      env,
      remoteUrl,
    });
    return target && kinds.includes(target.kind) ? new URL(target.api).host : null;
  } catch (error) {
    // Settings that name no server send no token. Opening that forge says what is wrong with them.
    if (error instanceof DroverError) return null;
    throw error;
  }
}
