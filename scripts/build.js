// Bundles src/ into dist/. It is one CommonJS script, because on Node 20 only a script can start from a code cache.
// Every library is inlined: the command starts sooner, and what users install is exactly what the lock file names.
import { spawnSync } from 'node:child_process';
import { chmodSync, copyFileSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { basename } from 'node:path';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';
import { bundledLibraries } from './package/libraries.js';
import { notices } from './package/notices.js';
import { packageSbom } from './package/sbom.js';
import { ownWording } from './wording.js';

process.chdir(fileURLToPath(new URL('..', import.meta.url)));
const { name, version, license } = JSON.parse(readFileSync('package.json', 'utf8'));

// The dashboard's script, style sheet and icon become strings in the bundle.
const browser = await build({
  entryPoints: ['main.ts', 'style.css', 'icon.svg'].map((name) => `src/web/dashboard/browser/${name}`),
  outdir: 'dist',
  write: false,
  bundle: true,
  minify: true,
  format: 'esm',
  target: 'es2022',
  loader: { '.svg': 'copy' },
  logLevel: 'warning',
  metafile: true,
});
const assets = Object.fromEntries(browser.outputFiles.map(({ path, text }) => [basename(path), text]));

rmSync('dist', { recursive: true, force: true });
const options = {
  entryPoints: ['src/cli/main.ts'],
  write: false,
  bundle: true,
  format: 'cjs',
  platform: 'node',
  target: 'node20.19',
  // A script that starts from a code cache cannot import(), not even Node's own modules.
  supported: { 'dynamic-import': false },
  // Its main module loads the others in a way that no bundler can follow.
  alias: { 'jsonc-parser': 'jsonc-parser/lib/esm/main.js' },
  minifyWhitespace: true,
  lineLimit: 200,
  legalComments: 'none',
  define: {
    DROVER_VERSION: JSON.stringify(version),
    DROVER_WORDING: JSON.stringify(ownWording('src')),
    DASHBOARD_ASSETS: JSON.stringify(JSON.stringify(assets)),
  },
  logLevel: 'warning',
  metafile: true,
};
const { metafile, outputFiles } = await build(options);
// The same program with none of its commands, which is enough for help and a twentieth of the size.
const withoutCommands = {
  name: 'without-commands',
  setup: ({ onResolve }) =>
    onResolve({ filter: /^\./ }, ({ kind }) => (kind === 'dynamic-import' ? { external: true } : null)),
};
const help = await build({ ...options, plugins: [withoutCommands] });
// Before anything is written, so that a refusal leaves nothing to ship.
const libraries = bundledLibraries([metafile, browser.metafile]);
mkdirSync('dist/cli', { recursive: true });
// esbuild leaves a few characters beyond ASCII, and with even one V8 holds the whole text at two bytes a character.
const escape = (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;
const code = outputFiles[0].text.replace(/[\x80-\uffff]/g, escape);
writeFileSync('dist/cli/bundle.js', `(function (module, require) {${code}\n})`);
writeFileSync('dist/package.json', '{ "type": "commonjs" }\n');
copyFileSync('scripts/load-bundle.cjs', 'dist/cli/load-bundle.js');
writeFileSync('dist/cli/help.js', help.outputFiles[0].text);
copyFileSync('scripts/start.cjs', 'dist/cli/main.js');
chmodSync('dist/cli/main.js', 0o755);
const drover = { name, version, spdx: license, text: readFileSync('LICENSE', 'utf8') };
writeFileSync('dist/LICENSE.txt', notices([drover]));
writeFileSync('dist/THIRD-PARTY-LICENSES.txt', notices(libraries));
writeFileSync('dist/sbom.cdx.json', `${JSON.stringify(packageSbom(drover, libraries), null, 2)}\n`);
// With no environment, since V8 refuses a cache that was made under other flags, such as those of NODE_OPTIONS.
const cached = spawnSync(process.execPath, ['scripts/cache-code.js'], { env: {}, stdio: 'inherit' });
if (cached.status !== 0) console.warn('No code cache was made, so the command will start more slowly.');
