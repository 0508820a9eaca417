// npm run test:fast: the test files that import no test support, and so need neither a server nor the built command.
import { spawnSync } from 'node:child_process';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';

function needsSupport(file) {
  const imports = [...readFileSync(file, 'utf8').matchAll(/^(?!import type).*from '(\.[^']+)';$/gm)];
  const paths = imports.map(([, path]) => join(dirname(file), path)).filter((path) => path.startsWith('test/'));
  return paths.some((path) => path.startsWith('test/support/') || (existsSync(path) && needsSupport(path)));
}

const all = readdirSync('test', { recursive: true }).map((name) => join('test', name));
const files = all.filter((file) => file.endsWith('.test.ts') && !needsSupport(file));
const ava = ['node_modules/ava/entrypoints/cli.mjs', ...files, ...process.argv.slice(2)];
process.exit(spawnSync(process.execPath, ava, { stdio: 'inherit' }).status ?? 1);
