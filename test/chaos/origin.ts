// The repository: its branch, all that was ever pushed to it, and the checkouts that CI makes of it.
import { EventEmitter } from 'node:events';
import { join } from 'node:path';
import PQueue from 'p-queue';
import { type FaultProxy, type Files, type Owner, Repo, startProxy, tempDir } from '../support/index.ts';
import { isGuest, subjectsOf } from './cast.ts';
import type { Dice } from './dice.ts';
import type { Commit } from './evidence.ts';
import { filesOf, type Props } from './files.ts';
import { serveGit } from './git-server.ts';
import type { Draft } from './story.ts';

interface Step extends Commit {
  draft: Draft;
  files: Files;
}

const DAY = 86_400_000;

export class Origin extends EventEmitter<{ push: [Commit] }> {
  /** Every move of the branch. */
  readonly commits: Step[] = [];
  /** The tip and its ancestors, oldest first. */
  line: Step[] = [];
  proxy!: FaultProxy;
  /** When the server was down. */
  readonly outages: { at: number; until: number }[] = [];
  private work!: Repo;
  private bare!: string;
  /** How much of the line belongs to rounds that are over, and is not rewritten. */
  private settled = 0;
  private readonly pushing = new PQueue({ concurrency: 1 });

  constructor(
    private readonly props: Props,
    private readonly dice: Dice,
  ) {
    super();
  }

  async open(t: Owner): Promise<void> {
    this.work = await Repo.init(join(tempDir(t), 'jobs'));
    this.bare = join(tempDir(t), 'jobs.git');
    await this.work.git('init', '-q', '--bare', '-b', 'main', this.bare);
    await this.work.git('-C', this.bare, 'config', 'receive.autogc', 'false');
    await this.work.git('config', 'gc.auto', '0');
    await this.work.setOrigin(this.bare);
    this.proxy = await startProxy(t, await serveGit(t, this.bare));
  }

  get url(): string {
    return `${this.proxy.url}/acme/jobs.git`;
  }

  get tip(): Step {
    return this.line.at(-1)!;
  }

  /** The commits of this round that a force-push has taken off the branch. */
  get dropped(): Step[] {
    const kept = new Set(this.line.map(({ sha }) => sha));
    return this.commits.filter(({ sha, at }) => !kept.has(sha) && at > (this.line[this.settled - 1]?.at ?? 0));
  }

  /** The guests that only those commits had. */
  get stranded(): string[] {
    const guestsIn = (steps: Step[]) => steps.flatMap(({ draft }) => Object.keys(draft.revisions).filter(isGuest));
    const known = new Set(guestsIn(this.line));
    return [...new Set(guestsIn(this.dropped))].filter((id) => !known.has(id));
  }

  /** Whether this round has a commit that a force-push could drop. */
  get isRewritable(): boolean {
    return this.line.length > this.settled;
  }

  settle(): void {
    this.settled = this.line.length;
  }

  /** Pushes a commit, in place of the last `replacing` ones. Its date is often wrong, as its author's clock may be. */
  push(next: (draft: Draft) => Draft, replacing = 0): Promise<Commit> {
    return this.pushing.add(async () => {
      const line = await this.rewind(replacing);
      const parent = line.at(-1);
      const draft = next(parent?.draft as Draft);
      const files = await filesOf(draft, this.props);
      const changed = Object.keys({ ...parent?.files, ...files }).filter((one) => files[one] !== parent?.files[one]);
      const wrongBy = this.dice.chance(30) ? this.dice.between(-DAY, DAY) : 0;
      this.work.date = new Date(Date.now() + wrongBy).toISOString();
      const at = Date.now();
      const changes = Object.fromEntries(changed.map((path) => [path, files[path] ?? null]));
      const sha = await this.work.commit(changes, `Change ${this.commits.length + 1}`);
      const wants = Object.entries(draft.revisions).flatMap(([id, is]) => subjectsOf(id).map((one) => [one, is]));
      const step = { sha, parent: parent?.sha, at, wants: Object.fromEntries(wants), slip: draft.slip?.name };
      return this.moveTo([...line, { ...step, draft, files }]);
    });
  }

  /** Force-pushes the branch back. Undefined if this round has no commit to drop. */
  reset(count: number): Promise<Commit | undefined> {
    return this.pushing.add(async () => {
      const [line, at] = [await this.rewind(count), Date.now()];
      if (line.length === this.line.length) return undefined;
      await this.work.push();
      return this.moveTo(line, { ...line.at(-1)!, at });
    });
  }

  /** A checkout with a detached head, as a CI runner makes it. */
  async checkOut(folder: string, sha: string, { shallow }: { shallow: boolean }): Promise<void> {
    if (!shallow) await this.work.git('clone', '-q', '--shared', '--no-checkout', this.bare, folder);
    const repo = shallow ? await Repo.init(folder) : new Repo(folder);
    if (shallow) await repo.git('fetch', '-q', '--depth=1', `file://${this.bare}`, sha);
    await repo.git('remote', shallow ? 'add' : 'set-url', 'origin', this.url);
    await repo.git('checkout', '-q', '--detach', sha);
  }

  private async rewind(count: number): Promise<Step[]> {
    const line = this.line.slice(0, Math.max(this.settled, this.line.length - count));
    if (line.length < this.line.length) await this.work.git('reset', '-q', '--hard', line.at(-1)!.sha);
    return line;
  }

  private moveTo(line: Step[], move = line.at(-1)!): Commit {
    this.line = line;
    this.commits.push(move);
    this.emit('push', move);
    return move;
  }
}
