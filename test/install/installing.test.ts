// Every install goes to a temporary prefix, from a copy of the sources, so npm never touches this checkout.
import { copyFileSync, cpSync, existsSync, readdirSync, readFileSync, symlinkSync } from 'node:fs';
import { basename, delimiter, dirname, join } from 'node:path';
import test, { type ExecutionContext } from 'ava';
import * as support from '../support/index.ts';
import { slowTest } from '../support/quick.ts';

const { createWorld, exec, findProgram, good, idle, once, Repo, ROOT, startOperator, tempDir } = support;
const { builtExecutable, pathWithOnlyGit, runDrover } = support;

const node = await findProgram('node');
/** True of conda-forge's Node 24, and not of the makers' release, which a machine without micromamba gets. */
const needsLibraries = (await exec('ldd', [node])).stdout.includes('libnode');

const cleanUps: (() => unknown)[] = [];
const wholeFile = { teardown: (cleanUp: () => unknown) => void cleanUps.push(cleanUp) };
test.after.always(async () => void (await Promise.all(cleanUps.map((cleanUp) => cleanUp()))));

function npm(args: string[], cwd: string, PATH = process.env.PATH) {
  return exec('npm', [...args, '--no-audit', '--no-fund'], { cwd, env: { ...process.env, PATH } });
}

const sources = once(async () => {
  const repo = await Repo.init(join(tempDir(wholeFile), 'drover'));
  for (const name of readdirSync(ROOT).filter((name) => !['.git', 'node_modules', 'dist', 'release'].includes(name))) {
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
  for (const path of ['dist/THIRD-PARTY-LICENSES.txt', 'dist/sbom.cdx.json']) t.true(files.includes(path), path);
  const { dependencies } = JSON.parse(readFileSync(join(ROOT, 'package.json'), 'utf8'));
  t.is(dependencies, undefined, 'The build inlines every library: list it under devDependencies.');
});

slowTest('the tarball installs with no network and no scripts, and deploys on Node 24', async (t) => {
  const PATH = dirname(node) + delimiter + process.env.PATH;
  t.regex((await exec('node', ['--version'], { env: { PATH } })).stdout, /^v24\./);
  const args = ['--offline', '--cache', tempDir(t), '--ignore-scripts', (await tarball()).path];
  await expectToWork(t, await installGlobally(t, args, PATH), PATH);
});

slowTest('a Git URL installs and deploys', async (t) => {
  await expectToWork(t, await installGlobally(t, [`git+file://${(await sources()).dir}`]));
});

test('the executable deploys by itself, with only Git on PATH', async (t) => {
  const program = join(tempDir(t), 'drover');
  copyFileSync((await builtExecutable()).path, program);
  await expectToWork(t, program, pathWithOnlyGit(t));
});

test("the executable comes with checksums and an SBOM, and holds its licences and Node's", async (t) => {
  const { folder, path, sha256 } = await builtExecutable();
  const { stdout } = await exec('sha256sum', ['--check', 'SHA256SUMS'], { cwd: folder });
  t.is(stdout, ['', '.LICENSES.txt', '.cdx.json'].map((end) => `${basename(path)}${end}: OK\n`).join(''));

  const printed = await runDrover(t, '--licenses', { program: path });
  t.is(printed.output, readFileSync(`${path}.LICENSES.txt`, 'utf8'));
  t.true(printed.stdout.startsWith((await runDrover(t, '--licenses')).stdout));
  t.regex(printed.stdout, /^Node\.js is licensed for use as follows/m);

  const read = (file: string) => JSON.parse(readFileSync(file, 'utf8'));
  const { metadata, components } = read(`${path}.cdx.json`);
  t.deepEqual(metadata.component.hashes, [{ alg: 'SHA-256', content: sha256 }]);
  t.deepEqual(components.slice(0, -1), read(join(ROOT, 'dist', 'sbom.cdx.json')).components);
  t.like(components.at(-1), { name: 'node', version: process.versions.node });
});

(needsLibraries ? test : test.skip)('no executable is built from a Node that needs libraries of its own', async (t) => {
  const folder = join(tempDir(t), 'release');
  const result = await runDrover(t, [join(ROOT, 'scripts', 'build-executable.js'), folder], { program: node });
  t.is(result.code, 1);
  t.regex(result.stderr, /would not run without libnode\.so.*Run the build with an official Node/);
  t.false(existsSync(folder));
});
