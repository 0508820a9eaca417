import { UnavailableError } from '../../model/errors.js';
import type { CommitStatus } from '../../model/report.js';

/** No forge but Git notes keeps `failure`, `error` and `cancelled` apart, so one can read back as another. */
export type ShownStatus = Pick<CommitStatus, 'context' | 'state' | 'description'>;

export interface NewStatus extends CommitStatus {
  /** It is about a pull request, and not about a deployment from its branch. */
  readonly isPlan?: boolean;
}

/** Where commit statuses and plan comments go. An adapter makes one attempt per call, within a deadline. */
export interface Forge {
  /** For messages: "GitHub (acme/jobs)". */
  readonly label: string;
  /** The longest comment that it takes. */
  readonly commentLimit: number;
  /** Set where comments are not read as GitHub's Markdown. */
  readonly dialect?: 'bitbucket';
  postStatus(status: NewStatus, signal?: AbortSignal): Promise<void>;
  /** What the commit shows now: one status for each context, whoever posted it. */
  readStatuses(sha: string, signal?: AbortSignal): Promise<ShownStatus[]>;
  /** Edits the pull request's comment that holds `marker`, or creates it. `body` must hold the marker. */
  upsertComment(pullRequest: number, marker: string, body: string): Promise<void>;
  /** Proves that the repository can be reached with the token, and writes nothing. */
  check(): Promise<void>;
}

export class ForgeError extends UnavailableError {
  constructor(
    message: string,
    /**
     * `transient`: down, slow or throttling, so try again. `access`: the token, URL or repository is wrong, so try
     * again once it is mended. `refused`: this very request will never be taken.
     */
    readonly kind: 'transient' | 'access' | 'refused',
    readonly details: { readonly hint?: string; readonly retryAfterMs?: number } = {},
  ) {
    super(message, details.hint);
  }
}
