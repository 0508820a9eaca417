/** The kinds of resource other than jobs. */
export const KINDS = [
  'namespace',
  'node-pool',
  'acl-policy',
  'acl-role',
  'acl-binding-rule',
  'volume',
  'variable',
] as const;

export type KindName = (typeof KINDS)[number];

/** What makes a job that job. Its file and its `name` do not. */
export interface JobKey {
  /** Set for a resource that is not a job. */
  readonly kind?: KindName;
  readonly region: string;
  readonly namespace: string;
  readonly id: string;
}

/** A key in an operator that may have several clusters. `cluster` is undefined for that of the settings' top level. */
export interface ClusterKey extends JobKey {
  readonly cluster?: string;
}

/** `id` is the resource's name. `namespace` is empty for a kind that has none. */
export interface ResourceKey extends JobKey {
  readonly kind: KindName;
}

export function isResourceKey(key: JobKey): key is ResourceKey {
  return key.kind !== undefined;
}

/** A pass looks each job up in a dozen maps, and a text that is made anew has to be hashed anew. */
const keyTexts = new WeakMap<JobKey, string>();

/** `region/namespace/id`, after the kind if it is not a job. Only the id can hold a slash, so the text is unique. */
export function keyText(key: JobKey): string {
  let text = keyTexts.get(key);
  if (text === undefined) keyTexts.set(key, (text = spellKey(key)));
  return text;
}

/** As `keyText`, for a key that is made only to be spelt. */
export function spellKey({ kind, region, namespace, id }: JobKey): string {
  if (kind === undefined) return `${region}/${namespace}/${id}`;
  return namespace === '' ? `${kind}/${region}/${id}` : `${kind}/${region}/${namespace}/${id}`;
}

/** Where its page is, and below /api/v1 its routes. A dash stands where a kind has no namespace. */
export function keyPath({ kind, region, namespace, id }: JobKey): string {
  const steps = kind ? ['resources', kind, region, namespace || '-', id] : ['jobs', region, namespace, id];
  return `/${steps.map(encodeURIComponent).join('/')}`;
}

/** The ways to write a key, shortest first. */
export function spellings(key: JobKey): string[] {
  const { kind, namespace, id } = key;
  const short = namespace === '' ? [id] : [id, `${namespace}/${id}`];
  return [...(kind ? short.map((name) => `${kind}/${name}`) : short), keyText(key)];
}

/** A repository and a folder in it. A folder outside Git has neither `root` nor `origin`, nor has a new repository. */
export interface SourceId {
  /** The first commit; null in a shallow clone. */
  readonly root: string | null;
  /** `host/owner/name` in lower case, the same for SSH and HTTPS spellings, and without credentials. */
  readonly origin: string | null;
  /** Relative to the repository, with forward slashes; empty for its top. */
  readonly path: string;
  /** A hash of the real path of a folder or checkout. It is stored only where there is no `root` and no `origin`. */
  readonly folder?: string;
  /** Set for a review app, which is a source of its own. */
  readonly preview?: string;
}

export function isOutsideGit(source: SourceId): boolean {
  return source.root === null && source.origin === null;
}

export function sameSource(a: SourceId, b: SourceId): boolean {
  return a.path === b.path && a.preview === b.preview && sameRepository(a, b);
}

export function sameRepository(a: SourceId, b: SourceId): boolean {
  // What format 1 stored has no `folder`, and is any such folder's.
  if (isOutsideGit(a) && isOutsideGit(b) && !(a.folder && b.folder)) return true;
  if (isOutsideGit(a) || isOutsideGit(b)) return a.folder !== undefined && a.folder === b.folder;
  return (a.root !== null && a.root === b.root) || (a.origin !== null && a.origin === b.origin);
}

/** A checkout can be anywhere. A shallow clone does not know the root commit, and must not make the ledger forget it. */
export function storedSource({ folder, ...source }: SourceId, known?: SourceId): SourceId {
  const [root, origin] = [source.root ?? known?.root ?? null, source.origin ?? known?.origin ?? null];
  return { ...source, root, origin, ...(root === null && origin === null && folder && { folder }) };
}

/** What tells a repository from others in a ledger path. */
export function repositoryName({ origin, root, folder }: SourceId): string | null {
  return origin ?? root ?? folder ?? null;
}

/** Whether the text is a whole commit id, and so safe as an argument of Git's. */
export function isSha(text: string): boolean {
  return /^([0-9a-f]{40}|[0-9a-f]{64})$/.test(text);
}

export function shortSha(sha: string): string {
  return sha.slice(0, 7);
}
