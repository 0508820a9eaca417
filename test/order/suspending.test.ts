import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import test from 'ava';
import { batch, createWorld, eventually, gated, good, idle } from '../support/index.ts';
import { expectRefusal } from '../sync/expect.ts';
import { fieldOf, historyOf, project } from './support.ts';

const EVERYWHERE = project('[defaults]\nregions = ["eu", "us"]');

test('a suspended job is not healed, its drift is still reported, and history says who and why', async (t) => {
  const w = await createWorld(t);
  await w.deploy({ 'web.nomad': idle('web'), 'api.nomad': idle('api') });
  await w.drover(['suspend', 'web', '--for', '2h', '--reason', 'hot fix', '--actor', 'oncall']);
  t.regex((await w.drover('plan --json')).json.warnings.join(), /web is suspended by oncall/);
  await w.eu.run(idle('web', { version: 'by hand' }));
  await w.commit({ 'api.nomad': idle('api', { version: 2 }) });

  const result = await w.sync('--force', '--ignore-windows');
  t.is(result.code, 4, result.output);
  t.deepEqual(fieldOf(result), { 'eu/web': 'waiting', 'eu/api': 'deployed' });
  const { summary } = result.job('web');
  t.regex(summary, /^suspended by oncall \(hot fix\) until 20.* UTC or "drover resume eu\/[^/]+\/web"$/);
  const [drift, plan, status] = await Promise.all(['drift', 'plan', 'status'].map((c) => w.drover([c, '--json'])));
  t.deepEqual([drift.code, drift.job('web').drift], [2, 'modified']);
  t.like(plan.job('web'), {
    action: 'blocked',
    outcome: 'waiting',
    summary: `${summary}; then it undoes a change made by hand`,
  });
  t.like(status.job('web'), { outcome: 'waiting', suspended: summary });
  t.is((await w.eu.job('web')).Version, 1);

  await w.drover('resume web --reason merged --actor release');
  t.like((await w.drover('status --json')).job('web'), {
    suspended: null,
    summary: 'no longer suspended; it goes with the next pass',
  });
  t.is((await w.sync()).job('web').outcome, 'deployed');
  t.regex(
    (await w.drover('history web')).stdout,
    /resume .* release +resumed: merged\n.*suspend .* oncall .*: hot fix/,
  );
});

test('a region or everything can be suspended, prunes included', async (t) => {
  const w = await createWorld(t);
  const settings = project('name = "prod"\nprune = true\n[defaults]\nregions = ["eu", "us"]');
  await w.deploy({ 'web.nomad': idle('web'), 'old.nomad': idle('old'), ...settings });
  await w.drover('suspend --reason outage');
  await w.commit({ 'old.nomad': null });
  t.like(fieldOf(await w.sync()), { 'eu/old': 'waiting', 'us/old': 'waiting' });
  t.false((await w.eu.job('old')).Stop);

  await w.drover('resume --region eu');
  t.regex(
    (await w.drover('status')).stdout,
    /\nregion us: suspended by .* \(outage\) until "drover resume --region us"/,
  );
  await w.commit({ 'web.nomad': idle('web', { version: 2 }) });
  t.like(fieldOf(await w.sync()), { 'eu/web': 'deployed', 'us/web': 'waiting' });
  t.regex((await w.drover('resume web --region us')).stdout, /not suspended; its region still is/);

  await w.drover('resume --all');
  t.like(fieldOf(await w.sync()), { 'us/web': 'deployed', 'eu/old': 'pruned', 'us/old': 'pruned' });
  const events = (await historyOf(w, `us/${w.namespace}/web`)).map(({ event }) => event);
  t.deepEqual(events, ['submit', 'deployed', 'suspend', 'resume', 'submit', 'deployed']);
});

