// Bundles src/ into dist/. It is one CommonJS script, because on Node 20 only a script can start from a code cache.
// Every library is inlined: the command starts sooner, and what users install is exactly what the lock file names.
import { spawnSync } from 'node:child_process';
import { chmodSync, copyFileSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';
import { ownWording } from './wording.js';

process.chdir(fileURLToPath(new URL('..', import.meta.url)));
const { version } = JSON.parse(readFileSync('package.json', 'utf8'));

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
const { metafile, outputFiles } = await build({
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
    DROVER_WORDING: JSON.stringify(ownWording()),
    DASHBOARD_ASSETS: JSON.stringify(JSON.stringify(assets)),
  },
  logLevel: 'warning',
  metafile: true,
});
mkdirSync('dist/cli', { recursive: true });
// esbuild leaves a few characters beyond ASCII, and with even one V8 holds the whole text at two bytes a character.
const escape = (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;
writeFileSync('dist/cli/bundle.js', outputFiles[0].text.replace(/[\x80-\uffff]/g, escape));
writeFileSync('dist/package.json', '{ "type": "commonjs" }\n');
copyFileSync('scripts/load-bundle.cjs', 'dist/cli/load-bundle.js');
writeFileSync('dist/cli/main.js', "#!/usr/bin/env node\nrequire('./load-bundle.js').bundle.main();\n");
chmodSync('dist/cli/main.js', 0o755);
writeFileSync(
  'dist/THIRD-PARTY-LICENSES.txt',
  licenses(Object.keys({ ...metafile.inputs, ...browser.metafile.inputs })),
);
// With no environment, since V8 refuses a cache that was made under other flags, such as those of NODE_OPTIONS.
const cached = spawnSync(process.execPath, ['scripts/cache-code.js'], { env: {}, stdio: 'inherit' });
if (cached.status !== 0) console.warn('No code cache was made, so the command will start more slowly.');

function licenses(inputs) {
  const folders = new Set(inputs.flatMap((file) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(file)?.[0] ?? []));
  return [...folders]
    .sort()
    .map((folder) => {
      const { name, version, license } = JSON.parse(readFileSync(join(folder, 'package.json'), 'utf8'));
      const file = readdirSync(folder).find((entry) => /^licen[cs]e/i.test(entry));
      return `${name} ${version} (${license ?? 'see its package'})\n\n${file ? readFileSync(join(folder, file), 'utf8') : ''}`;
    })
    .join(`\n${'-'.repeat(80)}\n`);
}
