/** Which forge, and where. */
export const SERVER_KINDS = ['github', 'gitlab', 'gitea', 'bitbucket'] as const;

export type ServerKind = (typeof SERVER_KINDS)[number];

export interface ForgeTarget {
  readonly kind: ServerKind;
  /** The root of the API, without a final slash. */
  readonly api: string;
  /** `owner/name`; on GitLab, with any subgroups. */
  readonly repo: string;
}
