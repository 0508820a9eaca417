import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import test from 'ava';
import { createWorld, gated, good, idle, type RunningOperator, startOperator } from '../support/index.ts';

/** Waits until the commit's results have these jobs, as `id outcome version`, and returns all that is known of it. */
function resultsAre(operator: RunningOperator, sha: string, ...wanted: string[]) {
  return operator.until(async () => {
    const commit = await (await operator.fetch(`/api/v1/commits/${sha}`)).json();
    const jobs = commit.jobs.map(({ id, file, outcome, version }) => `${id ?? file} ${outcome} ${version}`).sort();
    if (String(jobs) !== String(wanted)) throw new Error(`It has ${jobs}`);
    return commit;
  }, `the results ${wanted}`);
}

test("a commit's results outlast later commits, a heal and a restart", async (t) => {
  const w = await createWorld(t);
  const settings = '[defaults]\nheal_after = "0s"\n[[jobs]]\npath = "app.nomad.hcl"\ndepends_on = ["db"]';
  await w.deploy({
    'drover.toml': settings,
    'db.nomad.hcl': idle('db'),
    'app.nomad.hcl': idle('app'),
    'paused.nomad.hcl': idle('paused'),
  });
  await w.drover('suspend paused');
  const change = { 'app.nomad.hcl': idle('app', { version: 2 }), 'paused.nomad.hcl': idle('paused', { version: 2 }) };
  const broken = idle('db', { inTask: 'nonsense = 1' });
  const first = await w.commit({ ...change, 'db.nomad.hcl': broken, 'web.nomad.hcl': idle('web') }, 'Change four jobs');
  const results = ['app skipped null', 'db invalid null', 'paused waiting null', 'web deployed 0'];
  let operator = await startOperator(w, ['--repo', w.dir, '--interval', '1s']);
  await resultsAre(operator, first, ...results);
  await operator.until(async () => (await w.drover('status --json')).job('app').outcome === 'skipped');

  await w.commit({ 'other.nomad.hcl': idle('other') });
  await operator.job('other', { outcome: 'deployed' });
  for (const id of ['app', 'db', 'paused'])
    t.is((await operator.job(id)).commit, first, `${id} names the commit that changed it`);

  await w.drover('resume paused');
  await operator.job('paused', { outcome: 'deployed', version: 1 });
  const newest = await w.commit({ 'db.nomad.hcl': idle('db') }, 'Mend db');
  await resultsAre(operator, newest, 'app deployed 1');
  await w.eu.run(idle('web', { version: 'by hand' }));
  await operator.job('web', { outcome: 'deployed', version: 2, commit: first });
  const { history } = await (await operator.fetch(`/api/v1/jobs/eu/${w.namespace}/web`)).json();
  t.deepEqual(
    history.map(({ event, commit }) => [event, commit]),
    [
      ['submit', first],
      ['deployed', first],
      ['heal', null],
      ['deployed', null],
    ],
  );
  t.regex(
    await (await operator.fetch(`/jobs/eu/${w.namespace}/web?commit=${first}`)).text(),
    /id="then".*?Deployed v0/s,
  );

  await operator.stop();
  operator = await startOperator(w, ['--repo', w.dir]);
  t.like(await resultsAre(operator, first.slice(0, 7), ...results), {
    commit: first,
    subject: 'Change four jobs',
    current: false,
  });
  t.truthy((await resultsAre(operator, newest, 'app deployed 1')).author);
  t.regex(await (await operator.fetch(`/?q=${first.slice(0, 7)}`)).text(), /class="name"[^>]*\/web"/);
});

test('a late verdict reaches its commit after newer ones, and a commit that was refused says why', async (t) => {
  const w = await createWorld(t);
  const gate = join(w.tmp, 'gate');
  const slow = await w.commit({
    'web.nomad.hcl': good('web', gated(gate)),
    'drover.toml': '[defaults]\ntimeout = "1s"',
  });
  t.is((await w.sync()).job('web').outcome, 'timed-out');
  await w.commit({ 'other.nomad.hcl': idle('other') });
  const operator = await startOperator(w, ['--repo', w.dir, '--interval', '1s']);
  await resultsAre(operator, slow, 'web timed-out 0');
  const refused = await w.commit({ 'drover.toml': 'nonsense' }, 'Break the settings');
  await operator.logged(/cannot be deployed/);
  await operator.until(async () => /cannot be deployed: .*drover\.toml/.test((await w.drover('status')).stderr));
  writeFileSync(gate, '');
  await resultsAre(operator, slow, 'web deployed 0');

  await operator.until(async () => (await w.drover('status --exit-code')).code === 1);
  await w.repo.revert();
  await operator.until(async () => (await w.drover('status --exit-code')).code === 0);
  const commit = await resultsAre(operator, refused);
  t.like(commit, { subject: 'Break the settings', verdict: { state: 'failure' } });
  t.regex(commit.verdict.description, /drover\.toml/);
});
