import test from 'ava';
import { mkdirSync, readdirSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import {
  ANY,
  createWorld,
  good,
  idle,
  Repo,
  type Result,
  sharedGitea,
  startOperator,
  startProxy,
  tempDir,
} from '../support/index.ts';
import { giteaWithSsh, hosted, PLAIN_SSH, recordSubmodule } from '../source/hosting.ts';
import { entry, metadata, pack, variables } from './packs.ts';
import { slowTest } from '../support/quick.ts';

const outcomes = ({ json }: Result) => Object.fromEntries(json.jobs.map(({ id, outcome }) => [id, outcome]));
const edge = (password: string) =>
  pack('packs/edge', {
    'variables.hcl': variables({ tag: 'type = string', password: `default = "${password}"` }),
    'templates/edge.nomad.tpl': idle('edge', { version: 'TAG', inJob: 'meta { word = "WORD" }' })
      .replace('TAG', '[[ var "tag" . ]]')
      .replace('WORD', '[[ var "password" . ]][[ fileRelative "suffix.txt" . ]]'),
    'suffix.txt': '-x',
  });

async function publish(t, files, options?: { private: boolean }) {
  const [repo, remote] = [await Repo.init(tempDir(t)), await (await sharedGitea()).createRepo(options)];
  await repo.setOrigin(remote.cloneUrl, remote.pushUrl);
  return { repo, remote, ref: await repo.commit(files) };
}

const toml = (url: string, ref: string, tag = 'one') => ({
  'drover.toml': `name = "shop"\nprune = true\n${entry('edge', `registry = "${url}"`, `ref = "${ref}"`, `vars = { tag = "${tag}" }`)}`,
});

slowTest('a pack comes from an allowed registry, is cached, and is never pruned for want of it', async (t) => {
  const w = await createWorld(t);
  const { repo, remote, ref } = await publish(t, {
    ...edge('swordfish'),
    'packs/edge/templates/cron.nomad.tpl': idle('cron'),
  });
  const git = await startProxy(t, remote.gitea.url);
  const url = `${git.url}/${remote.fullName}.git`;
  await w.commit({ ...toml(url, ref), 'own.nomad.hcl': idle('own') });
  const refused = await w.sync('--allow-registry', `${git.url}/other/*`);
  t.like(refused.job(null), { outcome: 'invalid' });
  t.regex(refused.job(null).summary, /^drover\.toml:4: the registry .* is not allowed\..* --allow-registry http/);
  t.is(git.count(), 0);

  // One is killed in the middle of its fetch. Two others then share the cache.
  w.env.DROVER_ALLOW_REGISTRY = `${git.url}/*/*`;
  const held = git.holdReply(/^POST/, 1);
  const killed = w.spawn('plan');
  await killed.until(() => git.count(/^POST/) > 0);
  killed.child.kill('SIGKILL');
  held.lift();
  await killed.done;
  const [deployed, rendered] = await Promise.all([w.sync(), w.drover('render --only edge')]);
  t.deepEqual(outcomes(deployed), { cron: 'deployed', edge: 'deployed', own: 'unchanged' }, deployed.output);
  t.regex(rendered.stdout, /word = "swordfish-x"/, rendered.output);

  let outage = git.answer(ANY, 503);
  const nomad = await w.proxy();
  t.deepEqual([(await w.sync()).code, nomad.count(/\/parse/)], [0, 0]);
  t.like(outcomes(await w.sync('--allow-registry', 'none')), { cron: 'invalid', edge: 'invalid' });
  outage.lift();

  const [cron, misnamed] = ['cron.nomad.tpl', 'cron.nomad.tmpl'].map((name) => `packs/edge/templates/${name}`);
  await w.commit(toml(url, await repo.commit({ [cron]: null, [misnamed]: idle('cron') })));
  const slipped = await w.sync();
  t.regex(slipped.job('cron').summary, /may only have moved to .*cron\.nomad\.tmpl/, slipped.output);

  const next = await repo.commit({ ...edge('hunter2'), [misnamed]: null });
  await w.commit(toml(url, next, 'two'));
  outage = git.answer(ANY, 503);
  const down = await w.sync();
  t.deepEqual(outcomes(down), { cron: 'unknown', edge: 'unknown', own: 'unchanged' }, down.output);
  t.regex(down.job('edge').summary, /Cannot fetch http/);
  t.false((await w.eu.job('cron')).Stop);
  outage.lift();

  const plan = await w.drover('plan');
  t.regex(plan.stdout, /one.* → .*two/, plan.output);
  t.notRegex(plan.output, /swordfish|hunter2/);
  const moved = await w.sync();
  t.deepEqual(outcomes(moved), { cron: 'pruned', edge: 'deployed', own: 'unchanged' }, moved.output);
  t.is((await w.eu.job('edge')).Meta.word, 'hunter2-x');

  // The commit is in a clone that a live process holds, and not in the one that is free.
  const cached = readdirSync(join(w.tmp, '.cache'), { recursive: true, encoding: 'utf8' });
  const slots = cached.filter((path) => path.endsWith(`/${next}`) && !path.includes('.git'));
  for (const [n, slot] of slots.map((path) => join(w.tmp, '.cache', dirname(path))).entries()) {
    renameSync(slot, join(dirname(slot), `${'0'.repeat(12)}-1-0000000${n}`));
    mkdirSync(slot);
    writeFileSync(`${slot}.released`, '');
  }
  outage = git.answer(ANY, 503);
  t.regex((await w.drover('render --only edge')).stdout, /hunter2-x/);
  t.not(slots.length, 0);
  outage.lift();

  // The cache may be emptied at any time, and a commit that changes other files renders nothing.
  rmSync(join(w.tmp, '.cache'), { recursive: true });
  nomad.reset();
  const same = await w.deploy(toml(url, await repo.commit({ 'README.md': 'Packs' }), 'two'));
  t.deepEqual([outcomes(same).edge, nomad.count(/\/parse/)], ['unchanged', 0]);
});

test("the repository's token reaches a registry on its own host, and no other", async (t) => {
  const w = await createWorld(t);
  const { remote, ref } = await publish(t, edge('swordfish'), { private: true });
  const [home, other] = [await startProxy(t, remote.gitea.url), await startProxy(t, remote.gitea.url)];
  const entries = [home, other].map(({ url }) =>
    toml(`${url}/${remote.fullName}`, ref)['drover.toml'].replace(/^[^[]*/, ''),
  );
  const jobs = await publish(t, { 'drover.toml': entries.join('') }, { private: true });
  const result = await w.drover(['render', '--json', '--repo', `${home.url}/${jobs.remote.fullName}.git`], {
    env: { DROVER_GIT_TOKEN: remote.gitea.token, DROVER_ALLOW_REGISTRY: `${home.url}/**,${other.url}/**` },
  });
  t.deepEqual(outcomes(result), { edge: undefined, null: 'unknown' }, result.output);
  t.regex(result.job(null).summary, /private registry needs/);
  t.true(other.count() > 0);
  t.deepEqual(
    other.seen().flatMap(({ headers }) => headers.authorization ?? []),
    [],
  );
});

test("a registry's text stays off the forge, and its silence holds up no other job", async (t) => {
  const inJob = 'constraint {\nattribute = "${meta.hunter2}"\nvalue = "hunter2"\n}\nmeta { a = "${HUNTER2}" }';
  const unplaceable = good('big', { inJob }).replace(/group "\w+"/, 'group "hunter2"');
  const w = await createWorld(t);
  const { repo, remote, ref } = await publish(t, { ...edge('a'), 'packs/edge/templates/big.nomad.tpl': unplaceable });
  const git = await startProxy(t, remote.gitea.url);
  const url = `${git.url}/${remote.fullName}.git`;
  w.env.DROVER_ALLOW_REGISTRY = url;
  const home = await w.publish();
  await w.commit({ 'README.md': 'Jobs' });
  await w.repo.git('switch', '-c', 'change');
  const sha = await w.commit({ 'drover.toml': `${toml(url, ref)['drover.toml']}on_unplaceable = "fail"\n` });
  const { number } = await home.api('POST', '/pulls', { head: 'change', base: 'main', title: 'Change' });
  const [plan, sync] = [await w.drover(`plan --comment ${number}`), await w.sync()];
  for (const { output } of [plan, sync]) t.regex(output, /cannot place.*hunter2/);
  for (const posted of [await home.api('GET', `/issues/${number}/comments`), await home.statuses(sha)]) {
    const text = JSON.stringify(posted).replaceAll('\u200b', '');
    t.regex(text, /could quote the pack/);
    t.notRegex(text, /hunter2/i);
  }

  const next = await repo.commit({ 'packs/edge/templates/big.nomad.tpl': idle('other') });
  await w.commit({ ...toml(url, next, 'two'), 'own.nomad.hcl': idle('own') });
  const held = git.holdReply(ANY);
  const operator = await startOperator(w);
  await operator.job('own', { outcome: 'deployed' });
  await operator.job('edge', { outcome: 'unknown', summary: /slow to answer/ });
  held.lift();
  await operator.job('edge', { outcome: 'deployed' });
});

test("a registry's submodule or LFS server that is down or silent makes only its own jobs unknown", async (t) => {
  const w = await createWorld(t);
  const packOf = (name: string, version: string) =>
    pack(`packs/${name}`, { [`templates/${name}.nomad.tpl`]: idle(name, { version }) });
  const inner = await publish(t, {
    'metadata.hcl': metadata('sub'),
    'variables.hcl': '',
    'templates/sub.nomad.tpl': idle('sub'),
  });
  const { repo, remote } = await hosted(t, { ...packOf('large', '1'), ...packOf('plain', '1') }, { lfs: 'large.*' });
  await remote.api('PATCH', '', { private: false });
  const git = await startProxy(t, remote.gitea.url);
  const url = `${git.url}/${remote.fullName}.git`;
  w.env.DROVER_ALLOW_REGISTRY = `${git.url}/**`;
  const home = await w.publish();
  const pin = async (files = {}) => {
    await recordSubmodule(repo, 'packs/sub', `${git.url}/${inner.remote.fullName}.git`, inner.ref);
    const from = [`registry = "${url}"`, `ref = "${await repo.commit(files)}"`];
    const entries = ['sub', 'large', 'plain'].map((name) => entry(name, ...from));
    return w.commit({ 'drover.toml': `name = "shop"\nprune = true\n${entries.join('')}` });
  };
  await pin();
  t.deepEqual(outcomes(await w.sync()), { sub: 'deployed', large: 'deployed', plain: 'deployed' });

  const parts = new RegExp(`/info/lfs/|${inner.remote.fullName}`);
  const sha = await pin(packOf('large', '2'));
  const outage = git.answer(parts, 503);
  const down = await w.sync();
  t.deepEqual(outcomes(down), { sub: 'unknown', large: 'unknown', plain: 'unchanged' }, down.output);
  t.true(down.job('sub').summary.includes(inner.remote.fullName));
  const posted = JSON.stringify(await home.statuses(sha)).replaceAll('\u200b', '');
  t.regex(posted, /could quote/);
  t.notRegex(posted, /Cannot fetch/);
  outage.lift();

  await w.commit({ 'own.nomad.hcl': idle('own') });
  const held = git.hold(parts);
  const operator = await startOperator(w);
  await operator.job('own', { outcome: 'deployed' });
  await operator.job('plain', { drift: 'in-sync' });
  for (const id of ['sub', 'large']) {
    await operator.job(id, { outcome: 'unknown', summary: /slow to answer/ });
    t.like(await w.eu.job(id), { Stop: false, Version: 0 });
  }
  held.lift();
  await operator.job('large', { outcome: 'deployed' });
  await operator.job('sub', { outcome: 'deployed', version: 0 });
});

test('a registry and its LFS content are reached over SSH', async (t) => {
  const w = await createWorld(t);
  const { gitea, host, key, deployKey, urlOf, knowing } = await giteaWithSsh(t);
  const { repo, remote } = await hosted(t, edge('swordfish'), { gitea, lfs: 'suffix.txt' });
  await remote.api('POST', '/keys', deployKey);
  await w.commit(toml(urlOf(remote), await repo.head()));
  const flags = ['--allow-registry', urlOf(remote), '--ssh-key', key, '--known-hosts', knowing(host)];
  const render = (ssh: string) => w.drover(['render', ...flags], { env: { GIT_SSH_COMMAND: ssh } });

  const losesLfs = join(w.tmp, 'ssh');
  const script = `#!/bin/sh\ncase "$*" in *git-lfs-authenticate*) exit 255;; esac\nexec ${PLAIN_SSH} "$@"\n`;
  writeFileSync(losesLfs, script, { mode: 0o755 });
  t.regex((await render(losesLfs)).output, /unknown.*cannot be asked for its LFS server/s);
  const result = await render(PLAIN_SSH);
  t.regex(result.stdout, /word = "swordfish-x"/, result.output);
});
