/** Stores what no job's record holds: each commit's results, and in the head, the results of jobs that did not roll out. */
import { hash } from 'node:crypto';
import { storeUndone, undoneIn } from '../ledger/undone.js';
import { othersIn, essenceOfJobs, fitted, jobsOfCommit, withJobs, withLateVerdicts } from '../decide/commit-results.js';
import { isOpen, lateVerdicts, type LateVerdicts } from '../decide/late-verdicts.js';
import { isWrittenBy } from '../decide/ownership.js';
import { CommitStore } from '../ledger/commits.js';
import { type Home, recordOfEntry, withOrphaned, withRenderCost, withStanding } from '../ledger/heads.js';
import { type Ledger, readable } from '../ledger/ledger.js';
import { type CommitResults, isFromEarlierTurn } from '../model/commit-results.js';
import { editedDigest, type Head, type UnrecordedResult } from '../model/head.js';
import { isPruned, type JobRecord } from '../model/record.js';
import type { Commit } from '../model/snapshot.js';
import type { PassStatus } from '../model/status.js';
import { truncate } from '../model/text.js';

const MOST_OPEN = 20;

export class Recorder {
  /** The newest commit, while it cannot be deployed at all. */
  refused: Head['refused'];
  /** The last word on each commit that has yet to be stored, oldest first. A string is why it cannot be deployed. */
  private readonly unsaved = new Map<string, { readonly commit: Commit; readonly word: PassStatus | string }>();
  private readonly late: LateVerdicts[] = [];

  /** What has become of earlier commits since the last call. Each region gives its own account. */
  takeLateVerdicts(): LateVerdicts[] {
    return this.late.splice(0);
  }

  /** Call it before a pass gives way to the next, so that a commit that was the newest only briefly has its results too. */
  note(status: PassStatus): void {
    if (status.clean && status.commit) this.unsaved.set(status.commit.sha, { commit: status.commit, word: status });
  }

  noteRefusal(commit: Commit, problem: string): void {
    this.unsaved.set(commit.sha, { commit, word: problem });
    this.refused = { sha: commit.sha, problem: truncate(problem, 400) };
  }

  /** Every region keeps all the results, so that any one of them is enough. Writes only what has changed. */
  async save(home: Home, status: PassStatus | undefined): Promise<void> {
    // Nothing reads a preview's commits, and their results would outlive a `destroy` that ran meanwhile.
    if (status && home.claimed.length > 0 && home.owner.source.preview === undefined) this.note(status);
    const unsaved = [...this.unsaved];
    const saving = Promise.allSettled(home.claimed.map((ledger) => this.saveIn(ledger, home, status)));
    const [saves] = await Promise.all([saving, ...home.claimed.map((ledger) => ledger.saveIndex())]);
    const failure = saves.find((one) => one.status === 'rejected');
    if (saves.some((one) => one.status === 'fulfilled')) {
      for (const [sha, noted] of unsaved) if (this.unsaved.get(sha) === noted) this.unsaved.delete(sha);
    }
    if (failure) throw failure.reason;
  }

  private async saveIn(ledger: Ledger, home: Home, status: PassStatus | undefined): Promise<void> {
    const { results: before, commit: newest } = readable(ledger.head(home.owner)) ?? {};
    // Uncommitted edits overtake a commit as a later one does.
    const [sha, resources] = [status?.clean ? status.commit?.sha : undefined, status?.resources ?? []];
    const store = new CommitStore(ledger, home.owner);
    const open = new Set(before?.open);
    let digest = before?.digest ?? '';

    for (const { commit, word } of [...this.unsaved.values()]) {
      const blank = { commit, problem: null, jobs: [], omitted: 0 };
      if (typeof word === 'string') {
        await store.update(commit.sha, (stored) =>
          stored?.problem === null ? undefined : fitted({ ...blank, problem: word }),
        );
        continue;
      }
      const jobs = jobsOfCommit(word.resources, prunedBy(commit.sha, home));
      const turn = {
        ...(newest?.sha === commit.sha && { seenAt: newest.seenAt }),
        ...(!word.partial && othersIn(word.resources)),
      };
      const mark = hash('sha256', `${commit.sha} ${JSON.stringify(turn)}\n${essenceOfJobs(jobs)}`).slice(0, 16);
      if (mark === digest) continue;
      const merged = (stored: CommitResults | null): CommitResults =>
        fitted({ ...withJobs(stored && !isFromEarlierTurn(stored, newest) ? stored : blank, jobs, word), ...turn });
      const stored = await store.update(commit.sha, merged);
      open[stored && isOpen(stored) ? 'add' : 'delete'](commit.sha);
      digest = mark;
    }
    for (const id of [...open].filter((one) => one !== sha)) {
      let late: LateVerdicts | undefined;
      await store.update(id, (stored) => {
        const next = stored
          ? fitted(withLateVerdicts(stored, (job) => recordOfEntry(job, home.ledgers), resources))
          : undefined;
        if (stored && next) late = lateVerdicts(stored, next, { newest, resources });
        return next;
      });
      if (late) this.late.push(late);
      if (late?.whole !== null) open.delete(id);
    }

    await storeUndone(ledger, home, undoneIn(home));
    if (status?.commit && !status.clean) digest = editedDigest(status.commit.sha);
    await ledger.updateHead(home.owner, ({ refused, ...rest }) => {
      const head = { ...rest, ...(this.refused && { refused: this.refused }) };
      // Another process may have left commits open since the head was read.
      const others = head.results?.open.filter((id) => !before?.open.includes(id)) ?? [];
      const results = { digest, open: [...new Set([...others, ...open])].slice(-MOST_OPEN) };
      return standingIn(withRenderCost(digest === '' ? head : { ...head, results }, status), ledger, home, status);
    });
  }
}

/** Each result goes to the head record of its own region, or to the first if that one is not claimed. */
function standingIn(head: Head, ledger: Ledger, { claimed }: Home, status: PassStatus | undefined): Head {
  if (!status || status.partial || status.overtaken || (status.commit && head.commit?.sha !== status.commit.sha))
    return head;
  const homeOf = (region: string | null): Ledger | undefined =>
    claimed.find(({ store }) => store.region === region) ?? claimed[0];
  const results = status.resources.flatMap(({ result, unrecorded, commit }): UnrecordedResult[] =>
    result && unrecorded && homeOf(result.region) === ledger ? [{ ...result, since: { ...unrecorded, commit } }] : [],
  );
  return withStanding(withOrphaned(head, status.orphaned), results, ledger.store.now());
}

function prunedBy(sha: string, { ledgers, owner }: Home): JobRecord[] {
  return ledgers
    .flatMap((ledger) => ledger.records())
    .filter((one) => one.commit === sha && isPruned(one) && isWrittenBy(one, owner));
}
