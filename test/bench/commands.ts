// The one-shot commands, beside the nomad CLI and the floor. They take turns, so that a slow minute hits all alike.
import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import PQueue from 'p-queue';
import { ANY, DROVER, exec, findProgram, type Nomad, startProxy, tempDir } from '../support/index.ts';
import { type FleetJob, VAR_FILE, variablesOf } from './fleet.ts';
import { type Figures, PATIENCE, type Scope, timed } from './measure.ts';
import { editByHand, emptyNomad, indexes, type Stage } from './stage.ts';

const CLI_SAMPLE = 40;
const CLI_AT_ONCE = 4;
const ADDED_DELAY = 50;

export async function measureHelp(figures: Figures): Promise<void> {
  for (let run = 0; run < 21; run++) {
    const [bare] = await timed(() => exec(process.execPath, ['-e', ''], { env: {} }));
    const [help, { stdout }] = await timed(() => exec(process.execPath, [DROVER, '--help'], { env: {} }));
    assert.match(stdout, /^Usage: drover/);
    figures.add('node', 0, bare);
    figures.add('help', 0, help);
  }
}

/** Runs `nomad job ARGS FILE` over a sample of the files, and scales the time to all of them. */
async function cli(scope: Scope, stage: Stage, nomad: Nomad, args: string[], expected: RegExp): Promise<number> {
  const program = await findProgram('nomad');
  const env = { ...nomad.env, HOME: tempDir(scope), CHECKPOINT_DISABLE: '1' };
  const one = async ({ file, vars }: FleetJob) => {
    const variables = [`-var-file=${join(stage.repo.dir, VAR_FILE)}`, `-var=team=${vars.team}`];
    const options = { cwd: join(stage.repo.dir, dirname(file)), env, timeout: PATIENCE };
    const { stdout } = await exec(program, ['job', ...args, ...variables, basename(file)], options);
    assert.match(stdout, expected);
  };
  const sample = stage.sample(CLI_SAMPLE);
  await exec(program, ['version'], { env });
  const [ms] = await timed(() => new PQueue({ concurrency: CLI_AT_ONCE }).addAll(sample.map((job) => () => one(job))));
  return (ms * stage.size) / sample.length;
}

async function floor(stage: Stage, ...args: string[]): Promise<number> {
  const script = join(import.meta.dirname, 'floor.js');
  const [ms, { stdout }] = await timed(() => exec(process.execPath, [script, ...args], { env: {}, timeout: PATIENCE }));
  assert.equal(Number(stdout), stage.size);
  return ms;
}

/** Deploys every job to an empty Nomad, and checks that with Nomad. */
export async function firstSync(scope: Scope, stage: Stage, nomad: Nomad): Promise<number> {
  const [ms, result] = await stage.drover(scope, nomad.address, 'sync --json');
  stage.expectAll(result, 'outcome', 'deployed');
  assert.equal((await nomad.api.jobs()).length, stage.size);
  return ms;
}

/** Each contender gets a new Nomad. Drover's last run is left to the caller, who goes on with that Nomad. */
export async function measureFirstSync(scope: Scope, stage: Stage, runs: number): Promise<void> {
  const sources = join(tempDir(scope), 'jobs.json');
  const toParse = stage.fleet.jobs.map((job) => ({ JobHCL: job.whole, Variables: variablesOf(job) }));
  writeFileSync(sources, JSON.stringify(toParse));
  const onEmpty = (name: string, work: (inner: Scope, nomad: Nomad) => Promise<number>) =>
    scope.within(async (inner) => stage.note(name, await work(inner, await emptyNomad(inner))));
  for (let run = 0; run < runs; run++) {
    await onEmpty('cli run', (inner, nomad) => cli(inner, stage, nomad, ['run', '-detach'], /registration successful/));
    await onEmpty('floor sync', (_, nomad) => floor(stage, 'sync', nomad.address, sources));
    if (run > 0) await onEmpty('first sync', (inner, nomad) => firstSync(inner, stage, nomad));
  }
}

async function drift(scope: Scope, stage: Stage, address: string): Promise<number> {
  const [ms, result] = await stage.drover(scope, address, 'drift --format json');
  stage.expectAll(result, 'drift', 'in-sync');
  return ms;
}

export async function measureUnchanged(scope: Scope, stage: Stage, nomad: Nomad, runs: number): Promise<void> {
  const before = await indexes(nomad.api);
  for (let run = 0; run < runs; run++) {
    stage.note('drift', await drift(scope, stage, nomad.address));
    const [ms, result] = await stage.drover(scope, nomad.address, 'sync --json');
    stage.expectAll(result, 'outcome', 'unchanged');
    stage.note('no-change sync', ms);
    stage.note('floor drift', await floor(stage, 'drift', nomad.address));
    stage.note('cli plan', await cli(scope, stage, nomad, ['plan', '-no-color'], /^Job: "/));
  }
  const proxy = await startProxy(scope, nomad.address);
  await drift(scope, stage, proxy.url);
  stage.note('drift requests', proxy.count(ANY));
  proxy.reset();
  stage.expectAll((await stage.drover(scope, proxy.url, 'sync --json'))[1], 'outcome', 'unchanged');
  stage.note('sync requests', proxy.count(ANY));
  assert.deepEqual(await indexes(nomad.api), before);
}

export async function measureSlowNetwork(scope: Scope, stage: Stage, nomad: Nomad, runs: number): Promise<void> {
  const proxy = await startProxy(scope, nomad.address);
  proxy.delay(ANY, ADDED_DELAY);
  for (let run = 0; run < runs; run++) stage.note('slow drift', await drift(scope, stage, proxy.url));
}

/** A `drift` that looked at nothing would be fast too, so it must also find the one job that was edited. */
export async function checkDriftIsSeen(scope: Scope, stage: Stage, nomad: Nomad): Promise<void> {
  const { id } = stage.fleet.jobs.at(-1)!;
  const { undo } = await editByHand(nomad.api, id);
  const [, result] = await stage.drover(scope, nomad.address, 'drift --format json');
  const drifted = result.json.jobs.filter((job) => job.drift !== 'in-sync').map((job) => job.id);
  assert.deepEqual([result.code, drifted], [2, [id]]);
  await undo();
}
