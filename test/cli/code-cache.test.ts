import { join } from 'node:path';
import test from 'ava';
import { exec, ROOT } from '../support/index.ts';

test('V8 accepts the code cache of the built command', async (t) => {
  const script = "require('./load-bundle.js').script.cachedDataRejected";
  const { stdout } = await exec(process.execPath, ['--print', script], { cwd: join(ROOT, 'dist', 'cli'), env: {} });
  t.is(stdout, 'false\n');
});
