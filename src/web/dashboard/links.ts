import { type ClusterKey, type JobKey, keyPath } from '../../model/identity.js';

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

  job(key: ClusterKey, commit?: string): string {
    return this.to(keyPath(key), { commit, cluster: key.cluster });
  }

  logs(key: ClusterKey): string {
    return this.to(keyPath(key).replace('/jobs/', '/api/v1/logs/'), { cluster: key.cluster });
  }

  action(key: ClusterKey, action: string): string {
    return this.to(`/api/v1${keyPath(key)}/${action}`, { cluster: key.cluster });
  }
}

/** Null unless it is a job, and the address is one that a browser can open. Any password in it is left out. */
export function nomadLink(address: string, { kind, region, namespace, id }: JobKey): string | null {
  if (kind || !/^https?:\/\//i.test(address) || !URL.canParse(address)) return null;
  const { origin, pathname } = new URL(address);
  const job = `${encodeURIComponent(id)}@${encodeURIComponent(namespace)}`;
  return `${origin}${pathname.replace(/\/$/, '')}/ui/jobs/${job}?region=${encodeURIComponent(region)}`;
}