test('a glob or an owner can be suspended, and covers what comes later', async (t) => {
  const w = await createWorld(t);
  await w.deploy({ 'a.nomad': idle('shop-a'), 'web.nomad': idle('web'), ...project('name = "prod"') });
  const glob = `${w.namespace}/shop-*`;
  t.like(await w.drover(['suspend', glob, '--actor', 'oncall']), { code: 0, stderr: '' });
  const slip = await w.drover('suspend --owner prd --region eu');
  t.regex(slip.stderr, /nothing belongs to the owner "prd".*Did you mean "prod"/);
  // This is all that a Drover without groups reads of them, and it means the whole region.
  const stored = JSON.parse((await w.eu.get('/v1/var/drover/control')).Items.json);
  t.like(stored.suspensions, [{ job: null }, { job: null }]);

  await w.commit({ 'b.nomad': idle('shop-b'), 'web.nomad': idle('web', { version: 2 }) });
  t.like(fieldOf(await w.sync()), { 'eu/shop-b': 'waiting', 'eu/web': 'deployed' });
  const text = `suspended by oncall until "drover resume '${glob}'"`;
  const [status, plan, one, web] = await Promise.all(
    ['status --json', 'plan --json', 'resume shop-a', 'history web'].map((command) => w.drover(command)),
  );
  t.deepEqual([status.job('shop-a').suspended, status.job('web').suspended], [text, null]);
  t.like(plan.json, { warnings: [`'${glob}' in region eu is ${text}`] });
  t.is(plan.job('shop-b').summary, `${text}; then it creates the job`);
  t.regex(one.stdout, /no suspension of its own; it is still suspended with '.*shop-\*'/);
  t.notRegex(web.stdout, /suspend/);

  t.regex((await w.drover('suspend --owner prod')).stdout, /owner prod in region eu; it covers 3 jobs now/);
  t.regex((await w.drover(['resume', glob])).stdout, /^resumed '.*owner prod in region eu stays suspended/m);
  await w.commit({
    'site.nv.hcl': 'path = "site"\nitems { a = "b" }\n',
    ...project('name = "prod"\n[[resources]]\nkind = "variable"\npath = "site.nv.hcl"'),
  });
  const held = await w.sync();
  for (const entry of [held.job('shop-b'), held.resource('variable/site')]) t.regex(entry.summary, /--owner prod"$/);
  await w.drover('resume --owner prod');
  t.is((await w.sync()).code, 0);
});

test('--for lifts a suspension by itself, and a job can be suspended before its first deploy', async (t) => {
  const w = await createWorld(t, { files: { 'web.nomad': idle('web'), ...EVERYWHERE } });
  await w.drover(`suspend us/${w.namespace}/web`);
  await w.drover('suspend --region eu --for 1s');
  const lifted = Date.now() + 1000;
  await eventually(() => Date.now() > lifted);
  t.deepEqual(fieldOf(await w.sync()), { 'eu/web': 'deployed', 'us/web': 'waiting' });
});

test('a sync that is under way heeds a suspension before it starts the next job', async (t) => {
  const w = await createWorld(t);
  const gate = join(w.tmp, 'gate');
  await w.commit({
    'migrate.nomad': batch('migrate', `until [ -e '${gate}' ]; do sleep 0.2; done`),
    'web.nomad': idle('web'),
    ...project('', { web: 'depends_on = ["migrate"]' }),
  });
  const sync = w.spawn('sync --json');
  await sync.until(() => w.eu.job('migrate'));
  await w.drover('suspend --all');
  writeFileSync(gate, '');
  t.deepEqual(fieldOf(await sync.done), { 'eu/migrate': 'completed', 'eu/web': 'waiting' });
  t.is(await w.eu.job('web'), undefined);
});

test('promote_after promotes nothing once the job is suspended', async (t) => {
  const w = await createWorld(t);
  const gate = join(w.tmp, 'gate');
  await w.deploy({ 'web.nomad': good('web'), ...project('', { web: 'promote_after = "100ms"' }) });
  await w.commit({ 'web.nomad': good('web', { update: { canary: 1 }, ...gated(gate) }) });
  const sync = w.spawn('sync --json');
  await sync.until(async () => (await w.eu.job('web')).Version === 1);
  await w.drover('suspend web');
  writeFileSync(gate, '');
  t.is((await sync.done).job('web').outcome, 'awaiting-promotion');
  t.false((await w.eu.deployment('web')).TaskGroups.app.Promoted);
});

test('a JOB or a scope that is unclear is refused, and nothing is written', async (t) => {
  const w = await createWorld(t);
  await w.deploy({ 'web.nomad': idle('web'), ...EVERYWHERE });
  const before = await Promise.all([w.eu.variables(), w.us.variables()]);
  const candidates = new RegExp(`"web" is ambiguous[^]*eu/${w.namespace}/web, us/${w.namespace}/web`);
  for (const [command, pattern] of [
    ['suspend web', candidates],
    ['history web', candidates],
    ['abort wbe', /no managed job is called "wbe"[^]*Did you mean "web"/],
    ['suspend --region eu --for soon', /--for is "soon"/],
    ['suspend --region ue', /region "ue"/],
    ['suspend --namespace shop', /--namespace needs a JOB/],
    ['suspend web --owner prod', /both JOB and --owner/],
    ['suspend w* --namespace shop', /no effect on a glob/],
    ['promote web --region eu', /no deployment under way/],
    ['retry web --region eu --restart', /nothing to retry/],
  ] as const) {
    expectRefusal(t, await w.drover(command), pattern);
  }
  (await w.proxy()).answer((request) => request.query.get('region') === 'us', 403);
  expectRefusal(t, await w.drover('release web'), /may be ambiguous: region us was not read/);
  t.deepEqual(await Promise.all([w.eu.variables(), w.us.variables()]), before);
});
