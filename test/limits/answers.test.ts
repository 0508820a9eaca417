import test from 'ava';
import { runDrover, sharedNomad, tempDir, writeFiles } from '../support/index.ts';
import { INPUTS } from './inputs.ts';
import { variants } from '../support/quick.ts';

for (const [name, { files, refusal }] of variants(INPUTS.filter(([, { cheap }]) => cheap))) {
  test.serial(`${name}: ${refusal ? 'refused' : 'rendered'}`, async (t) => {
    const cwd = tempDir(t);
    writeFiles(cwd, files());
    const result = await runDrover(t, 'render', { cwd, env: (await sharedNomad()).env });
    t.is(result.code, refusal ? 1 : 0, result.stderr);
    if (refusal) t.regex(result.stderr, refusal);
    else t.regex(result.stdout, /job "j"/);
  });
}
