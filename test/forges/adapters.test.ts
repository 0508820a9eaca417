// The stand-ins share this process, so tests that ran at once would use up each other's deadlines.
import { createPrivateKey } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import test from 'ava';
import { describeError } from '../../src/model/errors.ts';
import { ForgeError } from '../../src/report/forges/forge.ts';
import { retrying } from '../../src/report/forges/retry.ts';
import { nextWriteAt } from '../../src/report/forges/write-pace.ts';
import { startBitbucket, startGitHub, startGitLab } from '../support/forges/index.ts';
import { tempDir } from '../support/index.ts';
import { A, forgeOf, status } from './helpers.ts';

const failure = { instanceOf: ForgeError };

for (const [name, start, least] of [
  ['GitHub', startGitHub, 30],
  ['GitLab', startGitLab, 30],
  ['Bitbucket', startBitbucket, 59],
] as const) {
  test.serial(`${name}'s rate limit is transient, and says how long to wait`, async (t) => {
    const server = await start(t);
    const forge = await forgeOf(server.env);
    server.throttle(45);
    const error = await t.throwsAsync(forge.postStatus(status(A)), failure);
    t.is(error.kind, 'transient');
    t.true(error.details.retryAfterMs! > least * 1000 && error.details.retryAfterMs! <= 60_000);
  });
}

test.serial("GitHub's hourly limit is waited out, and its other 403s are about access", async (t) => {
  const github = await startGitHub(t);
  const forge = await forgeOf(github.env);
  const headers = { 'x-ratelimit-remaining': '0', 'x-ratelimit-reset': `${Math.floor(Date.now() / 1000) + 900}` };
  github.fail({ status: 403, headers, body: { message: 'API rate limit exceeded' } });
  t.true((await t.throwsAsync(forge.check(), failure)).details.retryAfterMs! > 800_000);
  github.fail({
    status: 403,
    headers: { ...headers, 'x-ratelimit-remaining': '12' },
    body: { message: 'Not accessible' },
  });
  t.regex(describeError(await t.throwsAsync(forge.check(), failure)), /403: Not accessible.*Commit statuses/);
});

test.serial('a rate limit that names no wait is left alone for longer each time, until a write is taken', async (t) => {
  const github = await startGitHub(t);
  const forge = await forgeOf(github.env);
  const minutesAfter = async () => {
    github.fail({ status: 403, body: { message: 'You have exceeded a secondary rate limit.' } }, 1);
    return (await t.throwsAsync(forge.postStatus(status(A)), failure)).details.retryAfterMs! / 60_000;
  };
  for (const expected of [1, 2, 4, 8, 16, 16]) t.is(await minutesAfter(), expected);
  await forge.postStatus(status(A));
  t.is(await minutesAfter(), 1);
});

test.serial("one commit's statuses go to GitHub at once, and more at one a second and 80 a minute", (t) => {
  const sent: number[] = [];
  while (sent.length < 300) sent.push(nextWriteAt(sent, sent.at(-1) ?? 0));
  t.deepEqual([sent[44], sent[45], sent[79], sent[80]], [0, 1000, 35_000, 60_000]);
  t.true(sent.slice(80).every((time, index) => time - sent[index] >= 60_000));
  t.is(nextWriteAt(sent, sent.at(-1)! + 60_000), sent.at(-1)! + 60_000);
});

test.serial('a GitHub that has rate limits gets many writes spaced out', async (t) => {
  const github = await startGitHub(t);
  github.hasRateLimits = true;
  const forge = await forgeOf(github.env);
  for (let count = 0; count < 48; count++) await forge.postStatus(status(A));
  // However slow the machine, the last three cannot have come sooner.
  t.true(github.calls[47].at - github.calls[44].at >= 1900);
});

test.serial('a sign-in page that answers 200 is no delivery', async (t) => {
  const github = await startGitHub(t);
  github.fail({ status: 200, body: '<html>Sign in</html>' });
  t.is((await t.throwsAsync((await forgeOf(github.env)).postStatus(status(A)), failure)).kind, 'access');
});

test.serial('a token that the server repeats is masked, and a rotated one is used at once', async (t) => {
  const github = await startGitHub(t);
  const env = github.env;
  const forge = await forgeOf(env);
  github.fail({ status: 500, body: { message: `no luck with ${github.token}` } }, 1);
  await t.throwsAsync(forge.check(), { message: /no luck with \(masked\)/ });
  github.token = 'rotated';
  env.DROVER_FORGE_TOKEN = 'rotated\r\n';
  await t.notThrowsAsync(forge.check());
});

