import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Page } from 'playwright-core';
import { browserTest as test, openPage } from '../support/browser.ts';
import { bad, createWorld, freePort, gated, good, idle } from '../support/index.ts';
import { startOperator } from '../support/operator.ts';
import { TOKEN, WITH_TOKEN } from './support.ts';
import { slowTest } from '../support/quick.ts';

async function signIn(page: Page, name = '', token = TOKEN) {
  await page.getByLabel('Token').fill(token);
  await page.getByLabel('Your name').fill(name);
  await page.keyboard.press('Enter');
  await page.getByRole('button', { name: 'Sign out' }).waitFor();
}

const sees = (page: Page, where: string, hasText: string | RegExp) =>
  page.locator(where, { hasText }).first().waitFor();
const names = (page: Page) => page.locator('tbody .name').allInnerTexts();

slowTest(
  "a rolled-back commit's status link leads to the task's exit code, also after the next commit and a heal",
  async (t) => {
    const w = await createWorld(t);
    const remote = await w.publish();
    await w.deploy({ 'web.nomad.hcl': good('web'), 'drover.toml': '[defaults]\nheal_after = "0s"' });
    const address = `127.0.0.1:${await freePort()}`;
    const operator = await startOperator(
      w,
      `--listen ${address} --public-url http://${address}/ops --repo ${remote.cloneUrl} --interval 1s`,
      WITH_TOKEN,
    );
    const broken = bad('web', { script: 'exit 42', update: { auto_revert: true } });
    const sha = await w.commit({ 'web.nomad.hcl': broken }, 'Break the shop');
    const linkOf = (context: string) =>
      operator.until(async () => {
        const status = await remote.status(sha, context);
        return status?.description.includes('rolled back') && status.targetUrl;
      });
    const [commitLink, jobLink] = [
      await linkOf('drover/default'),
      await linkOf(`drover/default/eu/${w.namespace}/web`),
    ];

    // "localhost" is another site than 127.0.0.1, as a forge is.
    const page = await openPage(t);
    const arriveFromForge = async (link: string) => {
      await page.goto(`${remote.gitea.url.replace('127.0.0.1', 'localhost')}/api/healthz`);
      await page.evaluate(`location.href = ${JSON.stringify(link)}`);
      await page.waitForURL(/\/ops\//);
    };
    await arriveFromForge(jobLink);
    await signIn(page);
    t.is(page.url(), jobLink);
    await sees(page, '#now', /rolled back.*task "main": exit code 42/s);
    t.is(await page.locator('#nomad').getAttribute('href'), `${w.nomad.address}/ui/jobs/web@${w.namespace}?region=eu`);

    t.regex(await page.locator('#facts').innerText(), /Version\s+v2\s+Judged\s+v1/);

    await w.repo.revert();
    await sees(page, '#then', 'exit code 42');
    await operator.job('web', { outcome: /deployed|unchanged/ });
    await w.eu.stop('web');
    await operator.job('web', { outcome: 'deployed', version: 4 });
    await arriveFromForge(commitLink);
    t.is(await page.locator('h1').innerText(), 'Break the shop');
    t.regex(await page.locator('#jobs').innerText(), /exit code 42/);
    await page.locator('#jobs .name').click();
    t.regex(await page.locator('#then').innerText(), /rolled back.*exit code 42/s);
  },
);

test('a canary is promoted by its button, with the keyboard, and the history says who and why', async (t) => {
  const canary = (version: number) => ({ 'api.nomad.hcl': good('api', { version, update: { canary: 1 } }) });
  const w = await createWorld(t);
  await w.deploy(canary(1));
  await w.commit(canary(2));
  const operator = await startOperator(w, [], WITH_TOKEN);
  const page = await openPage(t);
  await page.goto(`${operator.url}/jobs/eu/${w.namespace}/api`);
  await signIn(page, 'Zoë');

  await page.getByRole('button', { name: 'Promote' }).press('Enter');
  await page.keyboard.type('error rate is ');
  await w.commit({}, 'An update while the reason is being typed');
  await page.waitForResponse((response) => response.url() === page.url());
  await page.keyboard.type('flat');
  t.false((await w.eu.deployment('api')).TaskGroups.app.Promoted);
  await page.keyboard.press('Enter');

  await sees(page, '#toast', 'promoted the canaries of v1');
  await sees(page, '#now .badge', 'deployed');
  t.like(await w.eu.deployment('api'), { JobVersion: 1, Status: 'successful' });
  await sees(page, '#history li', /by Zoë \(dashboard\).*error rate is flat/s);
  t.is(await page.locator('#promote').count(), 0);
  t.not(await page.evaluate('document.activeElement.tagName'), 'BODY');

  await page.getByRole('button', { name: 'Sign out' }).click();
  await page.getByLabel('Token').waitFor();
});

test('a rollout shows as it goes, and typed text, focus and scroll stay as they were', async (t) => {
  const w = await createWorld(t);
  const gate = join(w.tmp, 'gate');
  await w.commit({
    'a.nomad.hcl': idle('shop-rpc'),
    'b.nomad.hcl': idle('mail'),
    'c.nomad.hcl': good('shop-web', gated(gate)),
  });
  const operator = await startOperator(w);
  const page = await openPage(t, { viewport: { width: 360, height: 400 } });
  await page.goto(operator.url);
  await sees(page, 'h1', '1 of 3 jobs is rolling out');
  await sees(page, 'tbody tr', /shop-web.*0 of 1 healthy/s);

  await page.keyboard.press('/');
  await page.keyboard.type('SHO');
  await page.locator('tbody tr', { hasText: 'mail' }).waitFor({ state: 'detached' });
  t.deepEqual(await names(page), [`${w.namespace}/shop-web`, `${w.namespace}/shop-rpc`]);
  await page.evaluate('scrollTo(0, 60); window.sameDocument = true');
  const searchTop = async () => (await page.locator('#search').boundingBox())?.y;
  const before = await searchTop();

  writeFileSync(gate, '');
  await sees(page, 'h1', 'Nomad matches Git');
  t.deepEqual(await names(page), [`${w.namespace}/shop-rpc`, `${w.namespace}/shop-web`]);
  t.is(await searchTop(), before);
  await page.keyboard.type('P');
  t.is(await page.locator('#search').inputValue(), 'SHOP');
  t.is(page.url(), `${operator.url}/?q=SHOP`);
  t.true(await page.evaluate('sameDocument && document.documentElement.scrollWidth <= innerWidth'));

  await operator.stop();
  await page.locator('#offline').waitFor();
});

test('markup stays text on every page, and without a token there are no buttons', async (t) => {
  const markup = `<img/src=x>"'&amp;%41?#`;
  const job = (version: string) => idle(markup, { version });
  const w = await createWorld(t);
  const files = {
    'a.nomad.hcl': job('<img src=d>'),
    '<img src=f>.nomad.hcl': 'job "x" {',
    'drover.toml': '[defaults]\non_drift = "report"\n',
  };
  const failing = bad('err').replace('/bin/sh', '/<img src=e>');
  await w.commit({ ...files, 'err.nomad.hcl': failing }, '<img src=c></title>');
  const operator = await startOperator(w);
  await operator.job(markup, { outcome: 'deployed' });
  await w.eu.run(job('1'));
  const page = await openPage(t);
  const showsAsText = async (...texts: string[]) => {
    for (const text of texts) await sees(page, 'main', text);
    t.is(await page.locator('main img, button').count(), 0);
  };

  await page.goto(operator.url);
  await showsAsText(markup, '<img src=c></title>', '<img src=f>', '<img src=e>');
  await page.locator('.name', { hasText: markup }).click();
  await showsAsText(markup, '<img src=d>');
  t.is(await page.locator('h1').innerText(), markup);
  await page.locator('#facts .sha').click();
  await showsAsText('<img src=c></title>', markup, '<img src=f>', '<img src=e>');
  await page.goto(`${operator.url}/?${new URLSearchParams({ q: '"><img src=q>', region: '"><img src=r>' })}`);
  await showsAsText('No job matches', '<img src=r>');
});

slowTest(
  'buttons work after signing in from another tab, and a slow action leaves the next dialog alone',
  async (t) => {
    const w = await createWorld(t, { files: { 'a.nomad.hcl': idle('a') } });
    const nomad = await w.proxy();
    const operator = await startOperator(w, '--allow-anonymous', WITH_TOKEN);
    await operator.job('a', { outcome: 'deployed' });
    const page = await openPage(t);
    await page.goto(`${operator.url}/jobs/eu/${w.namespace}/a`);
    const tab = await page.context().newPage();
    await tab.goto(`${operator.url}/sign-in`);
    await signIn(tab);

    // Another operator on this host, with a token of its own, must not end that session.
    const other = await startOperator(w, '--dry-run', { env: { DROVER_API_TOKEN: `${TOKEN}-2` } });
    await tab.goto(`${other.url}/sign-in`);
    await signIn(tab, '', `${TOKEN}-2`);
    await tab.close();

    const slow = nomad.hold(/^PUT \/v1\/var\/drover\/control\?/);
    await page.locator('#suspend').click();
    await page.locator('#confirm-submit').click();
    await page.getByRole('button', { name: 'Close, and let it finish' }).click();
    await page.locator('#sync').click();
    slow.lift();
    await sees(page, '#toast', 'suspended');
    t.is(await page.locator('#confirm[open] h2').innerText(), 'Sync now?');
    t.true(await page.locator('#confirm-submit').isEnabled());
  },
);

test('on a phone, drift and health have labels, and links work under a path that looks like a route', async (t) => {
  const w = await createWorld(t, { files: { 'a.nomad.hcl': idle('a') } });
  const operator = await startOperator(w, '--public-url http://localhost/jobs');
  await operator.job('a', { outcome: 'deployed' });
  const page = await openPage(t, { viewport: { width: 390, height: 800 } });
  await page.goto(`${operator.url}/jobs`);
  t.is(
    await page.evaluate(`getComputedStyle(document.querySelector('.jobs td:nth-of-type(2)'), '::before').content`),
    '"Drift"',
  );
  const link = (await page.locator('tbody .name').getAttribute('href'))!;
  for (const path of [link, link.slice('/jobs'.length)]) t.is((await operator.fetch(path)).status, 200, path);
});
