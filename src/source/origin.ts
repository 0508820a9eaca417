/** Asks a repository's origin for what a clone lacks. The clone itself is never written to. */
import { setMaxListeners } from 'node:events';
import { join } from 'node:path';
import { DroverError, describeError, UnavailableError } from '../model/errors.js';
import type { Credentials } from './credentials.js';
import { BareRepository } from './bare.js';
import { CacheSlot } from './cache-slot.js';
import { complaint, type GitOptions, gitOutput, type GitResult, records, runGit } from './git.js';
import { runOnRemote } from './remote-command.js';
import { parseRemote, type Remote } from './remote.js';

const LIST_TIMEOUT = 20_000;
const FETCH_TIMEOUT = 3 * 60_000;
/** After one wait in vain, the other questions of a pass do not each wait again. */
const FAIL_FAST_FOR = 5000;
/** The settings by which a checkout reaches its origin. CI systems put their credentials there. */
const ACCESS_SETTINGS = '^(http\\.|credential\\.|core\\.sshcommand$)';

export interface OriginOptions extends Credentials {
  /** The clone or checkout. */
  readonly local: GitOptions;
  /** Null: the clone's own `origin`, if it has one. */
  readonly url: string | null;
  readonly cacheDir: string;
}

export class Origin {
  readonly local: GitOptions;
  readonly #closing = new AbortController();
  #remote: Promise<Remote | undefined> | undefined;
  #slot: CacheSlot | undefined;
  #mirror: Promise<BareRepository> | undefined;
  /** Fetches take turns. It never rejects. */
  #turn: Promise<unknown> = Promise.resolve();
  #outage: { readonly error: unknown; readonly until: number } | undefined;

  constructor(private readonly options: OriginOptions) {
    setMaxListeners(0, this.#closing.signal);
    this.local = { ...options.local, signal: this.#closing.signal };
  }

  /** The output of `git ls-remote --symref`. Without an origin, it lists the clone's own refs. */
  async list(patterns: readonly string[]): Promise<string> {
    const remote = await this.remote();
    const args = ['ls-remote', '--symref', '--', remote?.url ?? '.', ...patterns];
    if (!remote) return (await gitOutput(args, { ...this.local, env: { GIT_ALLOW_PROTOCOL: 'file' } })).toString();
    return this.#orFailFast(async () =>
      this.#outputOf(await this.#run(args, { ...this.local, timeout: LIST_TIMEOUT })),
    );
  }

  /** Brings the mirror up to date: every branch, and those of `commits` that the origin has on none. No file is fetched. */
  fetch(commits: readonly string[]): Promise<void> {
    const fetching = this.#turn.then(async () => {
      if (!(await this.remote())) return;
      // A server that hangs is found out sooner by the small question.
      await this.list(['HEAD']);
      await this.#orFailFast(() => this.#fetchNow(commits));
    });
    this.#turn = fetching.catch(() => undefined);
    return fetching;
  }

  /** A repository that has the clone's objects and the mirror's, and that may be written to. */
  async combined(): Promise<GitOptions> {
    const [{ options }, objects] = await Promise.all([
      this.#openMirror(),
      gitOutput(['rev-parse', '--path-format=absolute', '--git-path', 'objects'], this.local),
    ]);
    // Quoted, since a colon would otherwise part two folders.
    const GIT_ALTERNATE_OBJECT_DIRECTORIES = JSON.stringify(objects.toString().trimEnd());
    return { ...options, env: { ...options.env, GIT_ALTERNATE_OBJECT_DIRECTORIES }, signal: this.#closing.signal };
  }

  /** Runs a command in the combined repository, and lets it fetch the files that it needs. */
  async runFetching(args: readonly string[]): Promise<GitResult> {
    const repository = await this.combined();
    return (await this.remote()) ? this.#run(args, await this.#withSettings(repository)) : runGit(args, repository);
  }

  remote(): Promise<Remote | undefined> {
    const { url, local } = this.options;
    return (this.#remote ??= url === null ? readOrigin(local.cwd) : Promise.resolve(parseRemote(url, process.cwd())));
  }

  async close(): Promise<void> {
    this.#closing.abort(new UnavailableError('Drover is stopping'));
    await this.#turn;
    this.#slot?.release();
  }

  async #fetchNow(commits: readonly string[]): Promise<void> {
    const mirror = await this.#openMirror();
    const options = await this.#withSettings({ ...mirror.options, signal: this.#closing.signal });
    const fetch = [
      'fetch',
      '--verbose',
      '--no-tags',
      '--no-recurse-submodules',
      '--update-shallow',
      '--filter=blob:none',
    ];
    this.#outputOf(await this.#run([...fetch, '--prune', 'origin', '+refs/heads/*:refs/heads/*'], options));
    for (const sha of commits) {
      if (await hasCommit(mirror.options, sha)) continue;
      // A commit that is on no branch may be served or not. Either way, the branches were.
      await this.#run([...fetch, 'origin', sha], options);
    }
  }

  /** It is made anew by each process, so that nothing that a killed one left can be in the way. */
  #openMirror(): Promise<BareRepository> {
    const open = async (): Promise<BareRepository> => {
      const url = (await this.remote())?.url ?? '';
      this.#slot ??= new CacheSlot(this.options.cacheDir, `history of ${url}`);
      const mirror = new BareRepository(join(this.#slot.dir, 'history.git'));
      await mirror.create(url);
      return mirror;
    };
    const reopen = (mirror: BareRepository): BareRepository | Promise<BareRepository> =>
      mirror.exists ? mirror : open();
    return (this.#mirror = this.#mirror ? this.#mirror.then(reopen, open) : open());
  }

  async #withSettings(repository: GitOptions): Promise<GitOptions> {
    const args = ['config', '--local', '--includes', '--null', '--get-regexp', ACCESS_SETTINGS];
    const settings = records((await runGit(args, this.local)).stdout).map((entry): [string, string] => {
      const [key = '', ...value] = entry.split('\n');
      return [key, value.length > 0 ? value.join('\n') : 'true'];
    });
    return { ...repository, config: [...(repository.config ?? []), ...settings], timeout: FETCH_TIMEOUT };
  }

  async #run(args: readonly string[], repository: GitOptions): Promise<GitResult> {
    const remote = await this.remote();
    if (!remote) throw new DroverError('the repository has no origin');
    return runOnRemote(args, remote, this.options, repository);
  }

  #outputOf(result: GitResult): string {
    if (result.code === 0) return result.stdout.toString();
    throw new UnavailableError(complaint(result));
  }

  async #orFailFast<T>(ask: () => Promise<T>): Promise<T> {
    if (this.#outage && this.#outage.until > performance.now()) throw this.#outage.error;
    const started = performance.now();
    try {
      return await ask();
    } catch (cause) {
      const error = new UnavailableError(`the origin cannot be asked: ${describeError(cause)}`);
      if (performance.now() - started > 1000) this.#outage = { error, until: performance.now() + FAIL_FAST_FOR };
      throw error;
    }
  }
}

export async function hasCommit(repository: GitOptions, sha: string): Promise<boolean> {
  return (await runGit(['cat-file', '-t', sha], repository)).stdout.toString() === 'commit\n';
}

export async function readOrigin(cwd: string): Promise<Remote | undefined> {
  // This applies url.*.insteadOf, contacts nobody, and repeats the name if there is no such remote.
  const address = (await gitOutput(['ls-remote', '--get-url', 'origin'], { cwd })).toString().trim();
  return address === 'origin' ? undefined : parseRemote(address, cwd);
}
