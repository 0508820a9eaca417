import { resolve } from 'node:path';

/** A repository's address, taken apart. */
export interface Remote {
  readonly transport: 'http' | 'ssh' | 'git' | 'file';
  /** Without credentials, so safe to show, store and pass as an argument. An SSH user name is kept. */
  readonly url: string;
  /** As in `SourceId`. A repository on this machine has `file:` and its path. */
  readonly origin: string;
  readonly username: string;
  readonly password: string;
}

/** Hosts that serve a forge's SSH on port 443. */
const SSH_ALIASES = /^(?:ssh\.(?=github\.com$)|altssh\.(?=gitlab\.com$|bitbucket\.org$))/;

const TRANSPORTS: Readonly<Record<string, Remote['transport']>> = {
  'http:': 'http',
  'https:': 'http',
  'ssh:': 'ssh',
  'git+ssh:': 'ssh',
  'ssh+git:': 'ssh',
  'git:': 'git',
  'file:': 'file',
};

/** Undefined for anything but HTTP(S), SSH, Git's own protocol or a path, which is taken relative to `base`. */
export function parseRemote(address: string, base: string): Remote | undefined {
  const text = address.trim();
  if (text === '' || /^-|^[\w+.-]*::|\p{Cc}/u.test(text)) return undefined;
  if (/^[\w+.-]+:\/\//.test(text)) return parseUrl(text);
  const [, host, path] = /^(?:[^/@:]+@)?(\[[^\]/]+\]|[^/@:]{2,}):(.*)$/.exec(text) ?? [];
  if (host === undefined || path === undefined) return localRemote(resolve(base, text));
  if (host.startsWith('-') || /^[^/]*@/.test(path)) return undefined;
  return { transport: 'ssh', url: text, origin: originOf(host, path), username: '', password: '' };
}

function parseUrl(text: string): Remote | undefined {
  const url = URL.parse(text);
  const transport = url && TRANSPORTS[url.protocol];
  if (!url || !transport || url.hostname.startsWith('-')) return undefined;
  if (transport === 'file') return { ...localRemote(decode(url.pathname)), url: text };
  // A password with a bare "/", "?" or "#" ends the host early, and would be shown as part of the path.
  if (url.search || url.hash || /^[^/]*\/\/[^/@]*:[^/@]*\/.*@/.test(text)) return undefined;
  const [username, password] = [decode(url.username), decode(url.password)];
  url.password = '';
  if (transport !== 'ssh') url.username = '';
  return { transport, url: url.href, origin: originOf(url.hostname, decode(url.pathname)), username, password };
}

function localRemote(path: string): Remote {
  const origin = `file:${path.replace(/\/*(\.git)?\/*$/, '')}`;
  return { transport: 'file', url: path, origin, username: '', password: '' };
}

/** The port is left out, since SSH and HTTPS never share one. */
function originOf(host: string, path: string): string {
  const parts = [host.toLowerCase().replace(SSH_ALIASES, ''), ...path.toLowerCase().split('/').filter(Boolean)];
  return parts.join('/').replace(/\.git$/, '');
}

function decode(text: string): string {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}
