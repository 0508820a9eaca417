/** What a webhook says. It only prompts a fetch, so nothing here has to be true. */
export interface Push {
  readonly branches: readonly string[];
  /** `owner/name`, as the forge has it. */
  readonly repository?: string;
}

export interface Follower {
  readonly url?: string | undefined;
  readonly ref?: string | undefined;
  /** Undefined until it has been fetched. */
  readonly branch: string | null | undefined;
}

/** `maybe`: it is on such a branch of another repository, which could be a mirror. */
export function concerns(
  { branches, repository }: Push,
  { url, ref = 'HEAD', branch }: Follower,
): 'yes' | 'maybe' | 'no' {
  if (branch && !branches.includes(branch) && !branches.includes(ref)) return 'no';
  const path = (text = ''): string =>
    text
      .toLowerCase()
      .replace(/(\.git)?\/?$/, '')
      .replaceAll(':', '/');
  return path(url).endsWith(`/${path(repository)}`) ? 'yes' : 'maybe';
}
