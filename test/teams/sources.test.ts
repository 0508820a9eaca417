// Signed commits, confined sources, and TLS.
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { connect } from 'node:tls';
import test from 'ava';
import { createWorld, exec, idle, startOperator, type World } from '../support/index.ts';

async function sshKey(w: World, name: string) {
  const file = join(w.tmp, name);
  await exec('ssh-keygen', ['-q', '-t', 'ed25519', '-N', '', '-f', file]);
  return { open: readFileSync(`${file}.pub`, 'utf8'), config: ['gpg.format=ssh', `user.signingKey=${file}`] };
}

async function signed(w: World, files: Record<string, string>, { config }: { config: string[] }): Promise<string> {
  await w.commit(files);
  await w.repo.git(...config.flatMap((one) => ['-c', one]), 'commit', '-qS', '--amend', '--no-edit');
  return w.repo.head();
}

const web = (version: number) => ({ 'web.nomad': idle('web', { version }) });

test('a commit that is unsigned, or signed by an unlisted or a revoked key, turns red and changes nothing', async (t) => {
  const w = await createWorld(t);
  const remote = await w.publish();
  const [ann, bob, eve] = await Promise.all(['ann', 'bob', 'eve'].map((name) => sshKey(w, name)));
  const [allowed, revoked] = [join(w.tmp, 'allowed'), join(w.tmp, 'revoked')];
  writeFileSync(allowed, `\ufeffann ${ann.open}bob ${bob.open}`.replaceAll('\n', '\r\n'));
  writeFileSync(revoked, bob.open);
  const flags = ['--allowed-signers', allowed, '--revoked-signers', revoked];
  await signed(w, web(1), ann);
  t.is((await w.sync(...flags)).code, 0);

  // The repository's own settings have no say.
  writeFileSync(join(w.tmp, 'own'), `eve ${eve.open}`);
  await w.repo.git('config', 'gpg.ssh.allowedSignersFile', join(w.tmp, 'own'));
  for (const [version, key, why] of [
    [2, null, /is not signed/],
    [3, eve, /not listed/],
    [4, bob, /revoked/],
  ] as const) {
    const sha = await (key ? signed(w, web(version), key) : w.commit(web(version)));
    await w.repo.git('push', '-qf', remote.pushUrl, 'main');
    const result = await w.drover(['sync', ...flags]);
    t.is(result.code, 1, result.output);
    t.regex(result.stderr, why);
    t.regex((await remote.status(sha))!.state, /failure|error/);
  }
  await signed(w, web(5), ann);
  t.regex(
    (await w.drover(['sync', '--allowed-signers', allowed, '--revoked-signers', 'missing'])).stderr,
    /cannot read the keys/,
  );
  w.repo.write(web(6));
  t.regex((await w.drover(['sync', ...flags])).stderr, /web.nomad is not committed/);
  t.is((await w.eu.job('web')).Version, 0);
});

test('an operator heals from the last signed commit, though an unsigned one renames the source', async (t) => {
  const w = await createWorld(t);
  const ann = await sshKey(w, 'ann');
  writeFileSync(join(w.tmp, 'allowed'), `ann ${ann.open}`);
  const toml = (name: string) => ({ 'drover.toml': `name = "${name}"\n[defaults]\nheal_after = "0"\n` });
  await signed(w, { ...web(1), ...toml('shop') }, ann);
  await w.sync();
  const sha = await w.commit({ ...web(2), ...toml('other') });
  const operator = await startOperator(w, ['--repo', `file://${w.dir}`, '--allowed-signers', join(w.tmp, 'allowed')]);
  t.like(await operator.logged(/^deploy: refused/), { audit: true, commit: sha });
  await operator.job('web', { drift: 'in-sync' });
  await w.eu.stop('web');
  await operator.until(async () => !(await w.eu.job('web')).Stop);
  t.is((await w.eu.job('web')).TaskGroups[0].Tasks[0].Env.VERSION, '1');
});

