import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';

export const GROUPS = 'test/.grouped/*.test.ts';

function needsSupport(file) {
  const imports = [...readFileSync(file, 'utf8').matchAll(/^(?!import type).*from '(\.[^']+)';$/gm)];
  const paths = imports.map(([, path]) => join(dirname(file), path)).filter((path) => path.startsWith('test/'));
  return paths.some((path) => path.startsWith('test/support/') || (existsSync(path) && needsSupport(path)));
}

/**
 * Starting a worker takes longer than most test files do that need neither a server nor the built command. So this
 * writes `GROUPS`, two files that import them all. It returns the other test files.
 */
export function groupPureTests() {
  const all = readdirSync('test', { recursive: true })
    .map((name) => join('test', name))
    .filter((file) => file.endsWith('.test.ts') && !file.startsWith('test/.'));
  const pure = all.filter((file) => !file.startsWith('test/fuzz/') && !needsSupport(file));
  mkdirSync('test/.grouped', { recursive: true });
  for (const half of [0, 1]) {
    const imports = pure.filter((_, index) => index % 2 === half).map((file) => `import '../../${file}';\n`);
    writeFileSync(`test/.grouped/${half}.test.ts`, imports.join(''));
  }
  return all.filter((file) => !pure.includes(file));
}
