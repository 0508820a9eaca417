import { type FaultProxy, type Owner, type Running, spawnDrover, startProxy, tempDir } from '../support/index.ts';

export interface Surroundings {
  nomad: string;
  forge: string;
  env: Record<string, string>;
}

/** A place where `drover` runs: its own home, and its own ways to Nomad and the forge, so that faults can be aimed. */
export class Actor {
  /** Every process that it has had, oldest first. */
  readonly runs: Running[] = [];

  private constructor(
    private readonly t: Owner,
    readonly name: string,
    readonly nomad: FaultProxy,
    readonly forge: FaultProxy,
    private readonly env: Record<string, string>,
  ) {}

  static async create(t: Owner, name: string, around: Surroundings): Promise<Actor> {
    const [nomad, forge] = await Promise.all([startProxy(t, around.nomad), startProxy(t, around.forge)]);
    const env = { ...around.env, HOME: tempDir(t), NOMAD_ADDR: nomad.url, DROVER_FORGE_URL: forge.url };
    return new Actor(t, name, nomad, forge, env);
  }

  get process(): Running {
    return this.runs.at(-1)!;
  }

  get alive(): boolean {
    const { exitCode, signalCode } = this.process.child;
    return exitCode === null && signalCode === null;
  }

  /** By its own word. That is good enough to aim by, and nothing is judged by it. */
  get leading(): boolean {
    const { stderr } = this.process;
    return this.alive && stderr.lastIndexOf('"leading"') > stderr.lastIndexOf('"lost the lease');
  }

  start(args: string[], cwd?: string): Running {
    this.runs.push(spawnDrover(this.t, args, { cwd, env: this.env }));
    return this.process;
  }
}