test('an OpenPGP key counts until it is revoked, and for nothing under --allowed-signers', async (t) => {
  const w = await createWorld(t);
  const home = join(w.tmp, 'g');
  mkdirSync(home, { mode: 0o700 });
  const gpg = async (...args: string[]) => (await exec('gpg', ['--homedir', home, '--batch', ...args])).stdout;
  t.teardown(() => exec('gpgconf', ['--homedir', home, '--kill', 'gpg-agent']));
  await gpg('--passphrase', '', '--quick-generate-key', 'ann@example.com', 'ed25519');
  writeFileSync(join(w.tmp, 'gpg'), `#!/bin/sh\nexec gpg --homedir '${home}' "$@"\n`, { mode: 0o755 });
  await signed(w, web(1), { config: [`gpg.program=${join(w.tmp, 'gpg')}`, 'user.signingKey=ann@example.com'] });
  const keys = join(w.tmp, 'keys.asc');
  writeFileSync(keys, '');
  t.regex((await w.drover(['sync', '--allowed-signers', keys], { env: { GNUPGHOME: home } })).stderr, /not listed/);
  writeFileSync(keys, await gpg('--export', '--armor'));
  t.is((await w.sync('--gpg-keys', keys)).job('web').outcome, 'deployed');

  const [, print] = /^fpr:+(\w+)/m.exec(await gpg('--list-keys', '--with-colons'))!;
  writeFileSync(keys, readFileSync(join(home, 'openpgp-revocs.d', `${print}.rev`), 'utf8').replace(/^:-/m, '-'));
  await gpg('--import', keys);
  writeFileSync(keys, await gpg('--export', '--armor'));
  t.regex((await w.drover(['sync', '--gpg-keys', keys])).stderr, /revoked/);
});

test('a confined source changes nothing outside its namespaces, and prunes nothing there', async (t) => {
  const [w, other] = [await createWorld(t), await createWorld(t)];
  const there = (id: string) => idle(id, { inJob: `namespace = "${other.namespace}"` });
  const toml = 'name = "shop"\nprune = true\n';
  await w.deploy({ 'drover.toml': toml, ...web(1), 'old.nomad': there('old') });
  await w.commit({
    'drover.toml': `${toml}[[resources]]\nkind = "namespace"\npath = "spaces"\n[[resources]]\nkind = "variable"\npath = "vars"\nnamespace = "${other.namespace}"\n`,
    'spaces/own.hcl': `name = "${w.namespace}"\ndescription = "mine"\n`,
    'vars/key.yaml': 'a: b\n',
    'new.nomad': there('new'),
    ...web(2),
  });
  const refused = await w.sync('--namespaces', w.namespace);
  t.deepEqual([refused.job('web').outcome, refused.job('new').outcome], ['deployed', 'invalid'], refused.output);
  t.deepEqual(
    refused.json.resources.map(({ outcome }) => outcome),
    ['invalid', 'invalid'],
  );
  t.deepEqual(await other.eu.variables(), []);

  await w.commit({
    'drover.toml': toml,
    'spaces/own.hcl': null,
    'vars/key.yaml': null,
    'new.nomad': null,
    'old.nomad': null,
  });
  t.regex((await w.sync('--namespaces', w.namespace)).stderr, /1 job outside its namespaces/);
  t.deepEqual(
    (await other.eu.jobs()).map(({ ID, Stop }) => [ID, Stop]),
    [['old', false]],
  );
});

test('the operator serves TLS, and takes a new certificate once its key has come too', async (t) => {
  const w = await createWorld(t, { files: web(1) });
  const [cert, key] = [join(w.tmp, 'cert.pem'), join(w.tmp, 'key.pem')];
  const make = (name: string, keyFile: string) =>
    exec('openssl', [
      'req',
      '-x509',
      '-newkey',
      'ed25519',
      '-nodes',
      '-subj',
      `/CN=${name}`,
      '-addext',
      'subjectAltName=IP:127.0.0.1',
      '-keyout',
      keyFile,
      '-out',
      cert,
    ]);
  await make('first', key);
  const operator = await startOperator(w, ['--tls-cert', cert, '--tls-key', key]);
  const served = () =>
    new Promise((resolve, reject) => {
      const socket = connect({
        host: '127.0.0.1',
        port: Number(new URL(operator.url).port),
        rejectUnauthorized: false,
      });
      socket
        .on('error', reject)
        .on('secureConnect', () => resolve([socket.getPeerCertificate().subject.CN, socket.destroy()][0]));
    });
  await operator.until(async () => {
    const { stdout } = await w.drover(['status', '--operator', operator.url], { env: { NODE_EXTRA_CA_CERTS: cert } });
    return /web +deployed/.test(stdout);
  });
  await make('second', `${key}.new`);
  t.is(await served(), 'first');
  writeFileSync(key, readFileSync(`${key}.new`));
  await operator.until(async () => (await served()) === 'second');
});
