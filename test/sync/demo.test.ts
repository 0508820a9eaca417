import { readdirSync } from 'node:fs';
import test from 'ava';
import { exec, ROOT, tempDir } from '../support/index.ts';

test('the demo deploys, breaks and reverts jobs.example, and leaves nothing behind', async (t) => {
  // Not through scripts/demo.js, which would rebuild dist/ under the other tests.
  const program = `process.exit(await (await import('./scripts/demo/main.ts')).runDemo([]))`;
  const scratch = tempDir(t);
  const options = { cwd: ROOT, env: { ...process.env, TMPDIR: scratch } };
  const { stdout } = await exec(process.execPath, ['--import=tsx', '--input-type=module', '--eval', program], options);

  t.deepEqual(
    stdout.match(/^exit code \d+$/gm),
    [0, 3, 0, 0, 3].map((code) => `exit code ${code}`),
  );
  const log = stdout.slice(stdout.indexOf('$ git log'));
  t.deepEqual(log.match(/(?<=drover\/shop: )\w+/g), ['failure', 'success', 'success', 'failure', 'success']);
  t.regex(log, /failed but rolled back to v0: check "errors": it read 0.5/);
  t.regex(log, /eu\/default\/web: failure.*failed but rolled back to v0/);
  t.deepEqual(
    readdirSync(scratch).filter((name) => !name.startsWith('tsx')),
    [],
  );
});
