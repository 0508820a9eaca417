import assert from 'node:assert/strict';
import { join } from 'node:path';
import { type Nomad, type NomadApi, Repo, type Result, spawnDrover, startNomad, tempDir } from '../support/index.ts';
import { type Fleet, type FleetJob, makeFleet } from './fleet.ts';
import { type Figures, PATIENCE, type Scope, timed } from './measure.ts';

/** One size of the benchmark: its jobs, in a checkout. */
export class Stage {
  private constructor(
    readonly size: number,
    readonly fleet: Fleet,
    readonly repo: Repo,
    private readonly figures: Figures,
  ) {}

  static async build(scope: Scope, size: number, figures: Figures): Promise<Stage> {
    const fleet = makeFleet(size);
    const repo = await Repo.init(join(tempDir(scope), 'jobs'));
    // Git would otherwise pack in the background, during someone's turn and past the end of the run.
    await repo.git('config', 'gc.auto', '0');
    await repo.commit(fleet.files);
    await repo.git('gc', '--quiet');
    return new Stage(size, fleet, repo, figures);
  }

  note(name: string, value: number): void {
    this.figures.add(name, this.size, value);
  }

  /** `count` jobs, spread evenly over the kinds and the teams. */
  sample(count: number): FleetJob[] {
    const { jobs } = this.fleet;
    return Array.from({ length: Math.min(count, jobs.length) }, (_, at) => jobs[(at * 37) % jobs.length]);
  }

  /** Times the built command from spawn to exit: a new process, with an empty home folder. */
  drover(scope: Scope, address: string, args: string): Promise<[number, Result]> {
    const env = { NOMAD_ADDR: address, HOME: tempDir(scope) };
    return timed(() => {
      const running = spawnDrover(scope, args, { cwd: this.repo.dir, env });
      const hung = setTimeout(() => running.child.kill('SIGKILL'), PATIENCE);
      return running.done.finally(() => clearTimeout(hung));
    });
  }

  /** Throws unless the command succeeded, and said `value` of every job. */
  expectAll(result: Result, field: string, value: string): void {
    assert.equal(result.code, 0, result.output.slice(-2000));
    assert.equal(result.json.jobs.filter((job) => job[field] === value).length, this.size, `not every job is ${value}`);
  }
}

/** A Nomad with nothing in it. */
export async function emptyNomad(scope: Scope): Promise<Nomad> {
  const nomad = await startNomad();
  scope.teardown(() => nomad.stop());
  return nomad;
}

/** The `JobModifyIndex` of every job: equal before and after means that nothing was registered. */
export async function indexes(api: NomadApi): Promise<number[]> {
  return (await api.jobs()).map((job) => job.JobModifyIndex);
}

/** Edits a job behind Drover's back. Returns when Nomad took the edit, and the way to undo it. */
export async function editByHand(api: NomadApi, id: string): Promise<{ at: number; undo(): Promise<unknown> }> {
  const job = await api.job(id);
  const at = performance.now();
  await api.post('/v1/jobs', { Job: { ...job, Meta: { edited: 'by hand' } } });
  return { at, undo: () => api.post('/v1/jobs', { Job: job }) };
}
