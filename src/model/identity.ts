/** What makes a job that job. Its file and its `name` do not. */
export interface JobKey {
  readonly region: string;
  readonly namespace: string;
  readonly id: string;
}

/** `region/namespace/id`. Only the id can hold a slash, so the text is unique. */
export function keyText({ region, namespace, id }: JobKey): string {
  return `${region}/${namespace}/${id}`;
}

/** A repository and a folder in it. A folder outside Git has neither `root` nor `origin`. */
export interface SourceId {
  /** The first commit; null in a shallow clone. */
  readonly root: string | null;
  /** `host/owner/name` in lower case, the same for SSH and HTTPS spellings, and without credentials. */
  readonly origin: string | null;
  /** Relative to the repository, with forward slashes; empty for its top. */
  readonly path: string;
}

export function isOutsideGit(source: SourceId): boolean {
  return source.root === null && source.origin === null;
}

export function sameSource(a: SourceId, b: SourceId): boolean {
  return a.path === b.path && sameRepository(a, b);
}

export function sameRepository(a: SourceId, b: SourceId): boolean {
  if (isOutsideGit(a) && isOutsideGit(b)) return true;
  return (a.root !== null && a.root === b.root) || (a.origin !== null && a.origin === b.origin);
}

/** Whether the text is a whole commit id, and so safe as an argument of Git's. */
export function isSha(text: string): boolean {
  return /^([0-9a-f]{40}|[0-9a-f]{64})$/.test(text);
}

export function shortSha(sha: string): string {
  return sha.slice(0, 7);
}
