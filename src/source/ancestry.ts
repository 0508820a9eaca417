/** Answers questions about one commit's history from the clone, and from its origin where the clone cannot. */
import { readFile } from 'node:fs/promises';
import PQueue from 'p-queue';
import { UnavailableError } from '../model/errors.js';
import type { Ancestry, Branches } from '../model/history.js';
import { isSha } from '../model/identity.js';
import type { Snapshot, History } from '../model/snapshot.js';
import { complaint, type GitOptions, gitOutput, records, runGit } from './git.js';
import { hasCommit, type Origin } from './origin.js';

const MOST_ANCESTORS = 50;
/** A mass prune asks about each job's file. */
const processes = new PQueue({ concurrency: 8 });

/** Where a snapshot's commit came from. */
export interface Checkout {
  readonly branch: string | null;
  /** The full name of the ref that Drover follows, or `HEAD`. Null for a checkout. */
  readonly followed: string | null;
}

export class GitHistory implements History {
  /** What has been found out. History does not change, but a failure may pass, so none is kept. */
  readonly #answers = new Map<string, Promise<unknown>>();

  constructor(
    private readonly origin: Origin,
    readonly sha: string,
    private readonly checkout: Checkout,
    /** The repository that has the commit, where the clone may not. */
    private readonly home?: GitOptions,
  ) {}

  async filesAt(sha: string, snapshot: Snapshot, options = { lasting: false }): Promise<Snapshot> {
    // A shallow clone gets the commit with the history that it borrows.
    await this.compareWith(sha);
    return (await import('./merge.js')).earlierSnapshot(this.origin, snapshot, {
      ours: this.sha,
      theirs: sha,
      ...options,
    });
  }

  async resolve(start: string): Promise<string | null> {
    if (!/^[\da-f]{7,64}$/i.test(start)) return null;
    const { code, stdout } = await this.origin.runFetching(['rev-parse', '--verify', `${start}^{commit}`]);
    return code === 0 ? stdout.toString().trim() : null;
  }

  at(sha: string): History {
    return new GitHistory(this.origin, sha, { branch: null, followed: null }, this.home);
  }

