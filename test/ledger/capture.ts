// Writes the fixtures of the current format from real runs: npm run build && node --import=tsx test/ledger/capture.ts
// Those of a released format are never captured again.
import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { RECORD } from '../../src/ledger/formats/records.ts';
import { project } from '../order/support.ts';
import { bad, batch, deadAddress, good, idle, REGISTER, Repo, startNomad, tempDir, World } from '../support/index.ts';
import { dump } from './support.ts';

const folder = join(import.meta.dirname, 'fixtures', `format-${RECORD.format}`);
if (existsSync(folder)) throw new Error(`${folder} exists. Remove it only if that format was never released.`);

const cleanUps: (() => unknown)[] = [];
const t = { teardown: (cleanUp: () => unknown) => void cleanUps.unshift(cleanUp) };
try {
  const nomad = await startNomad();
  t.teardown(() => nomad.stop());
  const w = new World(t, nomad, 'default', await Repo.init(tempDir(t)), tempDir(t));
  Object.assign(w.env, { DROVER_FORGE: 'notes', DROVER_ACTOR: 'oncall' });
  const reverting = { update: { auto_revert: true } };
  await w.deploy({
    'web.nomad': good('web'),
    'api.nomad': good('api', reverting),
    'migrate.nomad': batch('migrate'),
    'paused.nomad': idle('paused'),
    'old.nomad': idle('old'),
    ...project('name = "prod"\nprune = true', { web: 'depends_on = ["migrate"]' }),
  });
  await w.deploy({ 'old.nomad': null });
  await w.drover(['suspend', 'paused', '--reason', 'under repair']);
  await w.commit({ 'api.nomad': bad('api', reverting), 'paused.nomad': idle('paused', { version: 2 }) });
  await w.sync();

  const proxy = await w.proxy();
  proxy.hold(REGISTER);
  await w.commit({ 'unfinished.nomad': idle('unfinished') });
  // With a forge that is down, so that the head is left with statuses to deliver.
  const forge = ['--forge', 'gitea', '--forge-url', await deadAddress(), '--forge-repo', 'acme/jobs'];
  const killed = w.spawn(['sync', ...forge], { env: { DROVER_FORGE_TOKEN: 'unused' } });
  await killed.until(async () => proxy.count(REGISTER) && /superseded by/.test(JSON.stringify(await dump(w.eu))));
  await killed.kill('SIGKILL');
  await w.drover(['suspend', '--region', 'eu', '--reason', 'outage']);

  mkdirSync(folder, { recursive: true });
  writeFileSync(join(folder, 'variables.json'), `${JSON.stringify(await dump(w.eu), null, 2)}\n`);
  const stream = await w.repo.git('fast-export', 'refs/heads/main', 'refs/notes/drover');
  writeFileSync(join(folder, 'repository.fast-export'), `${stream}\n`);
} finally {
  for (const cleanUp of cleanUps) await cleanUp();
}
