// Bundles src/ into dist/. A command's code is a chunk of its own, loaded only when that command runs.
import { chmodSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { basename } from 'node:path';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';

process.chdir(fileURLToPath(new URL('..', import.meta.url)));
const { version, dependencies } = JSON.parse(readFileSync('package.json', 'utf8'));

// Nearly every command loads these, and finding their hundreds of files took longer than all the rest of its start.
const INLINED = [
  '@iarna/toml',
  'commander',
  'croner',
  'json-diff',
  'p-queue',
  'picomatch',
  'simple-git',
  'undici',
  'zod',
];

// The dashboard's script, style sheet and icon become strings in the operator's chunk.
const { outputFiles } = await build({
  entryPoints: ['main.ts', 'style.css', 'icon.svg'].map((name) => `src/operator/dashboard/browser/${name}`),
  outdir: 'dist',
  write: false,
  bundle: true,
  minify: true,
  format: 'esm',
  target: 'es2022',
  loader: { '.svg': 'copy' },
  logLevel: 'warning',
});
const assets = Object.fromEntries(outputFiles.map(({ path, text }) => [basename(path), text]));

rmSync('dist', { recursive: true, force: true });
const { metafile } = await build({
  entryPoints: { 'cli/main': 'src/cli/main.ts' },
  outdir: 'dist',
  chunkNames: 'chunks/[name]-[hash]',
  bundle: true,
  splitting: true,
  external: Object.keys(dependencies).filter((name) => !INLINED.includes(name)),
  format: 'esm',
  platform: 'node',
  target: 'node20.19',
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
writeFileSync('dist/THIRD-PARTY-LICENSES.txt', licenses(Object.keys(metafile.inputs)));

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
