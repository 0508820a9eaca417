// npm run test:fast: the test files that import no test support, and so need neither a server nor the built command.
import { spawnSync } from 'node:child_process';
import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';

function needsSupport(file) {
  const imports = [...readFileSync(file, 'utf8').matchAll(/^(?!import type).*from '(\.[^']+)';$/gm)];
  const paths = imports.map(([, path]) => join(dirname(file), path)).filter((path) => path.startsWith('test/'));
  return paths.some((path) => path.startsWith('test/support/') || (existsSync(path) && needsSupport(path)));
}

const all = readdirSync('test', { recursive: true }).map((name) => join('test', name));
const files = all.filter((file) => file.endsWith('.test.ts') && !file.startsWith('test/fuzz/') && !needsSupport(file));

// Starting a worker takes longer than most of these files do, so two workers import them all.
mkdirSync('.fast-tests', { recursive: true });
for (const half of [0, 1]) {
  const imports = files.filter((_, index) => index % 2 === half).map((file) => `import '../${file}';\n`);
  writeFileSync(`.fast-tests/${half}.test.ts`, imports.join(''));
}
const ava = ['node_modules/ava/entrypoints/cli.mjs', ...process.argv.slice(2)];
const env = { ...process.env, DROVER_TEST_FILES: '.fast-tests/*.test.ts' };
process.exit(spawnSync(process.execPath, ava, { stdio: 'inherit', env }).status ?? 1);
