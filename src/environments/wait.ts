/** Waits for an operator's verdict on a commit. It only reads. */
import { setTimeout as sleep } from 'node:timers/promises';
import { peekOwnerName } from '../config/owner-name.js';
import { loadProject } from '../config/project.js';
import type { Owner } from '../decide/ownership.js';
import type { CommitJob, Trail } from '../model/commit-results.js';
import { formatDuration } from '../model/duration.js';
import { DroverError, FileError, UnavailableError } from '../model/errors.js';
import { shortSha } from '../model/identity.js';
import type { History, Snapshot } from '../model/snapshot.js';
import { isNomadError } from '../nomad/errors.js';
import { atMost } from '../timing/timers.js';
import { CommitChanges } from './commit-changes.js';
import { jobsOf, type Selection } from './commit-outcome.js';
import { folderName } from './uses.js';

const PAUSE = 700;
/** A look gets this long, however little is left of the timeout. */
const LAST_LOOK = 5000;
/** Longer than it takes a standby to take over. */
const SILENCE = 20_000;
/** The origin's default branch may have changed, and an operator that follows it sees that within this. */
const NEXT_POLL = 75_000;

/** `mark` changes for as long as an operator of the owner is at work. An `UnavailableError` is worth another try. */
export type TrailReader = (owner: Owner) => Promise<{ trail: Trail; mark: string }>;

export interface WaitRequest extends Selection {
  readonly snapshot: Snapshot;
  readonly history: History;
  readonly sha: string;
  readonly timeout: number;
}

/** Yields how the commit stands at each look, and null before the operator has come to it. The last has every verdict. */
export async function* followCommit(
  read: TrailReader,
  request: WaitRequest,
): AsyncGenerator<readonly CommitJob[] | null> {
  const { snapshot, history, sha, timeout } = request;
  const files = await history.filesAt(sha, snapshot);
  let owner: Owner = { name: await peekOwnerName(files), source: snapshot.source };
  if (owner.name === null) await refuseBrokenSettings(files, sha);
  const changes = new CommitChanges(snapshot, history, sha);
  const started = performance.now();
  const heard = { mark: '', at: started };
  let originAskedAt = started;
  for (; ; await sleep(PAUSE)) {
    const isSilent = performance.now() - heard.at > SILENCE;
    try {
      const left = Math.max(started + timeout - performance.now(), LAST_LOOK);
      const { trail, mark } = (await atMost(left, read(owner))) ?? unanswered(request);
      const found = await jobsOf(changes, trail, request);
      const jobs = found && (await isForcedBack(request, trail)) ? null : found;
      yield jobs;
      const isHeard = mark !== heard.mark;
      if (isHeard) Object.assign(heard, { mark, at: performance.now() });
      if (jobs?.every(({ outcome }) => outcome !== null)) return;
      if (isSilent && !isHeard) {
        const name = jobs ? owner.name : await nameAtTip(request, owner.name);
        if (name === owner.name) throw noOperator(request, owner);
        [owner, heard.at] = [{ ...owner, name }, performance.now()];
      }
      if (!jobs && performance.now() - started > LAST_LOOK) refuseEdited(request, trail);
      if (!jobs) await refuseOtherBranch(request, trail.branch, performance.now() - started);
      if (!jobs && performance.now() - originAskedAt > SILENCE) {
        originAskedAt = performance.now();
        await refuseUnpushed(request, trail.branch);
      }
    } catch (error) {
      if (isSilent || !mayPass(error)) throw error;
    }
    if (performance.now() - started > timeout) {
      throw new DroverError(
        `commit ${shortSha(sha)} has no verdict after ${formatDuration(timeout)}`,
        '"drover status" shows how its jobs stand. Giving up here stops no rollout.',
      );
    }
  }
}

function unanswered({ sha, timeout }: WaitRequest): never {
  throw new DroverError(
    `the verdict on commit ${shortSha(sha)} could not be read within ${formatDuration(timeout)}`,
    'Check that the server answers, and wait again.',
  );
}

/** With a broken `drover.toml` and no `name` to be found in it, the commit does not say whose verdict to wait for. */
async function refuseBrokenSettings(files: Snapshot, sha: string): Promise<void> {
  await loadProject(files).catch((error: unknown) => {
    if (error instanceof FileError && !files.missingSubmodules?.length)
      throw new DroverError(`commit ${shortSha(sha)} cannot be deployed: ${error.message}`, error.hint);
  });
}

/** The branch has been forced back to the commit, and what is stored is about the time before. */
async function isForcedBack({ history, sha }: WaitRequest, { line: [newest], branch }: Trail): Promise<boolean> {
  return newest !== sha && branch !== null && (await history.tipOf(branch)) === sha;
}

/** A pass on files with uncommitted changes gives no commit a verdict. */
function refuseEdited({ sha }: WaitRequest, { line, isEdited }: Trail): void {
  if (!isEdited || !line.some((start) => sha.startsWith(start))) return;
  throw new DroverError(
    `commit ${shortSha(sha)} has no verdict, since it was deployed together with uncommitted changes`,
    'Commit or discard them in the folder that is deployed, and wait again. "drover status" shows how the jobs stand.',
  );
}

function mayPass(error: unknown): boolean {
  return isNomadError(error) ? isNomadError(error, 'transient', 'no-region') : error instanceof UnavailableError;
}

function noOperator({ snapshot, sha }: WaitRequest, { name }: Owner): DroverError {
  return new DroverError(
    `no operator is at work on ${name ?? folderName(snapshot)}, so commit ${shortSha(sha)} has no verdict`,
    'Start "drover run", or deploy it with "drover sync". If one runs, check the cluster and --ledger-namespace.',
  );
}

async function refuseOtherBranch(
  { history, sha }: WaitRequest,
  followed: string | null,
  waited: number,
): Promise<void> {
  const branches = followed === null ? [] : await history.branchesWith(sha);
  if (followed === null || branches.length === 0 || branches.includes(followed)) return;
  if (waited < NEXT_POLL && (await history.at(sha).branches())?.isDefault) return;
  throw new DroverError(
    `commit ${shortSha(sha)} is not on "${followed}", the branch that is deployed`,
    'Merge it, fetch, and wait for the merge commit.',
  );
}

/** A name that the next commits took back may never have reached an operator. Branches that disagree say nothing. */
async function nameAtTip({ snapshot, history, sha }: WaitRequest, own: string | null): Promise<string | null> {
  const names = (await history.branchesWith(sha)).map(async (branch) => {
    const tip = (await history.tipOf(branch)) ?? history.sha;
    const isLater = (await history.at(sha).compareWith(tip)) === 'older';
    return isLater ? peekOwnerName(await history.filesAt(tip, snapshot)) : own;
  });
  const [first = own, ...others] = new Set(await Promise.all(names));
  return others.length === 0 ? first : own;
}

/** This clone may not have heard of a force-push, so the origin is asked. */
async function refuseUnpushed({ history, sha }: WaitRequest, followed: string | null): Promise<void> {
  const tip = followed === null ? null : await history.tipOf(followed);
  if (tip === null || !['newer', 'diverged'].includes(await history.at(sha).compareWith(tip))) return;
  throw new DroverError(
    `commit ${shortSha(sha)} is not on the origin's "${followed}": it has not been pushed, or a force-push has removed it`,
    'Push it, and wait again.',
  );
}
