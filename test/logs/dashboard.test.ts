import { browserTest, openPage } from '../support/browser.ts';
import { bad, createWorld, startOperator } from '../support/index.ts';
import { ask, TOKEN, WITH_TOKEN } from '../web/support.ts';

const LOGS = /\/fs\/logs\//;

browserTest("a failed task's output is read when someone who is signed in asks, and is kept nowhere", async (t) => {
  const w = await createWorld(t);
  const script = 'echo "<b>$((6000+789))</b> at $VERSION" >&2; exit 1';
  const job = bad('web', { script, version: 'HOST' }).replace('"HOST"', 'var.host');
  await w.commit({ 'web.nomad.hcl': `variable "host" {}\n${job}`, 'work.nomad.hcl': bad('work', { script }) });
  // The operators are never given the value that the failed version had.
  await w.sync('--var', 'host=first-hidden-host');
  await w.drover('suspend w*');
  const nomad = await w.proxy();
  const flags = '--allow-anonymous --var host=second-hidden-host';
  const [operator, open] = await Promise.all([
    startOperator(w, flags, WITH_TOKEN),
    startOperator(w, `${flags} --dry-run`),
  ]);
  for (const one of [operator, open]) await one.job('web', { suspendedScope: 'glob' });
  const path = `eu/${w.namespace}/web`;
  for (const [{ url }, status] of [
    [operator, 401],
    [open, 403],
  ] as const) {
    for (const query of ['', '?secrets=show']) t.is((await ask(`${url}/api/v1/logs/${path}${query}`)).status, status);
    t.notRegex((await ask(`${url}/jobs/${path}`)).body, /id="output"/);
  }

  const page = await openPage(t);
  await page.goto(`${operator.url}/sign-in?next=/jobs/${path}`);
  await page.fill('[name=token]', TOKEN);
  await page.keyboard.press('Enter');
  await page.getByText(`drover resume 'w*'`).first().waitFor();
  t.is(nomad.count(LOGS), 0);
  await page.click('#show-output');
  await page.getByText('The output of v0 is withheld, since a setting of the job is not known').waitFor();
  t.notRegex(await page.content(), /first-hidden-host/);
  await page.click('#show-secrets');
  const shown = '<b>6789</b> at first-hidden-host';
  t.is(await page.textContent('#output pre'), shown);

  await w.drover('suspend web --reason looking');
  await page.locator('#history').getByText('looking').waitFor();
  t.is(await page.textContent('#output pre'), shown);
  t.is(nomad.count(LOGS), 4);
  const stored = await Promise.all((await w.eu.variables()).map(({ Path }) => w.eu.get(`/v1/var/${Path}`)));
  t.notRegex(JSON.stringify(stored) + operator.process.stderr, /6789</);

  t.is(operator.process.stderr.match(/"action":"show-secrets"/g)?.length, 1);

  const through = (args: string) =>
    w.drover(`logs ${args} --failed --operator ${operator.url}`, { env: WITH_TOKEN.env });
  const [plain, withheld, asked] = await Promise.all(['work', 'web', 'web --show-secrets'].map(through));
  t.regex(plain.stdout, /^<b>6789<\/b> at /);
  t.like(withheld, { code: 1, stdout: '' });
  t.regex(withheld.stderr, /is withheld.*--show-secrets shows it/);
  t.is(asked.stdout, `${shown}\n`);
});
