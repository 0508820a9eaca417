// The repository: its branch, all that was ever pushed to it, and the checkouts that CI makes of it.
import { EventEmitter } from 'node:events';
import { posix } from 'node:path';
import PQueue from 'p-queue';
import { exec, type FaultProxy, type Files, type Owner, PLAIN_GIT, startProxy, tempDir } from '../support/index.ts';
import { isGuest, PARKED, subjectsOf } from './cast.ts';
import type { Dice } from './dice.ts';
import type { Commit } from './evidence.ts';
import { filesOf, type Props } from './files.ts';
import { GitServer } from './git-server.ts';
import type { Draft } from './story.ts';

interface Step extends Commit {
  draft: Draft;
}

const DAY = 86_400;

const data = (text: string) => `data ${Buffer.byteLength(text)}\n${text}\n`;

/** In the language of `git fast-import`, which prints the commit's id. */
function commitOf(files: Files, parent: string | undefined, message: string, date: number): string {
  const head = `commit refs/heads/main\nmark :1\ncommitter Test <test@example.com> ${date} +0000\n${data(message)}`;
  const tree = Object.entries(files).map(([path, text]) => `M 644 inline ${posix.normalize(path)}\n${data(`${text}`)}`);
  return `${head}${parent ? `from ${parent}\n` : ''}deleteall\n${tree.join('')}\nget-mark :1\n`;
}

export class Origin extends EventEmitter<{ push: [Commit] }> {
  /** Every move of the branch. */
  readonly commits: Step[] = [];
  /** The tip and its ancestors, oldest first. */
  line: Step[] = [];
  proxy!: FaultProxy;
  /** When the server was down. */
  readonly outages: { at: number; until: number }[] = [];
  private server!: GitServer;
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
    this.server = new GitServer(tempDir(t));
    await this.server.open(t);
    this.proxy = await startProxy(t, this.server.url);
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

  /** The guests that only those commits had, and the parked job if one of them took it out of its folder. */
  get stranded(): string[] {
    const guestsIn = (steps: Step[]) => steps.flatMap(({ draft }) => Object.keys(draft.revisions).filter(isGuest));
    const known = new Set(guestsIn(this.line));
    const wasUnparked = this.dropped.some(({ draft }) => draft.folders[PARKED] === 'jobs');
    return [...new Set(guestsIn(this.dropped))].filter((id) => !known.has(id)).concat(wasUnparked ? PARKED : []);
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
      const line = this.lineWithout(replacing);
      const parent = line.at(-1);
      const draft = next(parent?.draft as Draft);
      const files = await filesOf(draft, this.props);
      const at = Date.now();
      const date = Math.floor(at / 1000) + (this.dice.chance(30) ? this.dice.between(-DAY, DAY) : 0);
      const sha = await this.server.write(commitOf(files, parent?.sha, `Change ${this.commits.length + 1}`, date));
      const wants = Object.entries(draft.revisions).flatMap(([id, is]) => subjectsOf(id).map((one) => [one, is]));
      const step = { sha, parent: parent?.sha, at, wants: Object.fromEntries(wants), slip: draft.slip?.name };
      return this.moveTo([...line, { ...step, draft }]);
    });
  }

  /** Force-pushes the branch back. Undefined if this round has no commit to drop. */
  reset(count: number): Promise<Commit | undefined> {
    return this.pushing.add(async () => {
      const [line, at] = [this.lineWithout(count), Date.now()];
      if (line.length === this.line.length) return undefined;
      await this.server.write(`reset refs/heads/main\nfrom ${line.at(-1)!.sha}\n`);
      return this.moveTo(line, { ...line.at(-1)!, at });
    });
  }

  /** A checkout with a detached head, as a CI runner makes it. */
  async checkOut(folder: string, sha: string, { shallow }: { shallow: boolean }): Promise<void> {
    const fetch = shallow
      ? 'git init -q "$1"; git -C "$1" fetch -q --depth=1 "file://$2" "$3"; git -C "$1" remote add origin "$4"'
      : 'git clone -q --shared --no-checkout "$2" "$1"; git -C "$1" remote set-url origin "$4"';
    const args = [
      '-ec',
      `${fetch}; git -C "$1" checkout -q --detach "$3"`,
      'sh',
      folder,
      this.server.folder,
      sha,
      this.url,
    ];
    await exec('sh', args, { env: { PATH: process.env.PATH, ...PLAIN_GIT } });
  }

  private lineWithout(count: number): Step[] {
    return this.line.slice(0, Math.max(this.settled, this.line.length - count));
  }

  private moveTo(line: Step[], move = line.at(-1)!): Commit {
    this.line = line;
    this.commits.push(move);
    this.emit('push', move);
    return move;
  }
}