  ancestors(): Promise<readonly string[]> {
    return this.#once('ancestors', async () => {
      // The raw header names the true parents, which a shallow clone otherwise hides.
      const args = ['rev-list', '--header', `--max-count=${MOST_ANCESTORS}`, this.sha, '--'];
      const headers = records(await gitOutput(args, this.home ?? this.origin.local)).map((one) => one.split('\n\n')[0]);
      const parents = headers.flatMap((header) => header?.match(/(?<=^parent )[0-9a-f]+$/gm) ?? []);
      return [...new Set(parents)].slice(0, MOST_ANCESTORS);
    });
  }

  async compareWith(sha: string): Promise<Ancestry> {
    if (sha === this.sha) return 'same';
    if (!isSha(sha)) return 'absent';
    try {
      if ((await this.ancestors()).includes(sha)) return 'newer';
      return await this.#once(`compare ${sha}`, () => this.#compare(sha));
    } catch {
      return 'unknown';
    }
  }

  async tipOf(branch: string): Promise<string | null> {
    const ref = `refs/heads/${branch}`;
    const listing = (await this.origin.remote()) ? await this.origin.list([ref]).catch(() => null) : null;
    return (
      listing
        ?.split('\n')
        .find((line) => line.endsWith(`\t${ref}`))
        ?.split('\t')[0] ?? null
    );
  }

  async branches(): Promise<Branches | null> {
    const { branch, followed } = this.checkout;
    const patterns = ['HEAD', 'refs/heads/*', ...(followed === null ? [] : [followed, `${followed}^{}`])];
    const listing = await this.origin.list(patterns).catch(() => null);
    if (listing === null) return null;
    const tips = new Map(
      [...listing.matchAll(/^([0-9a-f]+)\t(.+?)(\^\{\})?$/gm)].map(([, sha, ref = '']) => [ref, sha]),
    );
    const heads = [...tips.keys()].filter((ref) => ref.startsWith('refs/heads/'));
    // A checkout's own HEAD says only what is checked out.
    const main = (await this.origin.remote())
      ? /^ref: (\S+)\tHEAD$/m.exec(listing)?.[1]
      : heads.find((ref) => /^refs\/heads\/(main|master)$/.test(ref));
    return {
      names: heads.map((ref) => ref.slice('refs/heads/'.length)),
      isTip: (followed === null ? heads : [followed]).some((ref) => tips.get(ref) === this.sha),
      isDefault: branch === null ? tips.get(main ?? '') === this.sha : main === `refs/heads/${branch}`,
    };
  }

  async branchesWith(sha: string): Promise<readonly string[]> {
    const args = ['for-each-ref', '--format=%(refname)', '--contains', sha, 'refs/heads', 'refs/remotes/origin'];
    const namesIn = async (repository: GitOptions): Promise<string[]> =>
      (await runGit(args, repository)).stdout.toString().match(/(?<=^refs\/(heads|remotes\/origin)\/)(?!HEAD$).+/gm) ??
      [];
    const known = await namesIn(this.origin.local);
    return known.length > 0 ? known : namesIn(await this.#widened([sha]));
  }

  isPushed(): Promise<boolean> {
    const args = ['for-each-ref', '--count=1', '--contains', this.sha, 'refs/remotes'];
    return runGit(args, this.origin.local).then(({ stdout }) => stdout.length > 0);
  }

  changesSince(sha: string): Promise<ReadonlySet<string>> {
    const args = ['diff-tree', '-r', '-z', '--name-only', '--no-renames', '--ignore-submodules=none', sha, this.sha];
    return this.#once(`changes ${sha}`, async () => new Set(records(await this.#ask(args))));
  }

  async commitsSince(sha: string): Promise<readonly string[]> {
    if ((await this.ancestors())[0] === sha) return [this.sha];
    if ((await this.compareWith(sha)) !== 'newer') return [];
    const args = ['rev-list', '--reverse', '--ancestry-path', `${sha}..${this.sha}`, '--'];
    return (await gitOutput(args, await this.#whole())).toString().split('\n').filter(isSha);
  }

  lastChangeTo(file: string): ReturnType<History['lastChangeTo']> {
    return this.#once(`change ${file}`, async () => {
      const repository = await this.#whole();
      const args = ['--literal-pathspecs', 'rev-list', '-1', this.sha, '--', file];
      const sha = (await processes.add(() => gitOutput(args, repository))).toString().trim();
      if (sha === '') return null;
      const parent = await this.#once(`parent ${sha}`, async () => {
        const line = await gitOutput(['rev-list', '-1', '--parents', sha, '--'], repository);
        return line.toString().trim().split(' ')[1];
      });
      return parent === undefined ? null : { sha, parent };
    });
  }

  async fileAt(sha: string, file: string): Promise<Uint8Array | undefined> {
    const entry = await this.#ask(['--literal-pathspecs', 'ls-tree', '-z', '--full-tree', sha, '--', file]);
    const id = /^\d+ blob ([0-9a-f]+)\t/.exec(entry.toString())?.[1];
    return id === undefined ? undefined : this.#ask(['cat-file', 'blob', id]);
  }

  async mergedWith(sha: string, snapshot: Snapshot): Promise<Snapshot> {
    const isAtHand = !(await isShallow(this.origin.local)) && (await hasCommit(this.origin.local, sha));
    if (!isAtHand) await this.#widened([sha]);
    const { mergeSnapshot } = await import('./merge.js');
    const merge = await mergeSnapshot(this.origin, snapshot, { ours: this.sha, theirs: sha });
    const history = new GitHistory(this.origin, merge.sha, this.checkout, await this.origin.combined());
    return { ...merge.snapshot, history };
  }

  async #compare(sha: string): Promise<Ancestry> {
    const first = await compareCommits(this.home ?? this.origin.local, this.sha, sha);
    if (first !== 'unknown') return first;
    const repository = await this.#widened([sha]);
    const second = await compareCommits(repository, this.sha, sha);
    if (second !== 'unknown') return second;
    const isWhole =
      !(await isShallow(repository)) && (await runGit(['rev-list', '--count', this.sha], repository)).code === 0;
    if (isWhole) return 'absent';
    throw new UnavailableError('the history is incomplete');
  }

  /** A repository that has all of this commit's ancestors. */
  async #whole(): Promise<GitOptions> {
    if (this.home) return this.home;
    const { local } = this.origin;
    return (await this.#once('shallow', () => isShallow(local))) ? this.#widened([]) : local;
  }

  async #widened(commits: readonly string[]): Promise<GitOptions> {
    const { origin } = this;
    await this.#once(`fetch ${commits.join()}`, async () => {
      // The commits at which a shallow clone ends may be on no branch, as a pull request's merge commit is not.
      const file = await gitOutput(['rev-parse', '--path-format=absolute', '--git-path', 'shallow'], origin.local);
      const ends = (await readFile(file.toString().trimEnd(), 'utf8').catch(() => '')).split('\n').filter(isSha);
      await origin.fetch([...commits, ...ends.slice(0, 4)]);
    });
    return origin.combined();
  }

  /** The output of a command that fails, and does not answer wrongly, where an object is missing. */
  #ask(args: readonly string[]): Promise<Buffer> {
    return processes.add(async () => {
      const first = await runGit(args, this.home ?? this.origin.local);
      if (first.code === 0) return first.stdout;
      await this.#widened([]);
      const second = await this.origin.runFetching(args);
      if (second.code === 0) return second.stdout;
      throw new UnavailableError(complaint(second));
    });
  }

  #once<T>(question: string, answer: () => Promise<T>): Promise<T> {
    let known = this.#answers.get(question) as Promise<T> | undefined;
    if (!known) {
      this.#answers.set(question, (known = answer()));
      known.catch(() => this.#answers.delete(question));
    }
    return known;
  }
}

async function isShallow(repository: GitOptions): Promise<boolean> {
  return (await gitOutput(['rev-parse', '--is-shallow-repository'], repository)).toString().trim() === 'true';
}

/** How commit `ours` stands to `theirs`, as far as this repository can tell. */
async function compareCommits(repository: GitOptions, ours: string, theirs: string): Promise<Ancestry> {
  const args = ['rev-list', '--left-right', '--count', `${ours}...${theirs}`, '--'];
  const { code, stdout } = await processes.add(() => runGit(args, repository));
  if (code !== 0) return 'unknown';
  const [onlyOurs, onlyTheirs] = stdout.toString().split('\t').map(Number);
  if (onlyTheirs === 0) return 'newer';
  if (onlyOurs === 0) return 'older';
  return (await isShallow(repository)) ? 'unknown' : 'diverged';
}
