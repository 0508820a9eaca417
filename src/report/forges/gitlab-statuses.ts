/**
 * On GitLab a status is a job in one pipeline, and a commit can have several. A post that names none goes to the newest
 * pipeline of its `ref`, or makes one.
 */
import type { StatusState } from '../../model/outcome.js';
import { answered, type ForgeApi, ReplyError } from './api.js';
import type { CiPipeline } from './ci.js';
import { ForgeError, type NewStatus, type ShownStatus } from './forge.js';
import { fitStatus } from './limits.js';
import { readStatusPages, type StatusPage } from './status-pages.js';

export const PAGE_SIZE = 100;

/**
 * The states to try, in order. GitLab refuses a status whose unfinished state stays the same, so moving on to
 * `running` is the one chance to change a pending status's words.
 */
const STATES: Readonly<Record<StatusState, readonly string[]>> = {
  pending: ['pending', 'running'],
  success: ['success'],
  failure: ['failed'],
  error: ['failed'],
  cancelled: ['canceled'],
};

interface WireStatus {
  readonly id: number;
  readonly name?: string;
  readonly ref?: string;
  readonly status?: string;
  readonly description?: string | null;
  /** Older versions do not say. */
  readonly pipeline_id?: number;
}

export class GitLabStatuses {
  constructor(
    private readonly api: ForgeApi,
    /** The project's path in the API. */
    private readonly project: string,
    /** The pipeline of this project that runs Drover, if one does. */
    private readonly running: CiPipeline | null,
  ) {}

  read(sha: string, signal?: AbortSignal): Promise<ShownStatus[]> {
    return readStatusPages(async (number) => {
      const { items, hasNext } = await this.list(sha, `page=${number}`, signal);
      return { statuses: items.map(toStatus), hasNext: hasNext || items.length === PAGE_SIZE };
    });
  }

  /** GitLab is asked where the status already is, so that this holds across restarts and for other processes' posts. */
  async post(given: NewStatus, signal?: AbortSignal): Promise<void> {
    const status = { ...given, ...fitStatus(given) };
    const { items: earlier } = await this.list(status.sha, `name=${encodeURIComponent(status.context)}`, signal);
    const home = this.homeOf(status, earlier);
    for (const { pipeline_id: id } of earlier.filter(isUnfinished)) {
      // A status that is left pending keeps its pipeline running for ever.
      if (id !== undefined && id !== home) await this.send(status, id, signal).catch(unlessFinal);
    }
    try {
      await this.send(status, home, signal);
    } catch (error) {
      // The pipeline has been deleted or archived, or is full.
      if (home === undefined || !(answered(error, 404) || answered(error, 422))) throw error;
      await this.send(status, undefined, signal);
    }
  }

  /** Undefined leaves the choice to GitLab. A plan belongs in its merge request's newest pipeline, not in an earlier one. */
  private homeOf({ sha, branch, isPlan }: NewStatus, earlier: readonly WireStatus[]): number | undefined {
    if (this.running?.sha === sha) return this.running.id;
    return isPlan ? undefined : earlier.findLast(({ ref }) => branch === null || ref === branch)?.pipeline_id;
  }

  private async send(status: NewStatus, pipeline: number | undefined, signal?: AbortSignal): Promise<void> {
    const { sha, context, description, targetUrl, branch, isPlan } = status;
    const fields = {
      name: context,
      description,
      target_url: targetUrl ?? undefined,
      pipeline_id: pipeline,
      // A merge request's pipeline has a ref of its own. Naming the branch would start a second pipeline, in which a
      // green plan can pass for the result of the tests.
      ref: pipeline === undefined && !isPlan ? (branch ?? undefined) : undefined,
    };
    for (const state of STATES[status.state]) {
      try {
        await this.api.call(
          'POST',
          `${this.project}/statuses/${encodeURIComponent(sha)}`,
          { ...fields, state },
          signal,
        );
        return;
      } catch (error) {
        const sameState = error instanceof ReplyError && /Cannot transition status/.test(error.reply.text);
        if (!sameState || status.state !== 'pending') throw error;
      }
    }
  }

  /** The latest status of each name in each pipeline, oldest first. */
  private list(sha: string, query: string, signal?: AbortSignal): Promise<{ items: WireStatus[]; hasNext: boolean }> {
    const path = `${this.project}/repository/commits/${encodeURIComponent(sha)}/statuses`;
    return this.api.list<WireStatus>(`${path}?per_page=${PAGE_SIZE}&${query}`, { signal });
  }
}

function isUnfinished({ status = '' }: WireStatus): boolean {
  return STATES.pending.includes(status);
}

/** A pipeline that cannot be written to, such as one of a protected branch, must not keep the status from its home. */
function unlessFinal(error: unknown): void {
  if (!(error instanceof ForgeError) || error.kind === 'transient') throw error;
}

/** A status that is still pending in any pipeline counts as the latest, so that a repair finishes it. */
function toStatus(wire: WireStatus): StatusPage['statuses'][number] {
  const { id, name = '', status = '', description } = wire;
  const state = (['pending', 'success'] as const).find((one) => STATES[one].includes(status)) ?? 'failure';
  const canBeFinished = isUnfinished(wire) && wire.pipeline_id !== undefined;
  return { id: canBeFinished ? Number.MAX_SAFE_INTEGER : id, context: name, state, description: description ?? '' };
}
