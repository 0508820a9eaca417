// People, with Nomad's own identities.
import { randomUUID } from 'node:crypto';
import test from 'ava';
import { createApp } from '../../src/web/app.ts';
import { OPEN_ROUTES, RULES } from '../../src/web/guard.ts';
import { sentenceWithoutOthers } from '../../src/web/other-teams.ts';
import { browserTest, openPage } from '../support/browser.ts';
import { bad, createWorld, freePort, good, idle, startOperator } from '../support/index.ts';
import { ask, BEARER, signIn, TOKEN } from '../web/support.ts';
import { oidcUser, twoTeams } from './support.ts';

const METRICS = 'only-for-the-metrics-route';
const env = { DROVER_API_TOKEN: TOKEN, DROVER_METRICS_TOKEN: METRICS, DROVER_SIGN_IN: 'nomad' };
const bearer = (token: string) => ({ authorization: `Bearer ${token}` });
const elsewhere = (namespace: string) => ({ inJob: `namespace = "${namespace}"` });

test('every route has a rule, and every rule a route', (t) => {
  const nothing = () => undefined;
  const app = createApp({ identities: [] } as never, { token: nothing, webhookSecret: nothing } as never);
  const routes = app.routes.filter(({ path }) => path !== '/*').map(({ method, path }) => `${method} ${path}`);
  // A guarded route is there twice: once as its guard, and once as itself.
  const ruled = RULES.flatMap(([method, path]) => Array(2).fill(`${method} ${path}`));
  t.deepEqual(routes.sort(), [...ruled, ...OPEN_ROUTES].sort());
});

test("each principal gets of each route what its rule says, and none learns of another team's job", async (t) => {
  const { w, nomad, other, member, reader } = await twoTeams(t);
  const remote = await w.publish();
  await w.commit({
    'drover.toml': '[[jobs]]\npath = "late.nomad"\ndepends_on = ["vaultdoor"]\n',
    'web.nomad': idle('web'),
    'crash.nomad': bad('crash', { logs: true }),
    'late.nomad': idle('late'),
    'vaultdoor.nomad': idle('vaultdoor', { inJob: `namespace = "${other}"\npriority = 900` }),
    'strongroom.nomad': idle('strongroom', elsewhere(other)),
    'vaultdoor-two.nomad': 'job "',
  });
  await w.repo.git('commit', '--amend', '-qm', 'Add strongroom');
  const sha = await w.repo.head();
  await w.repo.git('push', '-qf', remote.pushUrl, 'main');
  const operator = await startOperator(w, [], { env });
  await operator.job('crash', { outcome: 'failed' });
  await operator.job('late', { outcome: 'skipped', summary: /vaultdoor/ });
  await operator.job('strongroom', { outcome: 'deployed' });
  await operator.until(async () => (await remote.status(sha))?.state === 'failure');
  await operator.fetch(`/api/v1/jobs/eu/${other}/strongroom/suspend`, { method: 'POST' });

  const tokens = {
    member: await nomad.token(member),
    reader: await nomad.token(reader),
    none: await nomad.token('node { policy = "read" }'),
  };
  const principals = {
    stranger: [{}, { read: 401, scrape: 401, 'read-logs': 401, act: 401, sync: 401 }],
    scraper: [bearer(METRICS), { read: 403, scrape: 200, 'read-logs': 403, act: 403, sync: 403 }],
    none: [bearer(tokens.none), { read: 200, scrape: 403, 'read-logs': 404, act: 404, sync: 403 }],
    reader: [bearer(tokens.reader), { read: 200, scrape: 403, 'read-logs': 403, act: 403, sync: 403 }],
    // The body is refused only once the caller has been let in, so nothing is done.
    member: [bearer(tokens.member), { read: 200, scrape: 403, 'read-logs': 200, act: 400, sync: 403 }],
    administrator: [BEARER, { read: 200, scrape: 200, 'read-logs': 200, act: 400, sync: 400 }],
  } as const;
  const fill = (path: string, namespace: string, id: string) =>
    path.replace(
      /:(\w+)(\{.*\})?/g,
      (_, name) => ({ region: 'eu', namespace, id, sha, name: 'default', kind: 'variable' })[name]!,
    );
  for (const [who, [headers, expected]] of Object.entries(principals)) {
    for (const [method, path, action] of RULES) {
      const get = (namespace: string, id: string) =>
        ask(operator.url + fill(path, namespace, id), headers, method === 'POST' ? { x: 1 } : undefined);
      const { status, body } = await get(w.namespace, 'crash');
      const isMissing = path.includes(':kind') || (who === 'none' && /:/.test(path));
      const isLetIn = who !== 'stranger' && who !== 'scraper';
      const wanted = isLetIn && isMissing ? 404 : expected[action];
      t.is(
        status,
        wanted === 401 && !/^\/(api|metrics)/.test(path) ? 303 : wanted,
        `${who}: ${method} ${path}: ${body.slice(0, 200)}`,
      );
      if (who === 'administrator' || who === 'scraper') continue;
      t.notRegex(body, new RegExp(`vaultdoor|strongroom|${other}`), `${who}: ${path}`);
      if (!path.includes(':id')) continue;
      const [real, madeUp] = [await get(other, 'strongroom'), await get(other, 'strongrooo')];
      t.deepEqual([real.status, real.body], [madeUp.status, madeUp.body.replaceAll('strongrooo', 'strongroom')]);
    }
  }
  const list = async (query: string) =>
    JSON.parse((await ask(`${operator.url}/api/v1/jobs${query}`, bearer(tokens.reader))).body);
  t.deepEqual((await list('')).jobs.map(({ id }) => id).sort(), ['crash', 'late', null, 'web']);
  t.like(await list('?q=vaultdoor'), { total: 0 });

  const audit = operator.logs.filter((line) => line.audit);
  t.true(
    audit.some(
      ({ action, result, by }) => action === 'promote' && result === 'refused' && /^\[\w{8}\] \(API\)$/.test(by),
    ),
  );
  t.like(
    audit.find(({ action, job }) => action === 'deploy' && job.endsWith('/web')),
    { commit: sha, result: 'deployed', by: await w.repo.git('log', '-1', '--format=%an') },
  );
  const ledger = JSON.stringify(
    await Promise.all((await w.eu.variables()).map(({ Path }) => w.eu.get(`/v1/var/${Path}`))),
  );
  t.false(Object.values(tokens).some((token) => (operator.process.stderr + ledger).includes(token)));
});

