import { createHmac } from 'node:crypto';
import { readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import test, { type ExecutionContext } from 'ava';
import * as support from '../support/index.ts';
import { slowTest } from '../support/quick.ts';

const { eventually, exec, findProgram, good, idle, privateNomad, Repo, ROOT, sharedGitea, tempDir } = support;

const example = (name: string) => join(ROOT, 'deploy', name);
const JOB = readFileSync(example('drover.nomad.hcl'), 'utf8');
/** The least that Nomad allows, so that the test sees a renewal. */
const TOKEN_TTL = '1m';
const API_TOKEN = 'a "token" with $igns & <marks>';
const WEBHOOK_SECRET = 'hook';

const varFile = (vars: object) =>
  Object.entries(vars)
    .map(([name, value]) => `${name} = ${JSON.stringify(value)}\n`)
    .join('');

/** Follows deploy/README.md as far as `nomad job run`. The operators will find only Git on their PATH. */
async function prepareCluster(
  t: ExecutionContext,
  { selfUpdate, ttl = TOKEN_TTL }: { selfUpdate: boolean; ttl?: string },
) {
  const { sha256 } = await support.builtExecutable();
  const nomad = await privateNomad(t, { acl: true });
  const [jobs, own] = [nomad.api.with({ namespace: 'default' }), nomad.api.with({ namespace: 'drover' })];
  t.teardown(async () => void (await Promise.all([own.purgeAll(), jobs.purgeAll()])));
  const [program, files] = [await findProgram('nomad'), tempDir(t)];
  const cliIn = (cwd: string, ...args: string[]) => exec(program, args, { cwd, env: { ...nomad.env, HOME: files } });
  const cli = (...args: string[]) => cliIn(files, ...args);

  const remote = await (await sharedGitea()).createRepo({ private: true });
  const repo = await Repo.init(join(tempDir(t), 'jobs'));
  await repo.setOrigin(remote.cloneUrl, remote.pushUrl);

  const Items = {
    ...remote.env,
    DROVER_API_TOKEN: API_TOKEN,
    DROVER_GIT_TOKEN: remote.env.DROVER_FORGE_TOKEN,
    DROVER_WEBHOOK_SECRET: WEBHOOK_SECRET,
    PATH: support.pathWithOnlyGit(t),
  };
  const method = readFileSync(example('auth-method.json'), 'utf8');
  support.writeFiles(files, {
    'secrets.json': JSON.stringify({ Items }),
    // With Nomad's own leeways, an identity that states no expiry is taken for its first 210 s.
    'method.json': JSON.stringify({
      ...JSON.parse(method.replace('https://nomad.example.com:4646', nomad.address)),
      ExpirationLeeway: '1s',
      ClockSkewLeeway: '2s',
    }),
  });
  await cli('namespace', 'apply', 'drover');
  await cli(
    ...['acl', 'auth-method', 'create', '-name=drover', '-type=JWT', '-token-locality=local'],
    ...[`-max-token-ttl=${ttl}`, '-config=@method.json'],
  );
  const policies = { drover: 'operator', ...(selfUpdate && { 'drover-self-update': 'self-update' }) };
  for (const [name, file] of Object.entries(policies)) {
    await cli('acl', 'policy', 'apply', name, example(`${file}.policy.hcl`));
    await cli(
      ...['acl', 'binding-rule', 'create', '-auth-method=drover', '-bind-type=policy', `-bind-name=${name}`],
      '-selector=value.namespace == "drover" and value.job == "drover"',
    );
  }
  await cli('var', 'put', '-namespace', 'drover', 'nomad/jobs/drover', '@secrets.json');

  const logs = async () => {
    const read = ({ ID }) => own.request('GET', `/v1/client/fs/logs/${ID}?task=drover&type=stderr&plain=true`);
    return (await Promise.all((await own.allocations('drover')).map(read))).map(({ text }) => text).join('\n');
  };
  const until = <T>(check: () => Promise<T>) =>
    eventually(check, undefined, 180_000).catch(async (error) =>
      Promise.reject(new Error(`${error.message}\n${await logs()}`)),
    );
  const vars = { url: await support.serveExecutable(t), sha256, user: process.getuid!() === 0 ? 'daemon' : '' };
  const run = (cwd: string) => cliIn(cwd, 'job', 'run', '-detach', '-var-file=drover.vars.hcl', 'drover.nomad.hcl');
  return { nomad, jobs, own, remote, repo, vars, run, logs, until };
}

test('the job runs two operators that deploy, follow and prune with workload identity alone', async (t) => {
  const { nomad, jobs, own, remote, repo, vars, run, logs, until } = await prepareCluster(t, { selfUpdate: false });
  const green = (sha: string) => until(async () => (await remote.status(sha, 'drover/prod'))?.state === 'success');
  const first = await repo.commit({
    'drover.toml': 'name = "prod"\nprune = true\n',
    'web.nomad.hcl': good('web'),
    'report.nomad.hcl': idle('report'),
  });
  const folder = tempDir(t);
  support.writeFiles(folder, {
    'drover.nomad.hcl': JOB,
    'drover.vars.hcl': varFile({ ...vars, repo: remote.cloneUrl, settings: 'operator.toml', distinct_hosts: false }),
    'operator.toml': 'interval = "1s"\nsign_in = "nomad"\noidc_method = "none"\npublic_url = "http://127.0.0.1"\n',
  });
  await run(folder);

  await green(first);
  t.is((await jobs.deployment('web')).Status, 'successful');
  await until(async () => (await own.deployment('drover')).Status === 'successful');

  const replicas = await own.get('/v1/service/drover');
  t.is(replicas.length, 2);
  const metrics = ({ Address, Port }, token?: string) =>
    fetch(`http://${Address}:${Port}/metrics`, { headers: token ? { authorization: `Bearer ${token}` } : {} });
  const texts = await Promise.all(replicas.map(async (one) => (await metrics(one, API_TOKEN)).text()));
  const leaders = replicas.filter((_, index) => /^drover_leader\{.*\} 1$/m.test(texts[index]));
  t.is(leaders.length, 1);
  t.regex(texts[replicas.indexOf(leaders[0])], /^drover_event_stream_up\{.*\} 1$/m);
  t.is((await metrics(replicas[0])).status, 401);

  // With the tokens so far gone, only a renewal can do the rest.
  const issued = async () => (await nomad.api.get('/v1/acl/tokens')).filter(({ Type }) => Type === 'client');
  const old = await issued();
  await until(async () => (await issued()).length >= old.length + 2);
  await Promise.all(old.map(({ AccessorID }) => nomad.api.delete(`/v1/acl/token/${AccessorID}`)));
  await green(await repo.commit({ 'report.nomad.hcl': idle('report', { version: 2 }) }));

  // The method is not there, but only a call that the task API has let through can find that out.
  const signIn = await fetch(`http://${replicas[0].Address}:${replicas[0].Port}/sign-in/oidc`);
  t.regex(await signIn.text(), /not found/);

  await own.post(`/v1/allocation/${leaders[0].AllocID}/stop`);
  const events = await until(async () => {
    const { State, Events } = (await own.get(`/v1/allocation/${leaders[0].AllocID}`)).TaskStates.drover;
    return State === 'dead' && Events;
  });
  // Nomad gives -1 when it has shut the task's executor down before it heard the exit code.
  const { ExitCode, Signal } = events.find(({ Type }) => Type === 'Terminated') ?? { ExitCode: -1, Signal: 0 };
  t.true(ExitCode <= 0 && Signal === 0, JSON.stringify(events));
  t.regex(await logs(), /stopping on SIGTERM/);

  await green(await repo.commit({ 'web.nomad.hcl': null }));
  await until(async () => (await jobs.job('web')).Stop);
  t.like(await jobs.job('report'), { Stop: false, Version: 1 });
});

test('an operator at a fixed address deploys its own job, and reports a good and a bad update truly', async (t) => {
  const { nomad, own, remote, repo, vars, run, until } = await prepareCluster(t, { selfUpdate: true, ttl: '1h' });
  const [[{ Name }], port] = [await nomad.api.get('/v1/nodes'), await support.freePort()];
  const pinned = { ...vars, settings: 'operator.toml', nodes: [Name], port };
  // It polls only once an hour, so a webhook starts each update.
  const settings = (url: string) =>
    `# {{ no template }}\ninterval = "1h"\npublic_url = "${url}"\n[[sources]]\nname = "self"\nrepo = "${remote.cloneUrl}"\n`;
  const verdict = (sha: string) =>
    until(async () => {
      const status = await remote.status(sha, 'drover/self');
      return status?.state !== 'pending' && status;
    });
  const push = async (files: support.Files) => {
    const sha = await repo.commit(files);
    const body = JSON.stringify({ ref: 'refs/heads/main', after: sha });
    const signature = createHmac('sha256', WEBHOOK_SECRET).update(body).digest('hex');
    const headers = { 'x-gitea-event': 'push', 'x-gitea-signature': signature, connection: 'close' };
    t.is((await fetch(`http://127.0.0.1:${port}/webhook`, { method: 'POST', headers, body })).status, 202);
    return verdict(sha);
  };

  const first = await repo.commit({
    'drover.toml': 'name = "self"\n[[jobs]]\npath = "drover.nomad.hcl"\nvar_files = ["drover.vars.hcl"]\n',
    'drover.nomad.hcl': JOB,
    'drover.vars.hcl': varFile(pinned),
    'operator.toml': settings('https://old.example.com'),
  });
  await run(repo.dir);
  t.like(await verdict(first), { state: 'success' });
  await until(async () => (await own.deployment('drover')).Status === 'successful');
  t.is((await own.allocations('drover')).length, 1, 'Taking over its own job restarts nothing.');

  // A restored snapshot has none of the tokens that came after it.
  const tokens = (await nomad.api.get('/v1/acl/tokens')).filter(({ Type }) => Type === 'client');
  await Promise.all(tokens.map(({ AccessorID }) => nomad.api.delete(`/v1/acl/token/${AccessorID}`)));

  // The only replica is stopped by its own register call, so the verdict has to come from its successor.
  const updated = await push({ 'operator.toml': settings('https://new.example.com') });
  t.like(updated, { state: 'success' });
  t.regex(JSON.stringify(updated), /new\.example\.com/);
  t.like(await own.deployment('drover'), { JobVersion: 1, Status: 'successful' });

  const anotherFile = `${(await sharedGitea()).url}/api/healthz`;
  const refused = await push({ 'drover.vars.hcl': varFile({ ...pinned, url: anotherFile }) });
  t.like(refused, { state: 'failure' });
  t.regex(JSON.stringify(await remote.statuses(await repo.head())), /rolled back to v1/);
  t.like(await own.deployment('drover'), { JobVersion: 3, Status: 'successful' });
  t.regex(JSON.stringify(await own.allocations('drover')), /Checksums did not match/);
});

/** Nomad's API hides a task's secrets folder, so this looks on the disk. */
async function othersMayRead(own: support.NomadApi, allocation: string): Promise<string[]> {
  const secrets = join((await own.get('/v1/agent/self')).config.Client.AllocDir, allocation, 'drover/secrets');
  return ['drover.env', 'key.pem', 'nomad_login.jwt'].filter((name) => statSync(join(secrets, name)).mode & 0o077);
}

slowTest(
  'with tls the job serves HTTPS, and it is not healthy while one of its sources cannot be fetched',
  async (t) => {
    const { own, remote, repo, vars, run, until } = await prepareCluster(t, { selfUpdate: false });
    const folder = tempDir(t);
    const program = await findProgram('nomad');
    for (const args of ['ca create', 'cert create -server'])
      await exec(program, ['tls', ...args.split(' ')], { cwd: folder });
    const [cert, key] = ['', '-key'].map((end) => readFileSync(join(folder, `global-server-nomad${end}.pem`), 'utf8'));
    await own.put('/v1/var/nomad/jobs/drover/operator', { Items: { cert, key } });
    await repo.commit({ 'report.nomad.hcl': idle('report') });
    const source = (name: string, more = '') => `[[sources]]\nname = "${name}"\nrepo = "${remote.cloneUrl}"\n${more}\n`;
    support.writeFiles(folder, {
      'drover.nomad.hcl': JOB,
      'drover.vars.hcl': varFile({
        ...vars,
        settings: 'operator.toml',
        distinct_hosts: false,
        tls: true,
        uid: process.getuid!() || 1,
      }),
      'operator.toml': `interval = "1s"\n${source('a')}${source('b', 'ref = "later"')}`,
    });
    await run(folder);
    const [{ Address, Port, AllocID }] = await until(async () => {
      const found = await own.get('/v1/service/drover');
      return found?.length > 0 && found;
    });
    const env = { DROVER_API_TOKEN: API_TOKEN, NODE_EXTRA_CA_CERTS: join(folder, 'nomad-agent-ca.pem') };
    const status = () => support.runDrover(t, `status --exit-code --operator https://${Address}:${Port}`, { env });
    const broken = await until(() => status().then((result) => /report +deployed/.test(result.stdout) && result));
    t.is(broken.code, 1);
    t.regex(broken.stderr, /b: .*later/);
    t.deepEqual(await othersMayRead(own, AllocID), []);
    const checks = async () =>
      Object.values<{ Check; Status; StatusCode }>(await own.get(`/v1/client/allocation/${AllocID}/checks`));
    const stateOf = async (name: string) => (await checks()).find(({ Check }) => Check === name);
    await until(async () => (await stateOf('alive')).Status === 'success');
    t.like(await until(() => stateOf('ready').then((one) => one.StatusCode && one)), { StatusCode: 503 });

    await repo.git('checkout', '-q', '--orphan', 'later');
    await repo.commit({ 'report.nomad.hcl': null, 'other.nomad.hcl': idle('other'), 'drover.toml': 'name = "b"\n' });
    await until(async () => (await stateOf('ready')).Status === 'success');
  },
);

async function parse(vars: object) {
  const { api } = await support.sharedNomad();
  return api.post('/v1/jobs/parse', { JobHCL: JOB, Variables: varFile(vars) });
}

const repo = 'https://git.example.com/jobs.git';

test('with an image, the job is the same one under Docker', async (t) => {
  const [group] = (await parse({ repo, image: 'registry.example.com/drover:1' })).TaskGroups;
  t.like(group, { Count: 2, Constraints: [{ Operand: 'distinct_hosts' }] });
  t.like(group.Tasks[0], { Driver: 'docker', User: '', Env: { DROVER_LISTEN: '0.0.0.0:${NOMAD_PORT_http}' } });
  t.deepEqual(group.Tasks[0].Config, { image: 'registry.example.com/drover:1', args: ['run'], ports: ['http'] });
});

test('with only a repository, the job runs the command that is installed on the nodes', async (t) => {
  const [group] = (await parse({ repo, tags: ['public'] })).TaskGroups;
  t.like(group, { Networks: [{ DynamicPorts: [{ Label: 'http' }] }], Services: [{ Tags: ['public'] }] });
  t.like(group.Tasks[0], { Artifacts: null, Config: { command: '/usr/local/bin/drover', args: ['run'] } });
});

test('the job is refused with a URL and no checksum, and with nothing to deploy', async (t) => {
  const { api } = await support.sharedNomad();
  const Job = await parse({ repo, url: 'https://files.example.com/drover' });
  t.regex((await api.post('/v1/validate/job', { Job })).Error, /invalid sha256 checksum/);
  await t.throwsAsync(parse({}), { message: /Invalid index/ });
});
