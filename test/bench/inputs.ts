// What the costliest inputs cost. docs/limits.md has the method and the figures.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import type { Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import { type Input, INPUTS, multiplied } from '../limits/inputs.ts';
import { DROVER, type Nomad, Repo, runDrover, startNomad, tempDir, writeFiles } from '../support/index.ts';
import { Scope } from './measure.ts';
import { costliestCalls } from './template-calls.ts';

const TARGET = { cpu: 2000, bytes: 300e6 };
const PATIENCE = 120_000;

/** Prints one line, and says whether the input got the right answer within the targets. */
async function measure(scope: Scope, nomad: Nomad, name: string, input: Input): Promise<boolean> {
  const dir = tempDir(scope);
  if (input.deployed) {
    await (await Repo.init(dir)).commit(input.deployed());
    const synced = await runDrover(scope, 'sync', { cwd: dir, env: nomad.env });
    if (synced.code !== 0) throw new Error(`"${name}" could not be deployed: ${synced.output.slice(-500)}`);
  }
  writeFiles(dir, input.files());
  const child = spawn(
    process.execPath,
    ['--import', join(import.meta.dirname, 'usage.js'), DROVER, input.command ?? 'render'],
    {
      cwd: dir,
      env: { PATH: process.env.PATH, HOME: dir, ...nomad.env },
      stdio: ['ignore', 'ignore', 'pipe', 'pipe'],
      timeout: PATIENCE,
      killSignal: 'SIGKILL',
    },
  );
  scope.teardown(() => void child.kill('SIGKILL'));
  const [said, usage, [code]] = await Promise.all([
    text(child.stderr!),
    text(child.stdio[3] as Readable),
    once(child, 'close'),
  ]);
  const { cpu = Infinity, stall = Infinity, bytes = Infinity } = JSON.parse(usage || '{}');
  const isRight = input.either
    ? code === 0 || (code === 1 && !/^\s+at /m.test(said))
    : input.refusal
      ? code === 1 && input.refusal.test(said)
      : code === 0;
  const isWithin = cpu < TARGET.cpu && bytes < TARGET.bytes;
  const figures = [`${(cpu / 1000).toFixed(2)} s`, `${(stall / 1000).toFixed(2)} s`, `${Math.round(bytes / 1e6)} MB`];
  const verdict = !isRight ? 'WRONG' : !isWithin ? 'MISSED' : code === 1 ? 'refused' : 'rendered';
  console.log(`${figures.map((figure) => figure.padStart(9)).join('')}  ${verdict.padEnd(8)}  ${name}`);
  if (!isRight) console.log(`    exit code ${code}: ${said.slice(0, 300).trim()}`);
  return isRight && isWithin;
}

/** Exits with 0 if every input whose name has one of `words` met its targets, and with 2 if not. */
export async function runInputs(words: string[]): Promise<number> {
  const isWanted = (name: string) => words.length === 0 || words.some((word) => name.includes(word));
  const inputs = [
    ...INPUTS.filter(([name]) => isWanted(name)),
    ...(isWanted('300 times') ? multiplied() : []),
    ...(isWanted('functions') ? await costliestCalls() : []),
  ];
  if (inputs.length === 0) {
    console.error('No input has such a name. Usage: npm run bench:inputs -- [PART OF A NAME...]');
    return 1;
  }
  const scope = new Scope();
  for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => scope.close().then(() => process.exit(130)));
  try {
    const nomad = await startNomad({ client: false });
    scope.teardown(() => nomad.stop());
    console.log(['CPU', 'Stall', 'Memory'].map((heading) => heading.padStart(9)).join(''));
    let missed = 0;
    for (const [name, input] of inputs)
      if (!(await scope.within((inner) => measure(inner, nomad, name, input)))) missed++;
    console.log(`\n${inputs.length - missed} of ${inputs.length} inputs met their targets.`);
    return missed > 0 ? 2 : 0;
  } finally {
    await scope.close();
  }
}