test('a session works on every replica until it is signed out, or its token is revoked', async (t) => {
  const { w, nomad, reader } = await twoTeams(t);
  await w.commit({ 'web.nomad': idle('web') });
  const one = await startOperator(w, [], { env });
  await one.job('web', { outcome: 'deployed' });
  const two = await (await startOperator(w, [], { env })).ready();
  const token = await nomad.token(reader);
  const enter = async () => (await signIn(one.url, { token })).headers['set-cookie']![0];
  const [first, second] = [await enter(), await enter()];
  t.regex(first, /; HttpOnly/);
  t.false(first.includes(token));
  const [cookie, kept] = [first, second].map((text) => text.split(';')[0]);
  const statusOf = async (session: string) => (await ask(`${two.url}/api/v1/jobs`, { cookie: session })).status;
  t.is(await statusOf(cookie), 200);

  for (let tries = 0; tries < 12; tries++) await ask(`${two.url}/api/v1/jobs`, bearer(randomUUID()));
  t.is((await ask(`${two.url}/api/v1/jobs`, bearer(await nomad.token(reader)))).status, 200);

  await ask(`${one.url}/sign-out`, { cookie, origin: one.url }, '');
  await two.until(async () => (await statusOf(cookie)) === 401);
  t.deepEqual([await statusOf(`${cookie}=`), await statusOf(kept)], [401, 200]);
  const { AccessorID } = await w.eu.with({ token }).get('/v1/acl/token/self');
  await w.eu.delete(`/v1/acl/token/${AccessorID}`);
  await two.until(async () => (await statusOf(kept)) === 401);
});

test('the commands go through the operator with a token that cannot read the ledger', async (t) => {
  const { w, nomad, other, member, reader } = await twoTeams(t);
  await w.commit({ 'web.nomad': idle('web'), 'books.nomad': idle('books', elsewhere(other)) });
  const operator = await startOperator(w, `--interval 1s --repo file://${w.dir}`, { env });
  await operator.job('web', { outcome: 'deployed' });
  const [own, weak] = [await nomad.token(member), await nomad.token(reader)];
  const run = (args: string, NOMAD_TOKEN = own) =>
    w.drover(`${args} --operator ${operator.url}`, { env: { NOMAD_TOKEN, NOMAD_ADDR: 'http://127.0.0.1:1' } });
  t.is((await w.drover('status', { env: { NOMAD_TOKEN: own } })).code, 1);

  await w.commit({ 'web.nomad': idle('web', { version: 2 }) });
  t.like((await run('wait --json')).job('web'), { outcome: 'deployed', version: 1 });
  const [suspended, refused, hidden] = [
    await run(`suspend ${w.namespace}/web --reason testing`),
    await run('resume web', weak),
    await run('suspend books'),
  ];
  t.deepEqual([suspended.code, refused.code, hidden.code], [0, 1, 1], suspended.output);
  t.regex(refused.stderr, /needs submit-job/);
  await operator.job('web', { suspended: /testing/ });
  t.deepEqual(
    (await run('status --json')).json.jobs.map(({ id }) => id),
    ['web'],
  );
  t.is((await run('resume web')).code, 0);
  const back = await run('rollback web --json');
  t.deepEqual([back.code, back.job('web').outcome], [0, 'rolled-back'], back.output);
  t.regex((await run('history web')).stdout, /suspend .*\[\w{8}\] \(API\) +suspended: testing/);
  t.is((await run('status --exit-code')).code, 3);

  await w.commit({ 'slip.nomad': idle('slip', elsewhere('shpo')) });
  t.regex((await run('wait')).stdout, /\(withheld\) +invalid/);
  await w.drover('release books --actor oncall --reason direct');
  t.false(operator.logs.some(({ action, result }) => action === 'deploy' && result === 'rolled-back'));
  t.like(await operator.logged(/^release: .*books/), { audit: true, by: 'oncall', reason: 'direct', result: 'done' });
});

