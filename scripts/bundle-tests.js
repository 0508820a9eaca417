// Loading a test file through tsx takes longer than starting its worker does. So a whole run bundles them first.
import { readFileSync, rmSync } from 'node:fs';
import { dirname } from 'node:path';
import { pathToFileURL } from 'node:url';
import { build } from 'esbuild';

/** Tests find fixtures and programs from where their source is. */
const keepPlaces = {
  name: 'keep-places',
  setup: (bundler) =>
    bundler.onLoad({ filter: /\.ts$/ }, ({ path }) => {
      const meta = { url: pathToFileURL(path), dirname: dirname(path), filename: path };
      const source = readFileSync(path, 'utf8');
      const contents = source.replace(/import\.meta\.(url|dirname|filename)/g, (_, key) => JSON.stringify(meta[key]));
      return { contents, loader: 'ts' };
    }),
};

/** Writes a bundle of each test file, and returns their paths. */
export async function bundleTests(entryPoints) {
  rmSync('test/.built', { recursive: true, force: true });
  const { metafile } = await build({
    entryPoints,
    outbase: 'test',
    outdir: 'test/.built',
    bundle: true,
    packages: 'external',
    format: 'esm',
    platform: 'node',
    target: 'node20.19',
    keepNames: true,
    sourcemap: true,
    sourcesContent: false,
    plugins: [keepPlaces],
    logLevel: 'warning',
    metafile: true,
  });
  return Object.keys(metafile.outputs).filter((path) => path.endsWith('.js'));
}
