import { type ClusterKey, KINDS } from '../model/identity.js';
import { isNamespaced } from '../model/resource.js';
import { type Call, Refusal } from './context.js';

/** An id may hold slashes, and some proxies decode them. */
export const KEY_PATHS = ['/jobs/:region/:namespace/:id{.+}', '/resources/:kind/:region/:namespace/:id{.+}'];
/** An id may end in anything, so this cannot go below the job's own route. */
export const LOGS_PATH = '/logs/:region/:namespace/:id{.+}';

export const NO_JOB = 'Drover knows no such job. It may have been renamed, or removed from Git.';
export const NO_COMMIT = 'Drover has no record of this commit. It may be too old, or not fetched yet.';

export function keyOf(c: Call): ClusterKey {
  const { kind: named, region = '', namespace = '', id = '' } = c.req.param();
  const cluster = c.req.query('cluster') || undefined;
  if (named === undefined) return { cluster, region, namespace, id };
  const kind = KINDS.find((one) => one === named);
  if (!kind) throw new Refusal(404, `There is no such kind. Use one of: ${KINDS.join(', ')}.`);
  return { cluster, kind, region, namespace: isNamespaced(kind) ? namespace : '', id };
}

export function readSha(text: string): string {
  if (/^[\da-f]{7,64}$/i.test(text)) return text.toLowerCase();
  throw new Refusal(400, 'That is not the SHA of a commit. Give at least its first 7 characters.');
}
