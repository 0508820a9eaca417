/** The forge remembers verdicts that a restored ledger has forgotten. That is all that a new process on a new machine has. */
import { dropQuestion, syncedCommit } from '../../ledger/heads.js';
import { type Holder, type Ledger, readable } from '../../ledger/ledger.js';
import { isRestoredSince } from '../../model/control.js';
import { describeError } from '../../model/errors.js';
import type { Head, SyncedCommit } from '../../model/head.js';
import { sameSource } from '../../model/identity.js';
import type { History, Snapshot } from '../../model/snapshot.js';
import { atMost } from '../../timing/timers.js';
import type { Forge } from '../forges/forge.js';
import { knowsCommit } from './forgotten.js';
import { answerQuestion, type Asker, lacksAnyRollout, leaveQuestion, noteLoss, readShown } from './question.js';

/** The first push after the snapshot ends within so many commits, unless it was a very large one. */
const MOST_COMMITS = 100;
const PATIENCE = 3000;

interface Regions {
  allLedgers(): Promise<readonly Ledger[]>;
}

/** Asks the forge before one pass only, since a process that is running sees a ledger go back for itself. */
export class ForgeWitness {
  private isAsked = false;
  private lastSha: string | undefined;

  constructor(
    private readonly forge: Forge,
    private readonly cluster: Regions,
    private readonly warn: (text: string) => void,
  ) {}

  /** Makes a pass, after suspending the source's regions if their ledgers have lost something that was deployed. */
  async around<T>(owner: Holder, snapshot: Snapshot, pass: () => Promise<T>): Promise<T> {
    const { history, source } = snapshot;
    if (!history || this.isAsked || history.sha === this.lastSha || source.preview !== undefined) return pass();
    const ledgers = await this.withHeads(owner, history);
    const former = await formerHolder(ledgers, owner, snapshot).catch(() => undefined);
    const asker = {
      forge: this.forge,
      warn: this.warn,
      ledgers,
      ...(former ? { owner: former, alias: owner } : { owner }),
    };
    const isAlone = await this.ask(asker, history).catch((error: unknown) => {
      if (ledgers.some((ledger) => readable(ledger.head(asker.owner))?.reportsAlone))
        this.warn(`the forge could not be asked whether a snapshot has been restored: ${describeError(error)}`);
    });
    const result = await pass();
    if (isAlone === undefined) return result;
    const claimed = ledgers.filter((ledger) => syncedCommit(ledger, owner)?.sha === history.sha);
    const learn = (head: Head): Head => ({ ...head, reportsAlone: head.reportsAlone ?? isAlone });
    await Promise.allSettled(claimed.map((ledger) => ledger.updateHead(owner, learn)));
    return result;
  }

  /** None unless all answer, since any one of them may be the only one to know a commit. */
  private async withHeads(owner: Holder, { sha }: History): Promise<readonly Ledger[]> {
    let answering: readonly Ledger[] = [];
    const read = async (): Promise<void> => {
      const ledgers = await this.cluster.allLedgers();
      [this.lastSha, this.isAsked] = [sha, true];
      await Promise.all(ledgers.map((ledger) => ledger.readHead(owner)));
      answering = ledgers;
    };
    await atMost(PATIENCE, Promise.allSettled([read()]));
    return answering;
  }

