// Bundles src/ into dist/. A command's code is a chunk of its own, loaded only when that command runs.
// Every library is inlined: the command starts sooner, and what users install is exactly what the lock file names.
import { chmodSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';

process.chdir(fileURLToPath(new URL('..', import.meta.url)));
const { version } = JSON.parse(readFileSync('package.json', 'utf8'));

// The dashboard's script, style sheet and icon become strings in the operator's chunk.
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
const { metafile } = await build({
  entryPoints: { 'cli/main': 'src/cli/main.ts' },
  outdir: 'dist',
  chunkNames: 'chunks/[name]-[hash]',
  bundle: true,
  splitting: true,
  format: 'esm',
  platform: 'node',
  target: 'node20.19',
  // Its main module loads the others in a way that no bundler can follow.
  alias: { 'jsonc-parser': 'jsonc-parser/lib/esm/main.js' },
  minifyWhitespace: true,
  lineLimit: 200,
  legalComments: 'none',
  // The CommonJS libraries among them call require() for Node's own modules.
  banner: {
    js: "import { createRequire as makeRequire } from 'node:module'; const require = makeRequire(import.meta.url);",
  },
  define: { DROVER_VERSION: JSON.stringify(version), DASHBOARD_ASSETS: JSON.stringify(JSON.stringify(assets)) },
  logLevel: 'warning',
  metafile: true,
});
chmodSync('dist/cli/main.js', 0o755);
writeFileSync(
  'dist/THIRD-PARTY-LICENSES.txt',
  licenses(Object.keys({ ...metafile.inputs, ...browser.metafile.inputs })),
);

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
