import { chmodSync, cpSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import test from 'ava';
import * as support from '../support/index.ts';

const { eventually, exec, findProgram, good, idle, privateNomad, Repo, ROOT, sharedGitea, tempDir } = support;

const JOB = join(ROOT, 'deploy', 'drover.nomad.hcl');
const POLICY = join(ROOT, 'deploy', 'operator.policy.hcl');
const AUTH_METHOD = join(ROOT, 'deploy', 'auth-method.json');
/** The least that Nomad allows, so that the test sees a renewal. */
const TOKEN_TTL = '1m';
const API_TOKEN = 'a "token" with $igns & <marks>';

/** A copy of the command that any user may run. */
function install(folder: string): string {
  chmodSync(folder, 0o755);
  for (const name of ['dist', 'package.json']) cpSync(join(ROOT, name), join(folder, name), { recursive: true });
  const script = `#!/bin/sh\nexec '${process.execPath}' '${folder}/dist/cli/main.js' "$@"\n`;
  writeFileSync(join(folder, 'drover'), script, { mode: 0o755 });
  return join(folder, 'drover');
}

test('the job runs two operators that deploy, follow and prune with workload identity alone', async (t) => {
  const nomad = await privateNomad(t, { acl: true });
  const [jobs, own] = [nomad.api.with({ namespace: 'default' }), nomad.api.with({ namespace: 'drover' })];
  t.teardown(async () => void (await Promise.all([own.purgeAll(), jobs.purgeAll()])));
  const program = await findProgram('nomad');
  const cli = (...args: string[]) => exec(program, args, { env: { ...nomad.env, HOME: tempDir(t) } });

  const remote = await (await sharedGitea()).createRepo({ private: true });
  const repo = await Repo.init(join(tempDir(t), 'jobs'));
  await repo.setOrigin(remote.cloneUrl, remote.pushUrl);
  const first = await repo.commit({
    'drover.toml': 'name = "prod"\nprune = true\n',
    'web.nomad.hcl': good('web'),
    'report.nomad.hcl': idle('report'),
  });

  // The steps of deploy/README.md.
  const secrets = { DROVER_API_TOKEN: API_TOKEN, DROVER_GIT_TOKEN: remote.env.DROVER_FORGE_TOKEN };
  const files = tempDir(t);
  support.writeFiles(files, {
    'secrets.json': JSON.stringify({ Items: { ...remote.env, ...secrets, DROVER_INTERVAL: '1s' } }),
    'method.json': readFileSync(AUTH_METHOD, 'utf8').replace('https://nomad.example.com:4646', nomad.address),
  });
  const user = process.getuid!() === 0 && dirname(process.execPath).startsWith('/usr/') ? 'daemon' : '';
  const vars = [`repo=${remote.cloneUrl}`, `command=${install(tempDir(t))}`, `user=${user}`, 'distinct_hosts=false'];
  await cli('namespace', 'apply', 'drover');
  await cli('acl', 'policy', 'apply', 'drover', POLICY);
  await cli(
    ...['acl', 'auth-method', 'create', '-name=drover', '-type=JWT', '-token-locality=local'],
    `-max-token-ttl=${TOKEN_TTL}`,
    `-config=@${files}/method.json`,
  );
  await cli(
    ...['acl', 'binding-rule', 'create', '-auth-method=drover', '-bind-type=policy', '-bind-name=drover'],
    '-selector=value.namespace == "drover" and value.job == "drover"',
  );
  await cli('var', 'put', '-namespace', 'drover', 'nomad/jobs/drover', `@${files}/secrets.json`);
  await cli('job', 'run', '-detach', ...vars.map((one) => `-var=${one}`), JOB);

  const logs = async () => {
    const read = ({ ID }) => own.request('GET', `/v1/client/fs/logs/${ID}?task=drover&type=stderr&plain=true`);
    return (await Promise.all((await own.allocations('drover')).map(read))).map(({ text }) => text).join('\n');
  };
  const until = <T>(check: () => Promise<T>) =>
    eventually(check).catch(async (error) => Promise.reject(new Error(`${error.message}\n${await logs()}`)));
  const green = (sha: string) => until(async () => (await remote.status(sha, 'drover/prod'))?.state === 'success');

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

test('with an image, the job is the same one under Docker', async (t) => {
  const { api } = await support.sharedNomad();
  const Variables = 'repo = "https://git.example.com/jobs.git"\nimage = "registry.example.com/drover:1"';
  const job = await api.post('/v1/jobs/parse', { JobHCL: readFileSync(JOB, 'utf8'), Variables });
  const [group] = job.TaskGroups;
  t.like(group, { Count: 2, Constraints: [{ Operand: 'distinct_hosts' }] });
  t.like(group.Tasks[0], { Driver: 'docker', User: '', Env: { DROVER_LISTEN: '0.0.0.0:${NOMAD_PORT_http}' } });
  t.deepEqual(group.Tasks[0].Config, { image: 'registry.example.com/drover:1', args: ['run'], ports: ['http'] });
});