test("a sentence keeps no name that is not known to be the reader's", (t) => {
  const known = { granted: new Set(['eu/shop']), regions: ['eu'] };
  const own = [
    'waits for dependency eu/shop/db, which is waiting',
    'skipped: dependency variable/eu/shop/a/b ended failed',
    'jobs/shop/web.nomad:1: bad',
  ];
  for (const text of own) t.is(sentenceWithoutOthers(text, known), text);
  for (const text of [
    'skipped: dependency bank/zz ended invalid',
    'waits for dependency teams/zz file.nomad',
    'waits for earlier stage zz, which is unknown',
    'not pruned: it waits until all else is well, and zz.nomad is invalid',
    'it needs port 80 of eu/gone/zz; "drover prune eu/gone/zz" stops that job',
    `suspended by ann until "drover resume '{zz,web}'"`,
    "suspended '{zz,web}' in region eu",
  ])
    t.notRegex(sentenceWithoutOthers(text, known), /zz/);
});

test('with ACLs off, --sign-in nomad refuses to start', async (t) => {
  const w = await createWorld(t, { files: { 'web.nomad': idle('web') } });
  const result = await w.drover('run --sign-in nomad --listen 127.0.0.1:0');
  t.is(result.code, 1);
  t.regex(result.stderr, /needs Nomad's ACLs/);
  t.deepEqual(await w.eu.jobs(), []);
});

browserTest(
  'a member signs in through Gitea, and promotes and rolls back their own job; a reader has no buttons',
  async (t) => {
    const { w, nomad, other, member, reader } = await twoTeams(t);
    const web = (version: number) => ({ 'web.nomad': good('web', { version, update: { canary: 1 } }) });
    await w.deploy({ ...web(1), 'books.nomad': idle('books', elsewhere(other)) });
    await w.commit(web(2));
    const url = `http://127.0.0.1:${await freePort()}`;
    const { username, password, method } = await oidcUser(w, await nomad.policy(member), `${url}/sign-in/callback`);
    const operator = await startOperator(w, ['--listen', url.slice(7), '--public-url', url, '--oidc-method', method], {
      env,
    });
    await operator.job('web', { outcome: 'awaiting-promotion' });
    const jobUrl = `${url}/jobs/eu/${w.namespace}/web`;

    const looking = await openPage(t);
    await looking.goto(jobUrl);
    await looking.getByLabel('Token').fill(await nomad.token(reader));
    await looking.getByRole('button', { name: 'Sign in' }).click();
    await looking.locator('#now').waitFor();
    t.is(await looking.locator('[data-action], #show-output').count(), 0);
    t.is((await looking.goto(`${url}/sign-in/callback?state=guess&code=x`))?.status(), 400);

    const page = await openPage(t);
    await page.goto(url);
    await page.getByRole('link', { name: `Sign in with ${method}` }).click();
    await page.locator('[name=user_name]').fill(username);
    await page.locator('[name=password]').fill(password);
    await page.locator('[name=password]').press('Enter');
    await page.locator('#authorize-app').click();
    await page.locator('#tiles').waitFor();
    t.deepEqual(await page.locator('a.name').allTextContents(), [`${w.namespace}/web`]);
    t.notRegex(await page.evaluate('document.cookie'), /drover/);
    await page.goto(jobUrl);
    for (const [button, outcome] of [
      ['promote', 'deployed'],
      ['rollback', 'rolled-back'],
    ]) {
      await page.locator(`#${button}`).click();
      await page.locator('#confirm-submit').click();
      await operator.job('web', { outcome });
    }
    await page.locator('#to-activity').click();
    const activity = await page.locator('#activity').innerText();
    t.regex(activity, new RegExp(`by ${username} \\[\\w{8}\\] \\(dashboard\\)`));
    t.notRegex(activity, /books/);
  },
);
