/** Where things are in Nomad Variables. A path has at most 128 characters and no dots, so names are hashed. */
import { hash } from 'node:crypto';
import { type JobKey, repositoryName, type SourceId } from '../model/identity.js';

export const ROOT = 'drover/';
export const JOBS = `${ROOT}jobs/`;
export const RESOURCES = `${ROOT}resources/`;
export const INDEX = `${ROOT}index/`;
export const HEADS = `${ROOT}heads/`;
const LEASES = `${ROOT}leases/`;
export const CONTROL_PATH = `${ROOT}control`;

export function isRecordPath(path: string): boolean {
  return path.startsWith(JOBS) || path.startsWith(RESOURCES);
}

/** Between them, these few move with every commit, every command and every turn of an operator. */
export function isBookmarked(path: string): boolean {
  return path.startsWith(HEADS) || path.startsWith(LEASES) || path === CONTROL_PATH;
}

/** A readable start for people, and a hash that makes it unique. */
export function segment(readable: string, ...identity: (string | null)[]): string {
  const unique = hash('sha256', JSON.stringify(identity)).slice(0, 20);
  return `${readable.replace(/[^a-zA-Z0-9_-]+/g, '-').slice(0, 40)}~${unique}`;
}

/** A pass asks for the path of every job, and mostly with the same keys as the pass before. */
const recordPaths = new WeakMap<JobKey, string>();

/** One path for a job or a resource, whoever owns it, so that two owners cannot both claim it. */
export function recordPath(key: JobKey): string {
  let path = recordPaths.get(key);
  const folder = key.kind ? `${RESOURCES}${key.kind}/` : JOBS;
  if (path === undefined) recordPaths.set(key, (path = folder + segment(key.id, key.namespace, key.id)));
  return path;
}

/** A repository goes by its root commit or its origin, so its head is looked for among all that share this prefix. */
export function headPrefix(owner: string | null, source: SourceId): string {
  return `${HEADS}${segment(owner ?? 'default', owner, source.path)}/`;
}

/** Every register call asks for it several times. */
const headPaths = new WeakMap<SourceId, { readonly owner: string | null; readonly path: string }>();

export function headPath(owner: string | null, source: SourceId): string {
  const known = headPaths.get(source);
  if (known?.owner === owner) return known.path;
  const path = headPrefix(owner, source) + segment('repo', repositoryName(source));
  headPaths.set(source, { owner, path });
  return path;
}

/** Where the results of a source's commits are, given the path of its head. */
export function commitsPrefix(owner: string | null, head: string): string {
  return `${ROOT}commits/${segment(owner ?? 'default', head)}/`;
}

/** What the leases of every source with this owner start with. */
export function leasePrefix(owner: string | null): string {
  return `${LEASES}${segment(owner ?? 'default').replace(/~.*/, '~')}`;
}
