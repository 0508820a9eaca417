import { readFileSync } from 'node:fs';
import type { Environment } from '../../model/environment.js';
import { decodeText } from '../../model/text.js';
import type { ServerKind } from './target.js';

export interface CiRun {
  readonly pullRequest: number | null;
  /** The pull request's own head, where CI checks out a merge commit. */
  readonly headSha: string | null;
  readonly branch: string | null;
  readonly runUrl: string | null;
  readonly stepSummaryFile: string | null;
}

/** The server that started this CI run, in its own words. */
export interface CiServer {
  readonly kind: ServerKind;
  readonly url: string;
  readonly repo: string | null;
}

/** Gitea's runner sets GITHUB_ACTIONS too, so it is asked about first. */
function ciKind(env: Environment): ServerKind | null {
  if (env.GITEA_ACTIONS === 'true' || env.FORGEJO_ACTIONS === 'true') return 'gitea';
  if (env.GITHUB_ACTIONS === 'true') return 'github';
  return env.GITLAB_CI === 'true' ? 'gitlab' : null;
}

export function ciServer(env: Environment): CiServer | null {
  const kind = ciKind(env);
  const [url, repo] =
    kind === 'gitlab' ? [env.CI_SERVER_URL, env.CI_PROJECT_PATH] : [env.GITHUB_SERVER_URL, env.GITHUB_REPOSITORY];
  return kind && url && URL.canParse(url) ? { kind, url: url.replace(/\/+$/, ''), repo: repo || null } : null;
}

/** What GitHub Actions, Gitea Actions or GitLab CI says about this run; all null anywhere else. */
export function detectCi(env: Environment): CiRun {
  const kind = ciKind(env);
  if (kind === null) return { pullRequest: null, headSha: null, branch: null, runUrl: null, stepSummaryFile: null };
  return kind === 'gitlab' ? gitLabRun(env) : actionsRun(env, kind);
}

function gitLabRun(env: Environment): CiRun {
  const pullRequest = positive(env.CI_MERGE_REQUEST_IID);
  return {
    pullRequest,
    // The source branch's commit is given only where the pipeline runs on a merged result.
    headSha: pullRequest === null ? null : fullSha(env.CI_MERGE_REQUEST_SOURCE_BRANCH_SHA || env.CI_COMMIT_SHA),
    branch: env.CI_MERGE_REQUEST_SOURCE_BRANCH_NAME || env.CI_COMMIT_BRANCH || null,
    runUrl: env.CI_JOB_URL || env.CI_PIPELINE_URL || null,
    stepSummaryFile: null,
  };
}

function actionsRun(env: Environment, kind: ServerKind): CiRun {
  const event = readEvent(env.GITHUB_EVENT_PATH)?.pull_request;
  const server = ciServer(env);
  // Gitea's pages count runs within the repository.
  const run = kind === 'gitea' ? env.GITHUB_RUN_NUMBER : env.GITHUB_RUN_ID;
  return {
    pullRequest: positive(event?.number) ?? positive(/^refs\/pull\/(\d+)\//.exec(env.GITHUB_REF ?? '')?.[1]),
    headSha: fullSha(event?.head?.sha),
    branch: env.GITHUB_HEAD_REF || (/^refs\/heads\/(.+)/.exec(env.GITHUB_REF ?? '')?.[1] ?? null),
    runUrl: server?.repo && run ? `${server.url}/${server.repo}/actions/runs/${run}` : null,
    stepSummaryFile: env.GITHUB_STEP_SUMMARY || null,
  };
}

interface ActionsEvent {
  readonly pull_request?: { readonly number?: unknown; readonly head?: { readonly sha?: unknown } | null } | null;
}

/** The file is often not mounted in a container step, which is no reason to fail. */
function readEvent(file: string | undefined): ActionsEvent | null {
  try {
    return file ? (JSON.parse(decodeText(readFileSync(file))) as ActionsEvent | null) : null;
  } catch {
    return null;
  }
}

function positive(value: unknown): number | null {
  return /^[1-9]\d{0,14}$/.test(String(value)) ? Number(value) : null;
}

function fullSha(value: unknown): string | null {
  return typeof value === 'string' && /^[0-9a-f]{40,64}$/.test(value) ? value : null;
}
