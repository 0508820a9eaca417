// docs/environments.md, with its own files and commands, on two clusters that are both called "global".
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { createWorld, idle, privateNomad, ROOT, startOperator } from '../support/index.ts';
import { asAuthor, web } from './support.ts';
import { slowTest } from '../support/quick.ts';

const GUIDE = readFileSync(join(ROOT, 'docs/environments.md'), 'utf8');
const fileOf = (name: string) => new RegExp(`^# ${name}\\n([^]*?)^\`\`\``, 'm').exec(GUIDE)![1];

slowTest('a build goes through staging to production, and only a good one', async (t) => {
  const [staging, prod] = await Promise.all([1, 2].map(() => privateNomad(t, { regions: ['global'] })));
  const w = await createWorld(t, { nomad: staging });
  const remote = await w.publish();
  await w.repo.git('remote', 'set-url', 'origin', remote.pushUrl);
  asAuthor(w);
  const tokens = { STAGING_TOKEN: crypto.randomUUID(), PROD_TOKEN: crypto.randomUUID() };
  Object.assign(w.env, tokens, {
    DROVER_CONFIG: 'operator.toml',
    DROVER_LEDGER_NAMESPACE: undefined,
    DROVER_FORGE_REPO: undefined,
  });
  const image = idle('task')
    .replace('"raw_exec"', '"docker"')
    .replace(/config \{[^}]*\}/, 'config {\nimage = "shop/task:${var.tag}"\n}');
  await w.commit({
    'jobs/web.nomad.hcl': web(),
    'staging/task.nomad.hcl': `variable "tag" {}\n${image}`,
    'staging/drover.toml': `${fileOf('staging/drover.toml')}[[jobs]]\npath = "task.nomad.hcl"\nvar_files = ["vars.yaml"]\n`,
    'staging/vars.yaml': fileOf('staging/vars.yaml'),
    'prod/drover.toml': fileOf('staging/drover.toml').replace('staging', 'prod'),
    'prod/vars.yaml': fileOf('staging/vars.yaml'),
    'operator.toml': fileOf('operator.toml')
      .replace(/https:\/\/nomad\.(\w+)[^"]+/g, (_, name) => ({ staging, prod })[name].address)
      .replaceAll('https://git.example.com/acme/jobs.git', remote.cloneUrl),
  });
  const tagOn = async ({ api }) => (await api.job('web')).TaskGroups[0].Tasks[0].Env.VERSION;
  const refused = async (args: string, why: RegExp) => {
    const result = await w.drover(`advance staging prod tag --push${args}`);
    t.is(result.code, 1, result.output);
    t.regex(result.stderr, why);
  };
  await refused('', /has not been deployed with these values/);

  const operator = await startOperator(w, '--interval 1s');
  for (const folder of ['staging', 'prod']) t.is((await w.drover(`wait ${folder}`)).code, 0);
  for (const [, command] of /## The whole path[^]*?```sh([^]*?)```/.exec(GUIDE)![1].matchAll(/^drover (.*)/gm)) {
    const result = await w.drover(command);
    t.is(result.code, 0, result.output);
  }
  t.deepEqual([await tagOn(staging), await tagOn(prod)], ['1.3', '1.3']);
  t.regex(
    await w.repo.git('log', '-1', '--format=%B'),
    /^Advance tag=1.3 from staging to prod[^]*global\/default\/web v1, from commit \w{7}: deployed/,
  );
  await refused(' --soaked 1h', /--soaked asks for 1h/);

  const path = '/api/v1/jobs/global/default/web';
  t.is((await operator.fetch(path)).status, 400);
  t.like(await (await operator.fetch(`${path}?cluster=prod`)).json(), { job: { cluster: 'prod', source: 'prod' } });
  t.is(await operator.metric('drover_jobs', { cluster: 'staging' }), 2);
  await operator.until(async () => (await (await operator.fetch('/environments')).text()).includes('shop/task:1.3'));
  t.regex((await w.drover('history web')).stderr, /Add --cluster with one of: staging, prod/);

  const bad = await w.drover('set staging tag=bad --commit --push --wait --json');
  t.is(bad.code, 3, bad.output);
  t.is(bad.job('web').outcome, 'rolled-back');
  await refused('', /web ended rolled-back/);

  await prod.agent('global').kill();
  const fix = await w.drover('set staging tag=1.10 --wait');
  t.is(fix.code, 0, fix.output);
  t.is(await tagOn(staging), '1.10');
  await operator.stop();
  const again = await (await startOperator(w, [], { env: { DROVER_API_TOKEN: 'a-token-for-the-api' } })).ready();
  t.is((await again.fetch('/api/v1/jobs?cluster=prod')).status, 503);
  t.is((await again.fetch(`${path}/suspend`, { method: 'POST' })).status, 400);
});
