/** The question whether a snapshot has been restored, which stays in the head for as long as the forge cannot be asked. */
import PQueue from 'p-queue';
import { dropQuestion, type Home, openQuestion, syncedCommit } from '../../ledger/heads.js';
import { type Holder, readable } from '../../ledger/ledger.js';
import { isRestoredSince } from '../../model/control.js';
import type { Question } from '../../model/head.js';
import { shortSha } from '../../model/identity.js';
import { type Forge, ForgeError } from '../forges/forge.js';
import { isOfPass, knowsCommit, lacksRollout, type Shown } from './forgotten.js';

/** The head has room for so many beside its other parts. */
const MOST_COMMITS = 50;

export interface Asker extends Pick<Home, 'owner' | 'ledgers'> {
  readonly forge: Forge;
  readonly warn: (text: string) => void;
  /** The same source under another name, whose statuses count too. */
  readonly alias?: Holder;
}

export interface Answers {
  /** The commits that have a pass's statuses. */
  readonly told: readonly Shown[];
  /** Why some commit could not be read. */
  readonly failure: Error | undefined;
}

export async function readShown(
  { forge, owner, alias = owner }: Asker,
  commits: readonly string[],
  signal: AbortSignal,
): Promise<Answers> {
  const queue = new PQueue({ concurrency: 8 });
  let reachable: Promise<void> | undefined;
  const read = async (sha: string): Promise<Shown> => {
    const statuses = await forge.readStatuses(sha, signal).catch(async (error: unknown) => {
      if (!(error instanceof ForgeError) || error.kind === 'transient') throw error;
      // A forge that has the repository, and not the commit, has no status of it.
      await (reachable ??= forge.check());
      return [];
    });
    return { sha, shown: statuses.filter((status) => isOfPass(status, owner) || isOfPass(status, alias)) };
  };
  const answers = await Promise.allSettled(commits.map((sha) => queue.add(() => read(sha))));
  const failure = answers.find((one) => one.status === 'rejected')?.reason as Error | undefined;
  return {
    told: answers.flatMap((one) => (one.status === 'fulfilled' && one.value?.shown.length ? one.value : [])),
    failure: failure && signal.aborted ? new ForgeError(`${forge.label} was too slow`, 'transient') : failure,
  };
}

export async function lacksAnyRollout({ ledgers, owner }: Asker, shown: Shown): Promise<boolean> {
  return (await Promise.all(ledgers.map((ledger) => lacksRollout(ledger, owner, shown)))).includes(true);
}

/** Suspends the source's regions, for a status of `sha` that came after the head was at `synced`. */
export async function noteLoss(
  { ledgers, owner, warn }: Asker,
  sha: string,
  synced: Pick<Question, 'seenAt'>,
): Promise<void> {
  if (ledgers.some((ledger) => isRestoredSince(ledger.control(), synced.seenAt))) return;
  warn(
    `the forge has a status of commit ${shortSha(sha)} that the ledger lacks. Either a snapshot was restored, or another cluster reports under this name, and needs one of its own`,
  );
  for (const ledger of ledgers.filter((one) => one.head(owner).index > 0)) {
    ledger.hearOfRestore(owner, synced.seenAt);
    // If another cluster was the cause after all, the next commit shows that.
    await ledger.updateHead(owner, ({ reportsAlone: _, ...head }) => head);
  }
}

/** It goes to the head of `alias`, which is then the new name. Not once another pass has moved the head, since that one may be posting statuses. */
export async function leaveQuestion(
  { ledgers, owner, alias }: Asker,
  { sha, seenAt, commits }: Question,
): Promise<void> {
  await Promise.all(ledgers.map((ledger) => ledger.refresh(null)));
  const unknown = commits.filter((one) => one === sha || !ledgers.some((ledger) => knowsCommit(ledger, owner, one)));
  if (unknown.length === 0) return;
  for (const ledger of ledgers.filter((one) => syncedCommit(one, owner))) {
    await ledger.updateHead(alias ?? owner, (head) => {
      if (!head.question && (head.commit?.seenAt ?? 0) > seenAt) return head;
      const all = [...(head.question?.commits ?? []), ...unknown];
      const kept = [...new Set([...all.slice(0, MOST_COMMITS - 1), ...all.slice(-1)])];
      return {
        ...head,
        question: { sha, seenAt, ...(alias && { formerName: owner.name }), ...head.question, commits: kept },
      };
    });
  }
}

/** Does nothing if no question is open, and throws while the forge cannot answer it. */
export async function answerQuestion(asker: Asker, signal: AbortSignal): Promise<void> {
  const { ledgers, owner } = asker;
  const [question] = ledgers.flatMap((ledger) => openQuestion(ledger, owner) ?? []);
  if (!question) return;
  const { formerName: name = owner.name } = question;
  const { told, failure } = await readShown({ ...asker, alias: { ...owner, name } }, question.commits, signal);
  if (failure) throw failure;
  // Whoever answers first goes on to post statuses, so the ledger is read after the forge.
  await Promise.all(ledgers.map((ledger) => ledger.refresh(null)));
  const asking = ledgers.filter((ledger) => openQuestion(ledger, owner));
  const posted = ledgers.flatMap((ledger) => readable(ledger.head(owner))?.statuses ?? []);
  for (const one of asking.length > 0 ? told : []) {
    const isLost =
      one.sha === question.sha
        ? await lacksAnyRollout(asker, one)
        : !posted.some(({ sha, delivered }) => delivered && sha === one.sha);
    if (isLost) await noteLoss(asker, one.sha, question);
  }
  for (const ledger of asking) await dropQuestion(ledger, owner);
}
