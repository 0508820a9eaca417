// What encrypted Variables cost once they are in Nomad.
import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { AGE_KEY, encrypt, findProgram, Repo, spawnDrover, startProxy, tempDir } from '../support/index.ts';
import { type Figures, type Scope, timed } from './measure.ts';
import { emptyNomad } from './stage.ts';

export async function measureVariables(scope: Scope, size: number, figures: Figures): Promise<void> {
  const [repo, bin] = [await Repo.init(join(tempDir(scope), 'secrets')), tempDir(scope)];
  const text = await encrypt('user: app\npassword: not-a-real-one\n');
  const files = Array.from({ length: size }, (_, n) => [`secrets/apps/app-${n}.sops.yaml`, text]);
  await repo.git('config', 'gc.auto', '0');
  await repo.commit({
    ...Object.fromEntries(files),
    'drover.toml': '[[resources]]\nkind = "variable"\npath = "secrets"',
  });
  const log = join(bin, 'runs');
  writeFileSync(join(bin, 'sops'), `#!/bin/sh\nprintf x >> '${log}'\nexec '${await findProgram('sops')}' "$@"\n`, {
    mode: 0o755,
  });
  const proxy = await startProxy(scope, (await emptyNomad(scope)).address);
  const env = { NOMAD_ADDR: proxy.url, SOPS_AGE_KEY: AGE_KEY, PATH: bin + delimiter + process.env.PATH };

  const sync = async (outcome: string) => {
    writeFileSync(log, '');
    proxy.reset();
    const [ms, result] = await timed(() => spawnDrover(scope, 'sync --json', { cwd: repo.dir, env }).done);
    assert.equal(
      result.json.resources.filter((one) => one.outcome === outcome).length,
      size,
      result.stderr.slice(-2000),
    );
    return { ms, runs: readFileSync(log).length };
  };
  const first = await sync('deployed');
  assert.equal(first.runs, size);
  figures.add('variables first', size, first.ms);
  for (let run = 0; run < 5; run++) {
    const { ms, runs } = await sync('unchanged');
    figures.add('variables unchanged', size, ms);
    figures.add('variables requests', size, proxy.count());
    figures.add('variables reads', size, proxy.count(/^GET \/v1\/var\/apps/));
    figures.add('sops runs', size, runs);
  }
}
