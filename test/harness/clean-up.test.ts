import { spawn } from 'node:child_process';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import test from 'ava';
import {
  createWorld,
  eventually,
  exec,
  FOREVER,
  freePort,
  good,
  privateNomad,
  ROOT,
  tempDir,
} from '../support/index.ts';
import { tally } from '../support/run.ts';

/** A zombie has ended; in a container there may be nobody to reap it. */
async function isAlive(pid: string): Promise<boolean> {
  const state = await exec('ps', ['-o', 'stat=', '-p', pid]).catch(() => undefined);
  return state !== undefined && !state.stdout.trim().startsWith('Z');
}

const taskThatTellsItsPid = (file: string) => good('web', { script: `echo $$ > ${file}; ${FOREVER}` });
const pidIn = (file: string) => eventually(() => existsSync(file) && readFileSync(file, 'utf8').trim());

test('a server and its tasks end when the process that started them is killed', async (t) => {
  const [scratch, pidFile] = [tempDir(t), join(tempDir(t), 'pid')];
  const program = `
    const { startNomad } = await import('./test/support/nomad.ts');
    await (await startNomad()).api.run(${JSON.stringify(taskThatTellsItsPid(pidFile))});
    setTimeout(() => {}, 120_000);`;
  const args = ['--import=tsx', '--input-type=module', '--eval', program];
  const owner = spawn(process.execPath, args, {
    cwd: ROOT,
    env: { ...process.env, TMPDIR: scratch },
    stdio: 'inherit',
  });
  t.teardown(() => void owner.kill('SIGKILL'));
  const pid = await pidIn(pidFile);
  t.true(await isAlive(pid));

  owner.kill('SIGKILL');
  await eventually(() => !readdirSync(scratch).some((name) => name.startsWith('srv')));
  t.false(await isAlive(pid));
});

test('tasks that outlive a killed agent end when it is stopped', async (t) => {
  const nomad = await privateNomad(t);
  const w = await createWorld(t, { nomad });
  await w.eu.run(taskThatTellsItsPid(join(w.tmp, 'pid')));
  const pid = await pidIn(join(w.tmp, 'pid'));
  await nomad.agent('eu').kill();
  t.true(await isAlive(pid));
  await nomad.stop();
  t.false(await isAlive(pid));
});

test('no port is given twice', async (t) => {
  t.is(new Set(await Promise.all(Array.from({ length: 200 }, freePort))).size, 200);
});

test('the closing count never reads 0 failed for a run that failed', (t) => {
  t.deepEqual(tally('  1 test passed\n', 0), { passed: 1, failed: 0 });
  t.deepEqual(tally('  ✔ a\n  ✔ b\n  2 tests failed\n  1 uncaught exception\n', 1), { passed: 2, failed: 3 });
  t.deepEqual(tally('  7 tests passed\n', 1), { passed: 7, failed: 1 });
});
