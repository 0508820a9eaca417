/** Chooses a proxy by the rules of Go's HTTP client, which the `nomad` and `consul` commands follow. */
import { BlockList, isIP } from 'node:net';
import type { Environment } from '../model/environment.js';
import { DroverError } from '../model/errors.js';

const PROXY_SCHEMES = ['http:', 'https:', 'socks5:'];

/** Null if `url` is reached directly, as this machine always is. */
export function proxyFor(url: URL, env: Environment): URL | null {
  const variable = url.protocol === 'https:' ? 'HTTPS_PROXY' : 'HTTP_PROXY';
  const address = eitherCase(env, variable);
  if (!address || isLoopback(url)) return null;
  const exceptions = eitherCase(env, 'NO_PROXY').toLowerCase().split(/[,\s]/).filter(Boolean);
  if (exceptions.some((exception) => covers(exception, url))) return null;
  // Go's socks5 leaves names to the proxy, as curl's socks5h does.
  const proxy = URL.parse(address.includes('://') ? address.replace(/^socks5h:/i, 'socks5:') : `http://${address}`);
  if (proxy && PROXY_SCHEMES.includes(proxy.protocol)) return proxy;
  // The value is not repeated, because it may hold a password.
  throw new DroverError(
    `${variable} is not the address of a proxy`,
    'Write it as http://HOST:PORT, https://HOST:PORT or socks5://HOST:PORT, and percent-encode a password.',
  );
}

export function isLoopback(url: URL): boolean {
  return /^(localhost|\[::1\]|127(\.\d+){3})$/.test(url.hostname);
}

function eitherCase(env: Environment, name: string): string {
  return env[name]?.trim() || env[name.toLowerCase()]?.trim() || '';
}

/** Whether one entry of `NO_PROXY` applies. A range covers only a URL that has an IP address: no name is looked up. */
function covers(exception: string, url: URL): boolean {
  if (exception === '*') return true;
  const host = withoutBrackets(url.hostname);
  const [, network, bits] = /^(.+)\/(\d{1,3})$/.exec(exception) ?? [];
  if (network) return isInRange(host, network, Number(bits));
  const [, name = exception, port] = isIP(exception) ? [] : (/^(.+):(\d+)$/.exec(exception) ?? []);
  if (port && port !== (url.port || (url.protocol === 'https:' ? '443' : '80'))) return false;
  if (isIP(host)) return isInRange(host, withoutBrackets(name));
  const domain = name.replace(/^\*?\./, '');
  return host.endsWith(`.${domain}`) || host === name;
}

/** Without `bits`, the range is the one address. */
function isInRange(address: string, network: string, bits?: number): boolean {
  const [family, length] = isIP(network) === 6 ? (['ipv6', 128] as const) : (['ipv4', 32] as const);
  if (!isIP(network) || isIP(address) !== isIP(network) || (bits ?? 0) > length) return false;
  const range = new BlockList();
  range.addSubnet(network, bits ?? length, family);
  return range.check(address, family);
}

function withoutBrackets(host: string): string {
  return host.replace(/^\[(.*)\]$/, '$1');
}