  /** Gives what the head should say as `reportsAlone`, if the forge has shown that. */
  private async ask(asker: Asker, history: History): Promise<boolean | undefined> {
    const { ledgers, owner } = asker;
    const heads = ledgers.flatMap((ledger) => readable(ledger.head(owner)) ?? []);
    const [synced] = heads.flatMap(({ commit }) => commit ?? []).sort((a, b) => b.seenAt - a.seenAt);
    const known = heads.flatMap(({ reportsAlone }) => reportsAlone ?? []);
    const answers = (region: string): boolean => ledgers.some(({ store }) => store.region === region);
    if (ledgers.length === 0 || known.includes(false) || !heads.every(({ regions }) => regions.every(answers)))
      return undefined;
    const isOpen = heads.some(({ statuses }) =>
      statuses.some((one) => one.sha === synced?.sha && one.state === 'pending'),
    );
    const later = !synced ? [history.sha] : synced.sha === history.sha ? [] : await history.commitsSince(synced.sha);
    if (later.length === 0 && known.length === 0) this.isAsked = false;
    const asked = [...(synced && isOpen ? [synced.sha] : []), ...later.slice(0, MOST_COMMITS - 1), ...later.slice(-1)];
    const commits = [...new Set(asked)];
    const forgotten = await findForgotten(asker, commits, synced).catch(async (error: unknown) => {
      if (synced && known.length > 0) await leaveQuestion(asker, { ...synced, commits });
      throw error;
    });
    if (forgotten === undefined) return later.length > 0 || undefined;
    // With no head, they may be those of the cluster that this one replaces.
    if (!synced || ledgers.some((ledger) => isRestoredSince(ledger.control(), synced.seenAt))) return undefined;
    // Two clusters that deploy one repository under one name show each other's statuses from the start.
    if (known.length === 0) return false;
    await noteLoss(asker, forgotten, synced);
    return undefined;
  }
}

/** For a name that has no head: the name under which this branch of the source was last synced, if it was. */
async function formerHolder(
  ledgers: readonly Ledger[],
  owner: Holder,
  snapshot: Snapshot,
): Promise<Holder | undefined> {
  if (ledgers.some((ledger) => syncedCommit(ledger, owner))) return undefined;
  await atMost(PATIENCE, Promise.all(ledgers.map((ledger) => ledger.refresh(null))));
  const [head] = ledgers
    .flatMap((ledger) => ledger.heads())
    .filter(
      ({ source, commit }) => commit && sameSource(source, owner.source) && (commit.branch ?? null) === snapshot.branch,
    )
    .sort((a, b) => (b.commit?.seenAt ?? 0) - (a.commit?.seenAt ?? 0));
  const isBehind = head?.commit && (await snapshot.history?.compareWith(head.commit.sha)) === 'newer';
  return isBehind ? { source: owner.source, name: head.owner } : undefined;
}

/** A person vouches that there was no restore, where the forge could not. The pass reports a region that does not answer. */
export async function overruleQuestion(cluster: Regions, owner: Holder): Promise<void> {
  const drop = async (ledger: Ledger): Promise<void> => {
    if (readable(await ledger.readHead(owner))?.question) await dropQuestion(ledger, owner);
  };
  const ledgers = await cluster.allLedgers();
  await atMost(PATIENCE, Promise.allSettled(ledgers.map(drop)));
}

async function findForgotten(
  asker: Asker,
  commits: readonly string[],
  synced: SyncedCommit | undefined,
): Promise<string | undefined> {
  const { ledgers, owner } = asker;
  await answerQuestion(asker, AbortSignal.timeout(PATIENCE));
  const { told, failure } = await readShown(asker, commits, AbortSignal.timeout(PATIENCE));
  // A status is posted after the ledger has heard of it, so the ledger is read after the forge.
  if (told.length > 0) await Promise.all(ledgers.map((ledger) => ledger.refresh(null)));
  // A pass that has moved the head meanwhile has asked for itself, and its statuses may not be in the log yet.
  const hasMoved = ledgers.some((ledger) => (syncedCommit(ledger, owner)?.seenAt ?? 0) > (synced?.seenAt ?? 0));
  for (const one of hasMoved ? [] : told) {
    const isLost =
      one.sha === synced?.sha
        ? await lacksAnyRollout(asker, one)
        : !ledgers.some((ledger) => knowsCommit(ledger, owner, one.sha));
    if (isLost) return one.sha;
  }
  if (failure) throw failure;
  return undefined;
}
