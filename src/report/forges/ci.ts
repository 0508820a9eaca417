import { readFileSync } from 'node:fs';
import type { Environment } from '../../model/environment.js';
import { decodeText } from '../../model/text.js';
import type { ServerKind, ForgeTarget } from './server.js';

export interface CiRun {
  readonly pullRequest: number | null;
  /** The run tests a merge queue's commit, which needs the plan's status and has no pull request of its own. */
  readonly isMergeQueue: boolean;
  /** The commit on which a pull request shows its checks, where CI checks out another. */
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

export interface CiPipeline {
  readonly id: number;
  readonly sha: string;
}

const NO_RUN: CiRun = {
  pullRequest: null,
  isMergeQueue: false,
  headSha: null,
  branch: null,
  runUrl: null,
  stepSummaryFile: null,
};
const BITBUCKET = 'https://bitbucket.org';

/** Gitea's runner sets GITHUB_ACTIONS too, so it is asked about first. */
function ciKind(env: Environment): ServerKind | null {
  if (env.GITEA_ACTIONS === 'true' || env.FORGEJO_ACTIONS === 'true') return 'gitea';
  if (env.GITHUB_ACTIONS === 'true') return 'github';
  if (env.GITLAB_CI === 'true') return 'gitlab';
  return env.BITBUCKET_BUILD_NUMBER ? 'bitbucket' : null;
}

export function ciServer(env: Environment): CiServer | null {
  const kind = ciKind(env);
  if (kind === 'bitbucket') return { kind, url: BITBUCKET, repo: env.BITBUCKET_REPO_FULL_NAME || null };
  const [url, repo] =
    kind === 'gitlab' ? [env.CI_SERVER_URL, env.CI_PROJECT_PATH] : [env.GITHUB_SERVER_URL, env.GITHUB_REPOSITORY];
  return kind && url && URL.canParse(url) ? { kind, url: url.replace(/\/+$/, ''), repo: repo || null } : null;
}

/** What GitHub Actions, Gitea Actions, GitLab CI or Bitbucket Pipelines says about this run; nothing anywhere else. */
export function detectCi(env: Environment): CiRun {
  const kind = ciKind(env);
  if (kind === null) return NO_RUN;
  if (kind === 'bitbucket') return bitbucketRun(env);
  return kind === 'gitlab' ? gitLabRun(env) : actionsRun(env, kind);
}

/** The pipeline that runs Drover, if it is one of `target`'s that takes statuses. A child pipeline takes none. */
export function gitLabPipeline(env: Environment, target: ForgeTarget): CiPipeline | null {
  const server = ciServer(env);
  if (server?.kind !== 'gitlab' || env.CI_PIPELINE_SOURCE === 'parent_pipeline') return null;
  const [id, sha] = [positive(env.CI_PIPELINE_ID), fullSha(env.CI_COMMIT_SHA)];
  const isProject = [server.repo?.toLowerCase(), env.CI_PROJECT_ID].includes(target.repo.toLowerCase());
  return id && sha && isProject ? { id, sha } : null;
}

function gitLabRun(env: Environment): CiRun {
  const pullRequest = positive(env.CI_MERGE_REQUEST_IID);
  return {
    ...NO_RUN,
    pullRequest,
    // A merge request shows its pipeline, so this is the pipeline's commit, even where that is a merged result.
    headSha: pullRequest === null ? null : fullSha(env.CI_COMMIT_SHA),
    branch: env.CI_MERGE_REQUEST_SOURCE_BRANCH_NAME || env.CI_COMMIT_BRANCH || null,
    runUrl: env.CI_JOB_URL || env.CI_PIPELINE_URL || null,
  };
}

/** For a pull request, Pipelines merges the destination into its clone, which makes a commit that the server lacks. */
function bitbucketRun(env: Environment): CiRun {
  const { BITBUCKET_COMMIT: commit = '', BITBUCKET_REPO_FULL_NAME: repo } = env;
  const pullRequest = positive(env.BITBUCKET_PR_ID);
  return {
    ...NO_RUN,
    pullRequest,
    // There the hash may be shortened.
    headSha: pullRequest !== null && /^[0-9a-f]{7,64}$/.test(commit) ? commit : null,
    branch: env.BITBUCKET_BRANCH || null,
    runUrl: repo ? `${BITBUCKET}/${repo}/pipelines/results/${env.BITBUCKET_BUILD_NUMBER}` : null,
  };
}

function actionsRun(env: Environment, kind: ServerKind): CiRun {
  const event = readEvent(env.GITHUB_EVENT_PATH)?.pull_request;
  const server = ciServer(env);
  // Gitea's pages count runs within the repository.
  const run = kind === 'gitea' ? env.GITHUB_RUN_NUMBER : env.GITHUB_RUN_ID;
  return {
    isMergeQueue: env.GITHUB_EVENT_NAME === 'merge_group',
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
