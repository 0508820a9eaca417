import { execFileSync } from 'node:child_process';
import { copyFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import test, { type ExecutionContext } from 'ava';
import { bad, createWorld, good, secureNomad, startOperator } from '../support/index.ts';
import { expectOutcome, expectRefusal } from './expect.ts';
import { variants } from '../support/quick.ts';

const DEPLOY = ['list-jobs', 'read-job', 'submit-job'];
const LEDGER = ['list', 'read', 'write', 'destroy'];

/** A world on the agent with ACLs and mutual TLS, whose commands have a token with only these capabilities. */
async function secureWorld(t: ExecutionContext, jobs = DEPLOY, variables = LEDGER) {
  const w = await createWorld(t, { nomad: await secureNomad(), files: { 'web.nomad.hcl': good('web') } });
  w.env.NOMAD_TOKEN = await w.nomad.token(`namespace "${w.namespace}" {
    capabilities = ${JSON.stringify(jobs)}
    variables {
      path "drover/*" { capabilities = ${JSON.stringify(variables)} }
    }
  }`);
  return w;
}

test('a token for one namespace deploys over mutual TLS, and is never printed', async (t) => {
  const w = await secureWorld(t);
  const result = await w.sync();
  expectOutcome(t, result, 'web', 'deployed');
  t.false(result.output.includes(w.env.NOMAD_TOKEN!));
  expectOutcome(t, await w.sync(), 'web', 'unchanged');
});

test('the token may come from a file', async (t) => {
  const w = await secureWorld(t);
  const file = join(w.tmp, 'token');
  writeFileSync(file, `${w.env.NOMAD_TOKEN}\r\n`);
  const result = await w.drover('sync --json', { env: { NOMAD_TOKEN: undefined, NOMAD_TOKEN_FILE: file } });
  expectOutcome(t, result, 'web', 'deployed');
});

test('an operator takes up a new client certificate without a restart', async (t) => {
  const w = await secureWorld(t);
  const [cert, key] = [join(w.tmp, 'cert.pem'), join(w.tmp, 'key.pem')];
  const install = (from: { cert: string; key: string }) => [copyFileSync(from.cert, cert), copyFileSync(from.key, key)];
  const good = w.nomad.api.access.tls!;
  install(good);
  const operator = await startOperator(w, '--interval 1s', { env: { NOMAD_CLIENT_CERT: cert, NOMAD_CLIENT_KEY: key } });
  await operator.job('web', { outcome: 'deployed' });

  const stranger = { cert: join(w.tmp, 'stranger.pem'), key: join(w.tmp, 'stranger-key.pem') };
  const request = [
    'req',
    '-x509',
    '-newkey',
    'ec',
    '-pkeyopt',
    'ec_paramgen_curve:P-256',
    '-nodes',
    '-subj',
    '/CN=stranger',
  ];
  execFileSync('openssl', [...request, '-keyout', stranger.key, '-out', stranger.cert], { stdio: 'ignore' });
  install(stranger);
  await operator.logged(/^the pass failed/);
  install(good);
  t.truthy(await operator.logged(/^passes work again/));
});

test('a token that may not read logs still gets the verdict and the exit code', async (t) => {
  const w = await secureWorld(t);
  await w.commit({ 'web.nomad.hcl': bad('web', { script: 'exit 42' }) });
  const result = await w.drover('sync');
  t.is(result.code, 3, result.output);
  t.regex(result.output, /exit.*\b42\b/i);
});

const mistakes = {
  'no token': [{ NOMAD_TOKEN: undefined }, /NOMAD_TOKEN/],
  'an unknown token': [{ NOMAD_TOKEN: '00000000-1111-2222-3333-444444444444' }, /NOMAD_TOKEN/],
  'no client certificate': [{ NOMAD_CLIENT_CERT: undefined, NOMAD_CLIENT_KEY: undefined }, /NOMAD_CLIENT_CERT/],
  'no CA certificate': [{ NOMAD_CACERT: undefined }, /NOMAD_CACERT/],
  'a CA file that is missing': [{ NOMAD_CACERT: '/no/such/ca.pem' }, /\/no\/such\/ca\.pem/],
  'the wrong server name': [{ NOMAD_TLS_SERVER_NAME: 'server.mars.nomad' }, /NOMAD_TLS_SERVER_NAME/],
} as const;
for (const [what, [env, advice]] of variants(Object.entries(mistakes))) {
  test(`with ${what}, sync says what to set and writes nothing`, async (t) => {
    const w = await secureWorld(t);
    expectRefusal(t, await w.drover('sync', { env }), advice);
    t.deepEqual([await w.eu.jobs(), await w.eu.variables()], [[], []]);
  });
}

for (const variables of [['list', 'read'], ['deny']]) {
  test(`a token with only "${variables}" on the ledger registers nothing`, async (t) => {
    const w = await secureWorld(t, DEPLOY, variables);
    expectRefusal(t, await w.drover('sync'), /variables|ledger/i);
    t.deepEqual(await w.eu.jobs(), []);
  });
}
