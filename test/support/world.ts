import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import PQueue from 'p-queue';
import { type Args, type Result, runDrover, type Running, type RunOptions, spawnDrover } from './command.ts';
import { type GiteaRepo, sharedGitea } from './gitea.ts';
import type { NomadApi } from './nomad-api.ts';
import { type Nomad, type NomadOptions, type OwnNomad, sharedNomad, startNomad } from './nomad.ts';
import { type FaultProxy, startProxy } from './proxy.ts';
import { type Files, type Owner, Repo, tempDir } from './repo.ts';

/** What one test works in: a Nomad namespace of its own in every region, a checkout, and the built command. */
export class World {
  /** The API, in this world's namespace. */
  readonly eu: NomadApi;
  readonly us: NomadApi;
  /** The environment of every later command. Change it freely. */
  readonly env: Record<string, string | undefined>;

  constructor(
    private readonly t: Owner,
    readonly nomad: Nomad,
    readonly namespace: string,
    readonly repo: Repo,
    /** HOME, and a place for files outside the checkout. Tasks may read and write here. */
    readonly tmp: string,
  ) {
    this.eu = nomad.api.with({ region: 'eu', namespace });
    this.us = nomad.api.with({ region: 'us', namespace });
    this.env = { ...nomad.env, NOMAD_NAMESPACE: namespace, DROVER_LEDGER_NAMESPACE: namespace, HOME: tmp };
  }

  get dir(): string {
    return this.repo.dir;
  }

  commit(files?: Files, message?: string): Promise<string> {
    return this.repo.commit(files, message);
  }

  /** Runs `drover` in the checkout. */
  drover(args: Args, options?: RunOptions): Promise<Result> {
    return runDrover(this.t, args, this.options(options));
  }

  /** Starts `drover` in the checkout. It is killed when the test ends. */
  spawn(args: Args, options?: RunOptions): Running {
    return spawnDrover(this.t, args, this.options(options));
  }

  /** `drover sync --json` */
  sync(...flags: string[]): Promise<Result> {
    return this.drover(['sync', '--json', ...flags]);
  }

  /** Sets the scene: commits, syncs, and throws unless that succeeds. */
  async deploy(files: Files, ...flags: string[]): Promise<Result> {
    await this.commit(files);
    const result = await this.sync(...flags);
    if (result.code !== 0) throw new Error(`sync exited with ${result.code}:\n${result.output}`);
    return result;
  }

  /** Gives the checkout an origin on Gitea. Later commits are pushed, and later commands report there. */
  async publish(options?: { private?: boolean }): Promise<GiteaRepo> {
    const remote = await (await sharedGitea()).createRepo(options);
    await this.repo.setOrigin(remote.cloneUrl, remote.pushUrl);
    Object.assign(this.env, remote.env);
    return remote;
  }

  /** Sends later commands to Nomad through a fault proxy. `eu` and `us` still go direct. */
  async proxy(): Promise<FaultProxy> {
    const proxy = await startProxy(this.t, this.nomad.address);
    this.env.NOMAD_ADDR = proxy.url;
    return proxy;
  }

  /** One more namespace in every region, purged when the test ends. */
  addNamespace(): Promise<string> {
    return createNamespace(this.t, this.nomad);
  }

  private options(options: RunOptions = {}): RunOptions {
    return { cwd: this.dir, ...options, env: { ...this.env, ...options.env } };
  }
}

async function createNamespace(t: Owner, nomad: Nomad): Promise<string> {
  const namespace = `t-${randomUUID().slice(0, 8)}`;
  // Nomad 1.6 creates a namespace in the region of the agent that is asked, whatever the request says.
  const apis = Object.entries(nomad.addresses).map(([region, address]) =>
    nomad.api.with({ address, region, namespace }),
  );
  await Promise.all(apis.map((api) => api.post(`/v1/namespace/${namespace}`, { Name: namespace })));
  // The test may have killed a region. Its tasks then end with its agent.
  t.teardown(async () => void (await Promise.allSettled(apis.map((api) => api.purgeAll()))));
  return namespace;
}

// ava starts all the tests of a file at once. Each task costs a Nomad executor, so only a few worlds exist at a time.
const turns = new PQueue({ concurrency: Number(process.env.DROVER_TEST_WORLDS ?? 4) });
const admitted = new WeakMap<Owner, Promise<void>>();

function takeTurn(t: Owner): Promise<void> {
  if (!admitted.has(t)) {
    const ended = new Promise<void>((end) => t.teardown(() => end()));
    const turn = new Promise<void>((admit) => {
      void turns.add(() => {
        admit();
        return ended;
      });
    });
    admitted.set(t, turn);
  }
  return admitted.get(t)!;
}

/** A Nomad for one test alone: for garbage collection, scarce capacity, or killing a region. */
export async function privateNomad(t: Owner, options?: NomadOptions): Promise<OwnNomad> {
  await takeTurn(t);
  const nomad = await startNomad(options);
  t.teardown(() => nomad.stop());
  return nomad;
}

export interface WorldOptions {
  /** Default: the shared two-region Nomad. */
  nomad?: Nomad;
  /** The first commit. */
  files?: Files;
}

export async function createWorld(t: Owner, options: WorldOptions = {}): Promise<World> {
  await takeTurn(t);
  const nomad = options.nomad ?? (await sharedNomad());
  const repo = await Repo.init(join(tempDir(t), 'jobs'));
  const tmp = tempDir(t);
  const world = new World(t, nomad, await createNamespace(t, nomad), repo, tmp);
  if (options.files) await world.commit(options.files);
  return world;
}
