// The benchmark. docs/performance.md has the method and the figures.
import { availableParallelism, cpus, loadavg, totalmem } from 'node:os';
import { parseArgs } from 'node:util';
import { findProgram, type Nomad, nomadVersion, startGitea } from '../support/index.ts';
import * as commands from './commands.ts';
import { Scene } from './latency.ts';
import { Figures, Scope } from './measure.ts';
import { measureSources } from './sources.ts';
import { emptyNomad, Stage } from './stage.ts';
import { report, targetsOf, verdictOn } from './targets.ts';
import { measureCommits, measureFirstDeploy, measureIdle } from './upkeep.ts';
import { measureVariables } from './variables.ts';

const PARTS = [
  'help',
  'first',
  'deploy',
  'unchanged',
  'slow',
  'latency',
  'takeover',
  'idle',
  'commits',
  'variables',
  'sources',
] as const;
type Part = (typeof PARTS)[number];

const USAGE = `Usage: npm run bench -- [--sizes 100,1000,10000] [--only ${PARTS.join(',')}]`;
const LARGEST = 100_000;

/** The size at which each of these has its target. They run at no other, unless asked for by name. */
const ONLY_AT: Partial<Record<Part, number[]>> = {
  slow: [1000],
  takeover: [1000],
  commits: [1000],
  variables: [1000],
  sources: [1000],
  deploy: [1000, 10_000],
  latency: [1000, 10_000],
  idle: [1000, 10_000],
};

interface Plan {
  sizes: number[];
  wants(part: Part, size: number): boolean;
}

function readPlan(args: string[]): Plan {
  const options = {
    sizes: { type: 'string', default: '100,1000,10000' },
    only: { type: 'string', multiple: true },
  } as const;
  const { values } = parseArgs({ args, options });
  const sizes = [...new Set(values.sizes.split(',').map(Number))];
  if (!sizes.every((size) => Number.isInteger(size) && size >= 10 && size <= LARGEST)) {
    throw new Error(`--sizes takes whole numbers from 10 to ${LARGEST}, not "${values.sizes}"`);
  }
  const only = values.only?.flatMap((names) => names.split(','));
  const unknown = only?.find((name) => !PARTS.includes(name as Part));
  if (unknown !== undefined) throw new Error(`there is no part named "${unknown}"`);
  return { sizes, wants: (part, size) => (only ? only.includes(part) : (ONLY_AT[part]?.includes(size) ?? true)) };
}

async function measureOperator(
  scope: Scope,
  stage: Stage,
  nomad: Nomad,
  wants: (part: Part) => boolean,
): Promise<void> {
  const gitea = await startGitea();
  scope.teardown(() => gitea.stop());
  const scene = await Scene.set(scope, stage, nomad, gitea);
  const operator = await scene.startReplica();
  if (wants('latency')) {
    await scene.measureDrift(operator, 5);
    await scene.measurePushes(operator, 5);
    stage.note('memory', (await operator.memory()).peak);
  }
  if (wants('takeover')) await scene.measureTakeover(operator, 3);
}

/** The parts that change the jobs come last. */
async function measureSize(scope: Scope, size: number, plan: Plan, figures: Figures): Promise<void> {
  const wants = (part: Part) => plan.wants(part, size);
  const part = async (names: Part[], work: (inner: Scope) => Promise<void>) => {
    if (!names.some(wants)) return;
    console.error(`${size} jobs: ${names.filter(wants).join(', ')}`);
    await scope.within(work);
  };
  await part(['variables'], (inner) => measureVariables(inner, size, figures));
  const large = size > 2000;
  const stage = await Stage.build(scope, size, figures);
  await part(['first'], (inner) => commands.measureFirstSync(inner, stage, large ? 1 : 3));
  await part(['deploy'], (inner) => measureFirstDeploy(inner, stage));
  await part(['sources'], (inner) => measureSources(inner, stage));
  if (!PARTS.some((name) => !['help', 'deploy', 'variables', 'sources'].includes(name) && wants(name))) return;
  const nomad = await emptyNomad(scope);
  const first = await commands.firstSync(scope, stage, nomad);
  stage.note('first sync', first);
  await part(['unchanged'], (inner) => commands.measureUnchanged(inner, stage, nomad, large ? 3 : 5));
  await part(['slow'], (inner) => commands.measureSlowNetwork(inner, stage, nomad, 3));
  if (wants('unchanged') || wants('slow')) await commands.checkDriftIsSeen(scope, stage, nomad);
  await part(['latency', 'takeover'], (inner) => measureOperator(inner, stage, nomad, wants));
  await part(['idle'], (inner) => measureIdle(inner, stage, nomad));
  await part(['commits'], (inner) => measureCommits(inner, stage, nomad));
}

async function measure(scope: Scope, plan: Plan, figures: Figures): Promise<void> {
  await findProgram('nomad');
  if (plan.wants('help', 0)) await commands.measureHelp(figures);
  for (const size of plan.sizes) {
    if (!PARTS.some((part) => part !== 'help' && plan.wants(part, size))) continue;
    await scope.within((inner) => measureSize(inner, size, plan, figures));
  }
}

/** Exits with 0 if no target was missed, 2 if one was, and 1 if something went wrong. */
export async function runBench(args: string[]): Promise<number> {
  let plan: Plan;
  try {
    plan = readPlan(args);
  } catch (error) {
    console.error(`${(error as Error).message}\n${USAGE}`);
    return 1;
  }
  const [scope, figures, started] = [new Scope(), new Figures(), Date.now()];
  const machine = `${availableParallelism()} cores (${cpus()[0]?.model}), ${Math.round(totalmem() / 2 ** 30)} GiB`;
  console.log(`Node ${process.versions.node}, Nomad ${nomadVersion()}, ${machine}, load ${loadavg()[0].toFixed(2)}`);
  const interrupted = new Promise<number>((resolve) => {
    for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, () => resolve(130));
  });
  const measured = measure(scope, plan, figures).then(() =>
    targetsOf(figures).some((target) => verdictOn(target) === 'MISSED') ? 2 : 0,
  );
  const code = await Promise.race([measured, interrupted]).catch((error) => {
    console.error(error);
    return 1;
  });
  await scope.close();
  const ending = code === 0 || code === 2 ? 'Finished' : 'INCOMPLETE: stopped';
  console.log(`\n${report(figures, plan.sizes)}\n\n${ending} after ${Math.round((Date.now() - started) / 1000)} s.`);
  return code;
}
