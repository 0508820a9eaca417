/** The forge remembers verdicts that a restored ledger has forgotten. That is all that a new process on a new machine has. */
import { CommitStore } from '../../ledger/commits.js';
import { syncedCommit } from '../../ledger/heads.js';
import { type Holder, type Ledger, readable } from '../../ledger/ledger.js';
import { isRestoredSince } from '../../model/control.js';
import type { Head, SyncedCommit } from '../../model/head.js';
import type { History, Snapshot } from '../../model/snapshot.js';
import { atMost } from '../../timing/timers.js';
import type { Forge, ShownStatus } from '../forges/forge.js';
import { summaryContext } from './wanted.js';

const MOST_COMMITS = 10;
const PATIENCE = 3000;

/** Asks the forge about one new commit only, since a process that is running sees a ledger go back for itself. */
export class ForgeWitness {
  private isAsked = false;
  private lastSha: string | undefined;

  constructor(
    private readonly forge: Forge,
    private readonly cluster: { allLedgers(): Promise<readonly Ledger[]> },
  ) {}

  /** Makes a pass, after suspending the source's regions if their ledgers have lost a commit that was deployed. */
  async around<T>(owner: Holder, { history, source }: Snapshot, pass: () => Promise<T>): Promise<T> {
    if (!history || this.isAsked || history.sha === this.lastSha || source.preview !== undefined) return pass();
    let ledgers: readonly Ledger[] = [];
    let isAlone: boolean | undefined;
    const ask = async (): Promise<void> => {
      ledgers = await this.cluster.allLedgers();
      this.lastSha = history.sha;
      this.isAsked = true;
      isAlone = await this.ask(ledgers, owner, history);
    };
    await atMost(PATIENCE, Promise.allSettled([ask()]));
    const result = await pass();
    const claimed = ledgers.filter((ledger) => syncedCommit(ledger, owner)?.sha === history.sha);
    const learn = (head: Head): Head => ({ ...head, reportsAlone: head.reportsAlone ?? isAlone });
    if (isAlone !== undefined) await Promise.allSettled(claimed.map((ledger) => ledger.updateHead(owner, learn)));
    return result;
  }

  /** Gives what the head should say as `reportsAlone`, if the forge has shown that. */
  private async ask(ledgers: readonly Ledger[], owner: Holder, history: History): Promise<boolean | undefined> {
    const stored = await Promise.all(ledgers.map((ledger) => ledger.readHead(owner)));
    const heads = stored.flatMap((one) => readable(one) ?? []);
    const [synced] = heads.flatMap(({ commit }) => commit ?? []).sort((a, b) => b.seenAt - a.seenAt);
    const known = heads.flatMap(({ reportsAlone }) => reportsAlone ?? []);
    if (synced?.sha === history.sha) this.isAsked = known.length > 0;
    if (synced?.sha === history.sha || known.includes(false)) return undefined;
    if (!(await this.showsUnknownVerdict(ledgers, owner, history, synced))) return true;
    if (synced && ledgers.some((ledger) => isRestoredSince(ledger.control(), synced.seenAt))) return undefined;
    // Two clusters that deploy one repository under one name show each other's verdicts from the start.
    if (!synced || known.length === 0) return false;
    for (const ledger of ledgers.filter((one) => one.head(owner).index > 0)) {
      ledger.store.lost = { path: ledger.headPathOf(owner), index: Infinity, since: synced.seenAt };
      // If another cluster was the cause after all, the next commit shows that.
      await ledger.updateHead(owner, ({ reportsAlone: _, ...head }) => head);
    }
    return undefined;
  }

  private async showsUnknownVerdict(
    ledgers: readonly Ledger[],
    owner: Holder,
    history: History,
    synced: SyncedCommit | undefined,
  ): Promise<boolean> {
    const line = [history.sha, ...(synced ? await history.ancestors() : [])];
    const since = line.slice(0, synced && line.includes(synced.sha) ? line.indexOf(synced.sha) : undefined);
    const signal = AbortSignal.timeout(PATIENCE);
    const asked = since.slice(0, MOST_COMMITS);
    const answers = await Promise.allSettled(asked.map((sha) => this.forge.readStatuses(sha, signal)));
    const judged = asked.filter((_, at) => {
      const answer = answers[at];
      return answer?.status === 'fulfilled' && answer.value.some((status) => isVerdict(status, owner));
    });
    const failure = answers.find((answer) => answer.status === 'rejected');
    if (judged.length === 0 && failure) throw failure.reason;
    if (judged.length === 0) return false;
    // A verdict is posted after its commit was claimed, so the ledger is read after the forge.
    await Promise.all(ledgers.map((ledger) => ledger.refresh(null)));
    for (const sha of judged.filter((one) => !ledgers.some((ledger) => knows(ledger, owner, one))))
      if (!synced || (await history.at(sha).compareWith(synced.sha)) === 'newer') return true;
    return false;
  }
}

/** One that only a pass posts which has written to the ledger. A red summary may be of a pass that could not begin. */
function isVerdict({ context, state }: ShownStatus, { name }: Holder): boolean {
  const summary = summaryContext(name ?? 'default');
  if (context === summary) return state === 'success';
  return context.startsWith(`${summary}/`) && context !== `${summary}/plan` && ['success', 'failure'].includes(state);
}

/** Folders without a name all report as `default`. */
function knows(ledger: Ledger, { name }: Holder, sha: string): boolean {
  return ledger
    .heads()
    .filter(({ owner }) => (owner ?? 'default') === (name ?? 'default'))
    .some(
      ({ owner, source, commit, statuses }) =>
        commit?.sha === sha ||
        statuses.some((status) => status.sha === sha) ||
        new CommitStore(ledger, { name: owner, source }).lists(sha),
    );
}
