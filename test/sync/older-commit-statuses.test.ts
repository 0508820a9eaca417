import { join } from 'node:path';
import test from 'ava';
import { startGitHub } from '../support/forges/index.ts';
import { createWorld, idle } from '../support/index.ts';

test('a sync of an older commit leaves what is owed to newer ones to a run that can record it', async (t) => {
  const w = await createWorld(t, { files: { 'web.nomad.hcl': idle('web') } });
  const github = await startGitHub(t);
  Object.assign(w.env, github.env);
  const older = await w.repo.clone(join(w.tmp, 'older'));
  github.fail();
  await w.deploy({ 'web.nomad.hcl': idle('web', { version: 2 }) });
  const tip = await w.repo.head();
  await older.git('fetch', '-q');
  github.recover();

  t.is((await w.drover('sync', { cwd: older.dir })).code, 3);
  t.deepEqual(github.statuses(tip), []);
  await w.sync();
  t.is(github.status(tip)?.state, 'success');
});
