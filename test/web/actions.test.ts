import test from 'ava';
import { createWorld, good, idle } from '../support/index.ts';
import { startOperator } from '../support/operator.ts';
import { ask, BEARER, buttonsOf, sessionCookie, WITH_TOKEN } from './support.ts';

test('an action needs the token even where reading does not, and never comes from another site', async (t) => {
  const w = await createWorld(t, { files: { 'rpc.nomad.hcl': idle('team/rpc') } });
  const operator = await startOperator(w, '--allow-anonymous', WITH_TOKEN);
  await operator.job('team/rpc', { outcome: 'deployed' });
  const { url } = operator;
  const job = `${url}/api/v1/jobs/eu/${w.namespace}/team%2Frpc`;
  const cookie = await sessionCookie(url);
  const front = await ask(url);
  t.regex(front.body, /Sign in to act/);
  t.notRegex(front.body, /<button[^>]*data-action/);

  const refusals: [Record<string, string>, string | object, number][] = [
    [{ origin: url }, {}, 401],
    [{ authorization: 'Bearer wrong' }, {}, 401],
    [{ cookie }, {}, 403],
    [{ cookie, origin: 'null' }, {}, 403],
    [{ cookie, origin: 'http://other.test' }, {}, 403],
    [{ cookie, origin: 'http://127.0.0.1:1' }, {}, 403],
    [{ cookie, origin: url, 'sec-fetch-site': 'same-site' }, {}, 403],
    [BEARER, '{', 400],
    [BEARER, { for: 'soon' }, 400],
    [BEARER, { for: '0' }, 400],
    [BEARER, { raeson: 'typo' }, 400],
    [BEARER, { reason: 'x'.repeat(20_000) }, 413],
    [BEARER, { version: 7 }, 409],
  ];
  for (const [headers, body, status] of refusals) {
    t.is((await ask(`${job}/suspend`, headers, body)).status, status, JSON.stringify([headers, body]).slice(0, 200));
  }
  t.is((await ask(`${url}/api/v1/sync`, { cookie, origin: 'http://other.test' }, {})).status, 403);
  t.is((await ask(`${job}/suspend`, BEARER)).status, 404);
  t.is((await ask(`${job}x/suspend`, BEARER, {})).status, 404);
  t.like(await ask(`${job}/promote`, BEARER, {}), { status: 409 });

  t.is((await ask(`${job}/suspend`, BEARER, { by: 'pager', reason: 'incident', for: '2h' })).status, 200);
  await operator.job('team/rpc', { suspended: /incident/ });
  t.is((await ask(`${job.replace('%2F', '/')}/resume`, { cookie, origin: url }, '')).status, 200);
  await operator.job('team/rpc', { suspended: null });
  const { history } = JSON.parse((await ask(job)).body);
  t.deepEqual(
    history.filter(({ by }) => by).map(({ event, by, reason }) => [event, by, reason]),
    [
      ['suspend', 'pager (API)', 'incident'],
      ['resume', 'the dashboard', null],
    ],
  );
});

test('sync fetches, abort fails the canary, and retry submits it again', async (t) => {
  const api = (version: number) => ({
    'api.nomad.hcl': good('api', { version, update: { canary: 1, auto_revert: true } }),
  });
  const w = await createWorld(t);
  await w.deploy(api(1));
  const operator = await (await startOperator(w, ['--repo', w.dir], WITH_TOKEN)).ready();
  const act = async (path: string, body = {}) => (await ask(`${operator.url}/api/v1/${path}`, BEARER, body)).status;
  const job = `jobs/eu/${w.namespace}/api`;
  const buttons = () => buttonsOf(operator, w, 'api');

  const sha = await w.commit(api(2));
  t.is(await act('sync', { reason: 'missed hook' }), 202);
  t.like(await operator.logged(/^sync: done/), { by: 'the API', reason: 'missed hook' });
  await operator.job('api', { outcome: 'awaiting-promotion' });
  t.is(await buttons(), 'sync promote abort rollback suspend');
  t.is(await act(`${job}/abort`, { version: 1 }), 200);
  await operator.job('api', { outcome: 'rolled-back', held: true });
  t.is(await buttons(), 'sync retry suspend');
  const commit = await (await operator.fetch(`/api/v1/commits/${sha}`)).json();
  t.like(commit, { commit: sha, current: true, jobs: [{ id: 'api', outcome: 'rolled-back' }] });

  t.is(await act(`${job}/retry`), 200);
  await operator.job('api', { outcome: 'awaiting-promotion', version: 3 });
  t.is(await act(`${job}/promote`, { version: 1 }), 409);
  t.false((await w.eu.deployment('api')).TaskGroups.app.Promoted);
});