test.serial('a one-off call is tried again only while that can help', async (t) => {
  const github = await startGitHub(t);
  const forge = await forgeOf(github.env);
  github.fail('reset', 2);
  await retrying(() => forge.postStatus(status(A)));
  t.is(github.calls.length, 3);
  github.throttle(600);
  await t.throwsAsync(
    retrying(() => forge.check()),
    failure,
  );
  t.is(github.calls.length, 4);
});

test.serial('on GitLab a pending status can change its words once, and a verdict always follows', async (t) => {
  const gitlab = await startGitLab(t);
  const forge = await forgeOf(gitlab.env);
  for (const description of ['one', 'two', 'three'])
    await forge.postStatus(status(A, { state: 'pending', description }));
  await forge.postStatus(status(A));
  t.deepEqual(
    gitlab.statuses(A).map(({ state, description }) => `${state} ${description}`),
    ['pending one', 'running two', 'success fine'],
  );
  t.like(gitlab.pipelines, [{ ref: 'main' }, undefined]);
});

test.serial('a line of a comment never becomes a GitLab quick action', async (t) => {
  const gitlab = await startGitLab(t);
  await (await forgeOf(gitlab.env)).upsertComment(1, '<!-- m -->', '<!-- m -->\n/merge');
  t.is(gitlab.comments(1)[0].body, '<!-- m -->\n /merge');
});

test.serial('a GitHub App keeps one token for one repository, and renews it when it is revoked', async (t) => {
  const github = await startGitHub(t);
  const forge = await forgeOf(await github.installApp());
  const grants = () => github.calls.filter(({ path }) => path.endsWith('/access_tokens')).map(({ body }) => body);
  await forge.postStatus(status(A));
  await forge.postStatus(status(A));
  t.deepEqual(grants(), [{ repositories: ['jobs'] }]);
  github.installationTokens.clear();
  await forge.postStatus(status(A));
  t.is(grants().length, 2);
  t.is(github.statuses(A).length, 3);
  t.deepEqual(github.violations, []);
});

test.serial("an App's key works however it was saved", async (t) => {
  const github = await startGitHub(t);
  const { DROVER_GITHUB_APP_KEY: pem, ...env } = await github.installApp();
  const pkcs8 = createPrivateKey(pem).export({ type: 'pkcs8', format: 'pem' }).toString();
  for (const key of [pkcs8, pem.replaceAll('\n', '\\n'), pem.replaceAll('\n', ' '), `"${pem}"`]) {
    await t.notThrowsAsync((await forgeOf({ ...env, DROVER_GITHUB_APP_KEY: key })).check());
  }
  const file = join(tempDir(t), 'app key.pem');
  for (const encoding of ['utf8', 'utf16le'] as const) {
    writeFileSync(file, `\ufeff${pem.replaceAll('\n', '\r\n')}`, encoding);
    await t.notThrowsAsync((await forgeOf({ ...env, DROVER_GITHUB_APP_KEY_FILE: file })).check());
  }
});

test.serial('half an App, or a wrong key, is named without showing the key', async (t) => {
  const github = await startGitHub(t);
  const env = await github.installApp();
  const pem = env.DROVER_GITHUB_APP_KEY;
  const cases: [object, RegExp][] = [
    [{ DROVER_GITHUB_APP_ID: undefined }, /Set DROVER_GITHUB_APP_ID/],
    [{ DROVER_GITHUB_APP_KEY: undefined }, /no private key/],
    [{ DROVER_GITHUB_APP_KEY_FILE: 'key.pem' }, /two private keys/],
    [{ DROVER_GITHUB_APP_KEY: pem.slice(0, 300) }, /not an RSA private key/],
    [{ DROVER_GITHUB_APP_KEY: undefined, DROVER_GITHUB_APP_KEY_FILE: pem }, /cannot be read/],
  ];
  for (const [change, expected] of cases) {
    const message = describeError(await t.throwsAsync(forgeOf({ ...env, ...change })));
    t.regex(message, expected);
    t.false(message.includes(pem.split('\n')[1]));
  }
  await github.installApp();
  t.regex(describeError(await t.throwsAsync((await forgeOf(env)).check(), failure)), /install the App on acme\/jobs/);
});
