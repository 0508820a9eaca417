import test from 'ava';
import { createWorld, idle } from '../support/index.ts';
import { fieldOf, historyOf, project } from './support.ts';

const HOUR = 3_600_000;

/** A daily window of three hours that opens at the full hour of `opens`, said in Tokyo's time. */
function daily(kind: string, opens: number, more: string): string {
  const cron = `0 ${new Date(opens + 9 * HOUR).getUTCHours()} * * *`;
  return `[[windows]]\nname = "${kind}"\nkind = "${kind}"\ncron = "${cron}"\nduration = "3h"\ntimezone = "Asia/Tokyo"\n${more}\n`;
}

const fullHour = (time: number) => `${new Date(time).toISOString().slice(0, 13).replace('T', ' ')}:00 UTC`;

test('a window holds back the jobs that it covers and says until when; --ignore-windows is recorded', async (t) => {
  const w = await createWorld(t);
  const now = Date.now();
  const windows = [
    daily('freeze', now - HOUR, 'jobs = ["web"]\nregions = ["eu"]'),
    daily('allow', now + 5 * HOUR, 'jobs = ["pay"]'),
  ];
  await w.commit({
    'web.nomad': idle('web'),
    'pay.nomad': idle('pay'),
    ...project(windows.join(''), { web: 'regions = ["eu", "us"]' }),
  });
  const remote = await w.publish();
  const summaries = {
    'eu/web': `goes at ${fullHour(now + 2 * HOUR)}: in freeze window "freeze"`,
    'eu/pay': `goes at ${fullHour(now + 5 * HOUR)}: outside window "allow"`,
  };
  const plan = await w.drover('plan --json');
  t.deepEqual(fieldOf(plan, 'action'), { 'eu/web': 'blocked', 'eu/pay': 'blocked', 'us/web': 'create' });
  for (const [name, summary] of Object.entries(summaries))
    t.is(fieldOf(plan, 'summary')[name], `${summary}; then it creates the job`);

  const result = await w.sync();
  t.is(result.code, 4, result.output);
  t.deepEqual(fieldOf(result), { 'eu/web': 'waiting', 'eu/pay': 'waiting', 'us/web': 'deployed' });
  t.like(fieldOf(await w.drover('status --json'), 'summary'), summaries);
  const posted = (await remote.statuses(await w.repo.head())).find(({ context }) => context.endsWith('/pay'));
  t.is(posted?.description, summaries['eu/pay']);
  t.deepEqual(await w.eu.jobs(), []);

  t.is((await w.drover('plan --json --ignore-windows')).job('pay').action, 'create');
  t.is((await w.sync('--ignore-windows', '--actor', 'oncall')).code, 0);
  const override = (await historyOf(w, 'pay')).find(({ event }) => event === 'ignore-windows');
  t.like(override, { by: 'oncall', summary: `--ignore-windows overrode: ${summaries['eu/pay']}` });
  t.false((await historyOf(w, `us/${w.namespace}/web`)).some(({ event }) => event === 'ignore-windows'));
});
