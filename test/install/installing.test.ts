// Every install goes to a temporary prefix, from a copy of the sources, so npm never touches this checkout.
import { cpSync, existsSync, readdirSync, readFileSync, symlinkSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import test, { type ExecutionContext } from 'ava';
import * as support from '../support/index.ts';

const { createWorld, exec, findProgram, good, idle, once, Repo, ROOT, startOperator, tempDir } = support;

const cleanUps: (() => unknown)[] = [];
const wholeFile = { teardown: (cleanUp: () => unknown) => void cleanUps.push(cleanUp) };
test.after.always(async () => void (await Promise.all(cleanUps.map((cleanUp) => cleanUp()))));

function npm(args: string[], cwd: string, PATH = process.env.PATH) {
  return exec('npm', [...args, '--no-audit', '--no-fund'], { cwd, env: { ...process.env, PATH } });
}

const sources = once(async () => {
  const repo = await Repo.init(join(tempDir(wholeFile), 'drover'));
  for (const name of readdirSync(ROOT).filter((name) => !['.git', 'node_modules', 'dist'].includes(name))) {
    cpSync(join(ROOT, name), join(repo.dir, name), { recursive: true });
  }
  await repo.commit();
  return repo;
});

const tarball = once(async () => {
  const { dir } = await (await sources()).clone(join(tempDir(wholeFile), 'drover'));
  symlinkSync(join(ROOT, 'node_modules'), join(dir, 'node_modules'));
  const [{ filename, files }] = JSON.parse((await npm(['pack', '--json'], dir)).stdout);
  return { path: join(dir, filename), files: files.map(({ path }) => path) as string[] };
});

async function installGlobally(t: ExecutionContext, args: string[], PATH?: string): Promise<string> {
  const prefix = tempDir(t);
  await npm(['install', '--global', '--prefix', prefix, ...args], tempDir(t), PATH);
  return join(prefix, 'bin', 'drover');
}

/** Uses each part that is loaded only on demand: YAML, Levant and its regular expressions, reports, the operator. */
async function expectToWork(t: ExecutionContext, program: string, PATH = process.env.PATH): Promise<void> {
  const options = { program, env: { PATH } };
  const files = {
    'drover.toml': '[[jobs]]\npath = "report.nomad"\nvar_files = ["vars.yaml"]\n',
    'vars.yaml': 'team: shop-42\n',
    'report.nomad': idle('report', { inJob: 'meta { team = "[[ regexFind "[a-z]+" .team ]]" }' }),
    'web.nomad.hcl': good('web'),
  };
  const w = await createWorld(t, { files });

  const sync = await w.drover('sync --json', options);
  t.is(sync.job('web').outcome, 'deployed', sync.output);
  t.is((await w.eu.running('web')).length, 1);
  t.is((await w.eu.job('report')).Meta.team, 'shop');

  const drift = await w.drover('drift --format html', options);
  t.is(drift.code, 0, drift.output);
  t.regex(drift.stdout, /^<!doctype html>/i);

  const operator = await (await startOperator(w, [], options)).ready();
  const assets = (await (await operator.fetch('/')).text()).match(/\/assets\/[\w.]+/g) ?? [];
  t.true(assets.length >= 3);
  for (const path of assets) t.is((await operator.fetch(path)).status, 200, path);
  await w.commit({ 'later.nomad.hcl': idle('later') });
  await operator.job('later', { outcome: 'deployed' });
  t.is((await operator.stop()).code, 0);
}

test('the tarball holds the command, its licences, the manual and the examples, and no more', async (t) => {
  const { files } = await tarball();
  const expected = [
    'CHANGELOG.md',
    'LICENSE',
    'README.md',
    'deploy',
    'dist',
    'docs',
    'drover.schema.json',
    'jobs.example',
  ];
  t.deepEqual(
    [...new Set(files.map((path) => path.split('/')[0]))].sort(),
    [...expected.filter((name) => name === 'dist' || existsSync(join(ROOT, name))), 'package.json'].sort(),
  );
  t.true(files.includes('dist/THIRD-PARTY-LICENSES.txt'));
  const { dependencies } = JSON.parse(readFileSync(join(ROOT, 'package.json'), 'utf8'));
  t.is(dependencies, undefined, 'The build inlines every library: list it under devDependencies.');
});

test('the tarball installs with no network and no scripts, and deploys', async (t) => {
  const args = ['--offline', '--cache', tempDir(t), '--ignore-scripts', (await tarball()).path];
  await expectToWork(t, await installGlobally(t, args));
});

test('the tarball installs and deploys on Node 24', async (t) => {
  const PATH = dirname(await findProgram('node')) + delimiter + process.env.PATH;
  t.regex((await exec('node', ['--version'], { env: { PATH } })).stdout, /^v24\./);
  await expectToWork(t, await installGlobally(t, [(await tarball()).path], PATH), PATH);
});

test('a Git URL installs and deploys', async (t) => {
  await expectToWork(t, await installGlobally(t, [`git+file://${(await sources()).dir}`]));
});
