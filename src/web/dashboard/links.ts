import type { JobKey } from '../../model/identity.js';
import type { JobEntry } from '../../model/report.js';

type Parameters = Readonly<Record<string, string | number | null | undefined>>;

/** The dashboard's own addresses, under the path of the public URL. */
export class Links {
  /** Empty, or a path with no final slash. */
  constructor(readonly base: string) {}

  to(path: string, parameters: Parameters = {}): string {
    const given = Object.entries(parameters).flatMap(([name, value]): [string, string][] =>
      value ? [[name, String(value)]] : [],
    );
    return this.base + path + (given.length > 0 ? `?${new URLSearchParams(given).toString()}` : '');
  }

  commit(sha: string, page?: number): string {
    return this.to(`/commits/${encodeURIComponent(sha)}`, { page });
  }

  job(key: JobKey, commit?: string): string {
    return this.to(`/jobs/${keyPath(key)}`, { commit });
  }

  action(key: JobKey, action: string): string {
    return this.to(`/api/v1/jobs/${keyPath(key)}/${action}`);
  }
}

function keyPath({ region, namespace, id }: JobKey): string {
  return [region, namespace, id].map(encodeURIComponent).join('/');
}

/** Null for a file that did not get as far as having an identity. */
export function keyOfEntry({ region, namespace, id }: Omit<JobEntry, 'summary'>): JobKey | null {
  return region === null || namespace === null || id === null ? null : { region, namespace, id };
}

/** Null unless the address is one that a browser can open. Any password in it is left out. */
export function nomadLink(address: string, { region, namespace, id }: JobKey): string | null {
  if (!/^https?:\/\//i.test(address) || !URL.canParse(address)) return null;
  const { origin, pathname } = new URL(address);
  const job = `${encodeURIComponent(id)}@${encodeURIComponent(namespace)}`;
  return `${origin}${pathname.replace(/\/$/, '')}/ui/jobs/${job}?region=${encodeURIComponent(region)}`;
}
