import { cpSync, existsSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import test, { type ExecutionContext } from 'ava';
import { nodeLicense } from '../../scripts/package/node.js';
import { exec, type Files, ROOT, runDrover, tempDir, writeFiles } from '../support/index.ts';

const TERMS = 'Terms made up for a test, with no warranty.';

/** Runs the real build on a program that is made of the library `tiny`, which has these files. */
async function buildWith(t: ExecutionContext, files: Files) {
  const dir = tempDir(t);
  for (const name of ['scripts', 'package.json', 'LICENSE']) {
    cpSync(join(ROOT, name), join(dir, name), { recursive: true });
  }
  writeFiles(join(dir, 'src/web/dashboard/browser'), { 'main.ts': '', 'style.css': '', 'icon.svg': '' });
  writeFiles(dir, { 'src/cli/main.ts': "import 'unused';\nexport { preload } from 'tiny';" });
  writeFiles(join(dir, 'node_modules'), {
    'unused/package.json': '{ "name": "unused", "version": "1.0.0", "sideEffects": false }',
    'unused/index.js': 'export const nothing = 0;',
    'tiny/package.json': '{ "name": "tiny", "version": "1.2.3", "license": "MIT", "main": "lib/index.js" }',
    'tiny/lib/index.js': 'export function preload() {}',
  });
  writeFiles(join(dir, 'node_modules/tiny'), files);
  symlinkSync(join(ROOT, 'node_modules/esbuild'), join(dir, 'node_modules/esbuild'));
  await exec(process.execPath, ['scripts/build.js'], { cwd: dir }).catch((error) => {
    t.false(existsSync(join(dir, 'dist')));
    throw error;
  });
  return (name: string) => readFileSync(join(dir, 'dist', name), 'utf8');
}

const WITHOUT_TEXT: Record<string, Files> = {
  'no licence file': {},
  'an empty licence file': { LICENSE: '' },
  'a README that only names its licence': { 'README.md': '# License\n\nMIT\n\n# Support\n\nThere is no warranty.' },
};

for (const [what, files] of Object.entries(WITHOUT_TEXT)) {
  test(`the build refuses a library with ${what}`, async (t) => {
    await t.throwsAsync(buildWith(t, files), { message: /have no licence text.*: tiny 1\.2\.3\. Use a version/ });
  });
}

test("the build takes a README's licence and a folder's own, and lists only what is in the bundle", async (t) => {
  const readme = `Usage\n-----\n\nCall it.\n\nLicense\n-------\n\n${TERMS}\n\nThanks\n------\n\nTo all.`;
  const read = await buildWith(t, { 'README.md': readme, 'lib/LICENSE': 'Further terms.' });
  t.is(read('THIRD-PARTY-LICENSES.txt'), `${'-'.repeat(80)}\ntiny 1.2.3 (MIT)\n\n${TERMS}\n\nFurther terms.\n\n`);
  const { components } = JSON.parse(read('sbom.cdx.json'));
  t.is(components.length, 1);
  t.like(components[0], { purl: 'pkg:npm/tiny@1.2.3', licenses: [{ expression: 'MIT' }] });
});

test('--licenses prints a text for Drover and for each library in the SBOM', async (t) => {
  const { metadata, components } = JSON.parse(readFileSync(join(ROOT, 'dist', 'sbom.cdx.json'), 'utf8'));
  const texts = (await runDrover(t, '--licenses')).stdout.split(/^-{80}\n(?=\S+ \d)/m).slice(1);
  t.deepEqual(
    texts.map((text) => text.split(/\s/, 2)),
    [metadata.component, ...components].map(({ name, version }) => [name, version]),
  );
  const textOf = (name: string) => texts.find((text) => text.startsWith(`${name} `));
  t.regex(textOf('@ewoudenberg/difflib') ?? '', /PSF LICENSE AGREEMENT[^]*\n8\. By copying/);
  t.truthy(textOf('idiomorph'), "The dashboard's libraries count.");
  t.falsy(textOf('esbuild'), "The build's tools do not.");
});

test("another program's licence does not pass for Node's", (t) => {
  const prefix = tempDir(t);
  writeFiles(prefix, { LICENSE: TERMS });
  t.throws(() => nodeLicense(join(prefix, 'bin', 'node')), { message: /^Node's licence text is not in .*official/ });
});
