// What cannot run here must at least use names that exist.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import test from 'ava';
import { parse } from 'yaml';
import { COMMANDS } from '../../src/cli/catalog.ts';
import { type FlagName, FLAGS, variableOf } from '../../src/config/flags.ts';
import { OUTCOMES } from '../../src/model/outcome.ts';
import { createWorld, idle, ROOT, sharedGitea, startOperator, startProxy, writeFiles } from '../support/index.ts';

const read = (...path: string[]) => readFileSync(join(ROOT, ...path), 'utf8');
const NAMES = readdirSync(join(ROOT, 'deploy'), { recursive: true, encoding: 'utf8' }).filter((name) =>
  /\.|Dockerfile/.test(name),
);
const TEXTS = [...NAMES.map((name) => read('deploy', name)), read('docs/installing.md'), read('docs/security.md')];
const SECRETS = ['API_TOKEN', 'FORGE_TOKEN', 'GIT_TOKEN', 'METRICS_TOKEN', 'WEBHOOK_SECRET'].map(
  (name) => `DROVER_${name}`,
);

test('the examples give each command only flags that it takes', (t) => {
  const uses = TEXTS.flatMap((text) => [...text.matchAll(/\bdrover ([a-z]+)([^`\n]* --[^`\n]*)/g)]);
  t.true(uses.length >= 5);
  for (const [line, name, rest] of uses) {
    const flags: readonly string[] = COMMANDS.find(({ usage }) => usage.split(' ')[0] === name)?.flags ?? [];
    for (const [, flag] of rest.matchAll(/ --([a-z-]+)/g)) t.true(flags.includes(flag), line);
  }
});

test('the examples set only variables that exist', (t) => {
  const known = [...(Object.keys(FLAGS) as FlagName[]).map(variableOf), ...SECRETS];
  const used = TEXTS.flatMap((text) => text.match(/\bDROVER_[A-Z_]+/g) ?? []);
  t.deepEqual(
    used.filter((name) => !known.includes(name)),
    [],
  );
});

test("GitLab's jobs fetch the whole history, and deploy one at a time", (t) => {
  t.like(parse(read('deploy/gitlab-ci.yml')), {
    '.drover': { variables: { GIT_DEPTH: '0' } },
    sync: { extends: '.drover', resource_group: 'drover-sync', interruptible: false },
  });
});

test("Bitbucket's steps fetch the whole history, and deploy one at a time", (t) => {
  t.like(parse(read('deploy/bitbucket-pipelines.yml')), {
    clone: { depth: 'full' },
    pipelines: { branches: { main: [{ step: { deployment: 'production' } }] } },
  });
});

test('every install from a URL or from Git has the flag that npm 12 demands', (t) => {
  const installs = [...TEXTS, read('README.md')].flatMap((text) => text.match(/npm install .*/g) ?? []);
  const [fromUrl, fromGit] = [/PACKAGE_URL| https:/, /PACKAGE_URL|git\+/].map((source) =>
    installs.filter((line) => source.test(line)),
  );
  t.true(fromUrl.length >= 5);
  for (const line of fromUrl) t.regex(line, /--allow-remote=all/);
  for (const line of fromGit) t.regex(line, /--allow-git=all/);
});

test('no GitHub workflow lets an expression into a script', (t) => {
  for (const name of NAMES.filter((name) => name.startsWith('github-actions/'))) {
    const jobs = Object.values<{ steps: { run?: string }[] }>(parse(read('deploy', name)).jobs);
    for (const { run = '' } of jobs.flatMap(({ steps }) => steps)) t.false(run.includes('${{'), name);
  }
});

test('an operator runs on the example settings, and has every metric and label that the alerts use', async (t) => {
  const w = await createWorld(t, { files: { 'prod/web.nomad.hcl': idle('web') } });
  const remote = await w.publish({ private: true });
  const { url, token } = await sharedGitea();
  const chat = await startProxy(t, url);
  const secrets = { 'nomad-token': '', 'api-token': 'api', 'webhook-secret': 'hook', 'slack-url': chat.url };
  for (const [name, value] of Object.entries({ ...secrets, 'git-token': token, 'forge-token': token })) {
    writeFiles(w.tmp, { [`secret_${name}`]: value });
  }
  const settings = read('deploy/operator.toml')
    .replace('https://nomad.example.com:4646', w.nomad.address)
    .replace('https://git.example.com/acme/jobs.git', remote.cloneUrl)
    .replace('https://git.example.com', url)
    .replace(/\/run\/credentials\/drover\.service|\/var\/lib\/drover/g, w.tmp);
  writeFiles(w.tmp, { 'operator.toml': settings });

  const operator = await startOperator(w, ['--config', join(w.tmp, 'operator.toml')]);
  await operator.until(async () => (await remote.status(await w.repo.head()))?.state === 'success');
  const lines = await operator.until(async () => {
    const text = await (await operator.fetch('/metrics', { headers: { authorization: 'Bearer api' } })).text();
    return text.includes('\ndrover_jobs{') ? text.split('\n') : null;
  });

  for (const { alert, expr, annotations } of parse(read('deploy/prometheus/alerts.yml')).groups[0].rules) {
    const grouped = /by \((.*?)\)/.exec(expr)?.[1].split(', ') ?? [];
    for (const [, label] of annotations.summary.matchAll(/\$labels\.(\w+)/g)) t.true(grouped.includes(label), alert);
    for (const [, metric, filter] of expr.matchAll(/(drover_\w+)(?:\{(\w+))?/g)) {
      const sample = lines.find((line) => line.startsWith(`${metric}{`)) ?? '';
      for (const label of [...grouped, filter ?? 'source']) t.regex(sample, new RegExp(`[{,]${label}="`), alert);
    }
    for (const outcome of /outcome=~?"(.*?)"/.exec(expr)?.[1].split('|') ?? []) t.true(outcome in OUTCOMES, outcome);
  }
});
