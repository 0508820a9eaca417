/** Works out which server and repository get the statuses. It does no I/O. */
import type { Environment } from '../../model/environment.js';
import { DroverError } from '../../model/errors.js';
import { ciServer, type CiServer } from './ci.js';
import type { ServerKind } from './server.js';
import type { ForgeTarget } from './server.js';

export interface TargetHints {
  readonly kind: ServerKind | null;
  readonly url: string | null;
  readonly repo: string | null;
  readonly env: Environment;
  readonly remoteUrl: string | null;
}

interface Server {
  readonly kind: ServerKind;
  readonly url: URL;
}

interface Remote {
  readonly host: string;
  readonly path: string;
}

const PUBLIC_HOSTS = new Map<string, ServerKind>([
  ['github.com', 'github'],
  ['gitlab.com', 'gitlab'],
  ['bitbucket.org', 'bitbucket'],
  ['codeberg.org', 'gitea'],
  ['gitea.com', 'gitea'],
]);

/**
 * Null if nothing is set and nothing is recognised. The server is one that the user named, the one that runs this CI
 * job, or a public host that holds the repository. It is never inferred from any other remote: the token goes there.
 */
export function findTarget(hints: TargetHints): ForgeTarget | null {
  const remote = parseRemote(hints.remoteUrl);
  const ci = ciOfRepository(hints, remote);
  const server = hints.url ? namedServer(hints.url, hints) : knownServer(hints, remote, ci);
  if (!server) {
    if (!hints.kind && !hints.repo) return null;
    throw new DroverError(
      `Cannot tell which ${hints.kind ?? 'forge'} server holds this repository`,
      `Set ${hints.kind ? '' : '--forge and '}--forge-url, the server's base URL.`,
    );
  }
  const repo = hints.repo || (remote && repoOnServer(remote, server)) || ci?.repo;
  if (!repo) throw new DroverError('Cannot tell which repository gets the statuses', 'Set --forge-repo OWNER/NAME.');
  return { kind: server.kind, api: apiRoot(server), repo: checkedRepo(repo, server.kind) };
}

/** A CI job may well deploy a repository that lives on another server. */
function ciOfRepository({ env, remoteUrl }: TargetHints, remote: Remote | null): CiServer | null {
  const ci = ciServer(env);
  if (!ci || remoteUrl === null) return ci;
  if (!remote) return null;
  if (remote.host === publicName(new URL(ci.url).hostname)) return ci;
  // Runners can be told to clone through an internal name.
  return !PUBLIC_HOSTS.has(remote.host) && remote.path.toLowerCase() === ci.repo?.toLowerCase() ? ci : null;
}

function namedServer(text: string, hints: TargetHints): Server {
  const url = URL.canParse(text.trim()) ? new URL(text.trim()) : null;
  if (!url || !/^https?:$/.test(url.protocol) || url.username || url.password || url.search) {
    throw new DroverError(
      '--forge-url is not a plain http or https URL',
      "Give the server's base URL, such as https://git.example.com, and put the token in DROVER_FORGE_TOKEN.",
    );
  }
  const ci = ciServer(hints.env);
  const ciKind = ci && new URL(ci.url).origin === url.origin ? ci.kind : undefined;
  const kind = hints.kind ?? PUBLIC_HOSTS.get(publicName(url.hostname)) ?? ciKind;
  if (kind) return { kind, url };
  throw new DroverError(
    `Cannot tell what kind of forge ${url.host} is`,
    'Set --forge github, gitlab, gitea or bitbucket.',
  );
}

function knownServer({ kind, repo }: TargetHints, remote: Remote | null, ci: CiServer | null): Server | null {
  if (ci && (!kind || kind === ci.kind)) return { kind: ci.kind, url: new URL(ci.url) };
  for (const [host, hostKind] of PUBLIC_HOSTS) {
    // With a remote elsewhere, `--forge github` may mean an Enterprise server, whose token must not go to github.com.
    const meant = remote ? remote.host === host && (kind ?? hostKind) === hostKind : repo && kind === hostKind;
    if (meant && (remote || kind !== 'gitea')) return { kind: hostKind, url: new URL(`https://${host}`) };
  }
  return null;
}

/** `ssh.github.com` and the like are the public host by another name. */
function publicName(host: string): string {
  const bare = host.replace(/^(www|api|ssh|altssh)\./, '');
  return PUBLIC_HOSTS.has(bare) ? bare : host;
}

/** Null for a folder on this machine. */
function parseRemote(remoteUrl: string | null): Remote | null {
  const text = remoteUrl?.trim() ?? '';
  const scp = text.includes('://') ? null : /^(?:[^@/]+@)?([^:/\\]{2,}):(.+)$/.exec(text);
  const spelled = scp ? `ssh://${scp[1]}/${scp[2]}` : text;
  if (!URL.canParse(spelled)) return null;
  const { hostname, pathname } = new URL(spelled);
  return hostname ? { host: publicName(hostname.toLowerCase()), path: trimRepo(pathname) } : null;
}

function trimRepo(path: string): string {
  return path
    .split('/')
    .filter(Boolean)
    .join('/')
    .replace(/\.git$/i, '');
}

/** A server under `https://host/git` has that folder in its HTTPS remotes, and not in its SSH ones. */
function repoOnServer({ path }: Remote, { kind, url }: Server): string {
  const parts = path.split('/');
  if (kind !== 'gitlab') return parts.slice(-2).join('/');
  const folder = trimRepo(url.pathname.replace(/\/api\/v4\/*$/, ''));
  return folder && parts.length > 2 && path.startsWith(`${folder}/`) ? path.slice(folder.length + 1) : path;
}

function checkedRepo(text: string, kind: ServerKind): string {
  const repo = trimRepo(text.trim());
  const parts = repo.split('/');
  const shaped = kind === 'gitlab' ? parts.length >= 2 || /^\d+$/.test(repo) : parts.length === 2;
  if (shaped && parts.every((part) => /^[\w.+~-]+$/.test(part) && !/^\.+$/.test(part))) return repo;
  // The value is not repeated: it may be a clone URL with a token in it.
  throw new DroverError(
    "The forge repository's name is not of the form OWNER/NAME",
    'Set --forge-repo, as in acme/jobs.',
  );
}

const API_PATHS: Readonly<Record<ServerKind, string>> = {
  github: '/api/v3',
  gitlab: '/api/v4',
  gitea: '/api/v1',
  bitbucket: '/2.0',
};

function apiRoot({ kind, url }: Server): string {
  const host = publicName(url.hostname);
  if (kind === 'github' && (host === 'github.com' || host.endsWith('.ghe.com'))) {
    return `https://api.${host.replace(/^api\./, '')}`;
  }
  if (kind === 'bitbucket' && host === 'bitbucket.org') return 'https://api.bitbucket.org/2.0';
  const base = url.origin + url.pathname.replace(/\/+$/, '');
  return base.endsWith(API_PATHS[kind]) ? base : base + API_PATHS[kind];
}
