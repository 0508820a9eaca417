import { createHmac } from 'node:crypto';
import test from 'ava';
import fc from 'fast-check';
import { MAX_WEBHOOK_BYTES, readWebhook } from '../../src/web/webhook-proof.ts';
import { startReceiver } from '../support/forges/index.ts';
import { eventually, sharedGitea } from '../support/index.ts';

const SECRET = `whsec_${btoa('a key of some length for tests')}`;
const PUSH = JSON.stringify({ ref: 'refs/heads/release/1' });
const BITBUCKET_PUSH = JSON.stringify({ push: { changes: [{ new: { type: 'branch', name: 'release/1' } }] } });

type Sign = (body: string, secret: string) => Record<string, string>;
const hex = (body: string, secret: string, hash = 'sha256') => createHmac(hash, secret).update(body).digest('hex');
const github: Sign = (body, secret) => ({
  'x-github-event': 'push',
  'x-hub-signature-256': `sha256=${hex(body, secret)}`,
});
const bitbucket: Sign = (body, secret) => ({
  'x-event-key': 'repo:push',
  'x-hub-signature': `sha256=${hex(body, secret)}`,
});

function gitLabSigned(body: string, secret: string, age = 0) {
  const timestamp = `${Math.floor(Date.now() / 1000) - age}`;
  const mac = createHmac('sha256', Buffer.from(secret.slice(6), 'base64'))
    .update(`id-1.${timestamp}.${body}`)
    .digest('base64');
  return {
    'x-gitlab-event': 'Push Hook',
    'webhook-id': 'id-1',
    'webhook-timestamp': timestamp,
    'webhook-signature': `v1,old v1,${mac}`,
  };
}

function read(headers: Record<string, string>, body: string, secret = SECRET) {
  const hook = readWebhook(new Headers(headers), Buffer.from(body), secret);
  return hook.kind === 'push' ? hook.branches : hook.kind === 'refused' ? hook.status : hook.kind;
}

const SCHEMES: [string, Sign, string][] = [
  ['GitHub', github, PUSH],
  ['Forgejo', (body, secret) => ({ 'x-forgejo-event': 'push', 'x-forgejo-signature': hex(body, secret) }), PUSH],
  ["GitLab's secret token", (_, secret) => ({ 'x-gitlab-event': 'Push Hook', 'x-gitlab-token': secret }), PUSH],
  ["GitLab's signing token", gitLabSigned, PUSH],
  ['Bitbucket', bitbucket, BITBUCKET_PUSH],
];

for (const [name, sign, body] of SCHEMES) {
  test(`${name}: only the right secret is believed, and it is checked before the body is read`, (t) => {
    t.deepEqual(read(sign(body, SECRET), body), ['release/1']);
    t.is(read(sign(body, `whsec_${btoa('another key of some length')}`), body), 401);
    t.is(read(sign(body, ''), body, ''), 401);
    t.is(read(sign('{', 'wrong'), '{'), 401);
    for (const malformed of ['{', 'null', '{"ref":1,"push":{"changes":1}}', 'payload=%7B%7D']) {
      t.is(read(sign(malformed, SECRET), malformed), 400);
    }
    if (!name.endsWith('secret token')) t.is(read(sign(body, SECRET), `${body} `), 401);
  });
}

test('no proof, a weak one, a stale one or an oversized body is refused', (t) => {
  t.is(read({ 'x-github-event': 'push' }, PUSH), 401);
  t.is(read({ 'x-github-event': 'push', 'x-hub-signature': `sha1=${hex(PUSH, SECRET, 'sha1')}` }, PUSH), 401);
  t.is(read(gitLabSigned(PUSH, SECRET, 3600), PUSH), 401);
  t.is(read(gitLabSigned(PUSH, ''), PUSH, '!!!'), 401);
  t.like(readWebhook(new Headers(), new Uint8Array(MAX_WEBHOOK_BYTES + 1), SECRET), { status: 400 });
});

test('authentic events that move no branch are ignored, and a deleted branch counts', (t) => {
  const tag = JSON.stringify({ ref: 'refs/tags/v1' });
  t.is(read(github(tag, SECRET), tag), 'ignored');
  t.is(read({ ...github('{}', SECRET), 'x-github-event': 'ping' }, '{}'), 'ignored');
  const changes = [{ new: null, old: { type: 'branch', name: 'gone' } }, { new: { type: 'tag', name: 'v1' } }, null];
  const body = JSON.stringify({ push: { changes } });
  t.deepEqual(read(bitbucket(body, SECRET), body), ['gone']);
});

test('a push to the default branch counts for a source that follows whichever that is', (t) => {
  for (const key of ['repository', 'project']) {
    const body = JSON.stringify({ ref: 'refs/heads/trunk', [key]: { default_branch: 'trunk' } });
    t.deepEqual(read(github(body, SECRET), body), ['trunk', 'HEAD']);
  }
});

test('no signed body makes it throw', (t) => {
  const property = fc.property(fc.json(), fc.constantFrom(github, bitbucket), (body, sign) => {
    t.not(read(sign(body, SECRET), body), 401);
  });
  fc.assert(property, { seed: 1 });
});

test("real Gitea's deliveries for a push and a deleted branch are read", async (t) => {
  const receiver = await startReceiver(t);
  const repo = await (await sharedGitea()).createRepo();
  await repo.api('POST', '/contents/a.txt', { content: btoa('a') });
  const config = { url: receiver.url, content_type: 'json', secret: SECRET };
  await repo.api('POST', '/hooks', { type: 'gitea', active: true, events: ['push', 'delete'], config });
  const delivery = (event: string) =>
    eventually(() =>
      receiver.calls.find(({ headers, raw }) => headers['x-gitea-event'] === event && raw.includes('topic/1')),
    );
  await repo.api('POST', '/contents/b.txt', { content: btoa('b'), new_branch: 'topic/1' });
  const push = await delivery('push');
  await repo.api('DELETE', '/branches/topic/1');
  for (const { headers, raw } of [push, await delivery('delete')]) {
    t.deepEqual(read(headers as Record<string, string>, raw), ['topic/1']);
    t.is(read(headers as Record<string, string>, raw, 'wrong'), 401);
  }
});
