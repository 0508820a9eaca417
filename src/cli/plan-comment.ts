/** Shows a plan where a pull request's reviewers look: a comment, a commit status, and the CI run's own page. */
import { appendFile } from 'node:fs/promises';
import { peekOwnerName } from '../config/owner-name.js';
import type { Settings } from '../config/settings.js';
import { describeError, DroverError, FileError, OutsideFileError, UnavailableError } from '../model/errors.js';
import { isBad } from '../model/outcome.js';
import type { CommitStatus, PlanEntry, PlanReport } from '../model/report.js';
import { redact } from '../model/secrets.js';
import type { Snapshot } from '../model/snapshot.js';
import { detectCi, type CiRun } from '../report/forges/ci.js';
import type { Forge } from '../report/forges/forge.js';
import { retrying } from '../report/forges/retry.js';
import { formatPlan } from '../report/formats/index.js';
import { countsText, planView } from '../report/formats/view.js';
import { summaryContext } from '../report/statuses/wanted.js';
import { forgeFor } from '../wiring/forge.js';
import { warn } from './output.js';

/** GitHub drops a step's summary that is larger than 1 MiB. */
const STEP_SUMMARY_LIMIT = 1000 * 1000;

const BAD_VAR_FILE = "a --var-file has a mistake, which is only in Drover's own output";

export interface Audience {
  /** `isCommit`: the plan is of exactly a commit's files, and so may speak for it. Throws if the forge refuses. */
  show(report: PlanReport, isCommit: boolean): Promise<void>;
  /** There is no plan. Saying so keeps an earlier commit's comment from standing for this one. */
  showFailure(error: unknown): Promise<void>;
}

/** Checks `--comment` and the forge's settings now, before the work of planning. */
export async function openAudience(settings: Settings, snapshot: Snapshot): Promise<Audience> {
  const { comment, only, 'show-secrets': showSecrets } = settings.options;
  const ci = detectCi(settings.env);
  const target = comment === undefined ? null : await commentTarget(settings, snapshot, ci);
  const sha = ci.headSha ?? snapshot.commit?.sha;
  const show = async (report: PlanReport, isCommit: boolean): Promise<void> => {
    if (ci.stepSummaryFile !== null && !showSecrets) await writeStepSummary(ci.stepSummaryFile, report);
    if (!target) return;
    const isWhole = sha !== undefined && !only && isCommit;
    const commit = isWhole && { sha, branch: ci.branch ?? snapshot.branch, targetUrl: ci.runUrl, isPlan: true };
    const status = commit ? retrying(() => target.forge.postStatus({ ...commit, ...statusOf(report) })) : null;
    const posts = await Promise.allSettled([postComment(target, report, snapshot.source.path), status]);
    for (const post of posts) if (post.status === 'rejected') throw post.reason;
  };
  return {
    show,
    showFailure: async (error) =>
      show(await failedPlan(snapshot, error), snapshot.uncommitted.size === 0).catch((second: unknown) =>
        warn(describeError(second)),
      ),
  };
}

interface CommentTarget {
  readonly forge: Forge;
  /** Null in a merge queue, where the plan is only a status. */
  readonly pullRequest: number | null;
}

async function commentTarget(settings: Settings, snapshot: Snapshot, ci: CiRun): Promise<CommentTarget> {
  if (settings.options['show-secrets']) {
    throw new DroverError('--comment would publish what --show-secrets unmasks', 'Drop one of them.');
  }
  const given = String(settings.options.comment);
  if (given !== 'true' && !/^[#!]?[1-9]\d{0,14}$/.test(given)) {
    const hint = 'Put a folder before the flag: drover plan DIR --comment 12.';
    throw new DroverError(`--comment takes the number of a pull request, not ${JSON.stringify(given)}`, hint);
  }
  const pullRequest = given === 'true' ? ci.pullRequest : Number(given.replace(/^\D/, ''));
  if (pullRequest === null && !ci.isMergeQueue) {
    throw new DroverError('--comment cannot tell which pull request this is', 'Give its number: --comment 12.');
  }
  const forge = await forgeFor(settings, snapshot, () => undefined);
  if (forge !== null) return { forge, pullRequest };
  const hint = 'Set DROVER_FORGE_TOKEN, and on a server of your own --forge and --forge-url.';
  throw new DroverError('--comment needs a forge, and none is known', hint);
}

/** Keeps one comment for each owner and folder, so that the plans of two environments sit side by side. */
async function postComment({ forge, pullRequest }: CommentTarget, report: PlanReport, folder: string): Promise<void> {
  if (pullRequest === null) return;
  const { dialect, commentLimit } = forge;
  const label = `drover plan ${report.name} ${Buffer.from(folder).toString('hex')}`;
  // Bitbucket shows HTML as text. A link definition that nothing refers to shows nothing.
  const marker = dialect === 'bitbucket' ? `[//]: # (${label})` : `<!-- ${label} -->`;
  const text = await formatPlan(report, 'markdown', { color: false, dialect, limit: commentLimit - marker.length - 2 });
  await retrying(() => forge.upsertComment(pullRequest, marker, `${marker}\n\n${text}`));
}

function statusOf(report: PlanReport): Pick<CommitStatus, 'context' | 'state' | 'description'> {
  // A job that only waits, for a window or a person, is nothing that the pull request did wrong.
  const bad = report.jobs.filter(({ outcome }) => outcome !== null && isBad(outcome));
  const worst = bad.find(({ outcome }) => outcome !== 'unknown') ?? bad[0];
  const context = `${summaryContext(report.name)}/plan`;
  if (!worst) return { context, state: 'success', description: `Plan: ${countsText(planView(report))}` };
  const description = worst.id === null ? worst.summary : `${worst.id}: ${worst.summary}`;
  return { context, state: worst.outcome === 'unknown' ? 'error' : 'failure', description };
}

async function failedPlan(snapshot: Snapshot, cause: unknown): Promise<PlanReport> {
  const error = cause instanceof OutsideFileError ? new DroverError(BAD_VAR_FILE) : cause;
  const problem: PlanEntry = {
    ...{ region: null, namespace: null, id: null, changes: [], effect: null, unplaceable: [], warnings: [] },
    file: error instanceof FileError ? error.position.file : snapshot.source.path || '.',
    summary: redact(describeError(error), []),
    action: 'blocked',
    outcome: error instanceof UnavailableError ? 'unknown' : 'invalid',
  };
  const name = (await peekOwnerName(snapshot)) ?? 'default';
  return { schema: 1, commit: snapshot.commit?.sha ?? null, name, jobs: [problem], passedOver: [], warnings: [] };
}

/** A summary is never worth failing a plan for. */
async function writeStepSummary(file: string, report: PlanReport): Promise<void> {
  const text = await formatPlan(report, 'markdown', { color: false, limit: STEP_SUMMARY_LIMIT });
  await appendFile(file, `${text}\n`).catch((error: unknown) => {
    warn(`cannot write the step summary: ${describeError(error)}`);
  });
}
