// What `npm test` and `npm run demo` do first. It runs on a bare clone, so it imports no package.
import { spawnSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { fileURLToPath } from 'node:url';

function run(program, args) {
  const { status } = spawnSync(program, args, { stdio: ['ignore', 2, 2] });
  if (status !== 0) {
    console.error(`"${program} ${args.join(' ')}" failed.`);
    process.exit(1);
  }
}

/** Installs the packages if they are missing, builds the command, and lets this process import TypeScript. */
export async function bootstrap() {
  process.chdir(fileURLToPath(new URL('..', import.meta.url)));
  if (!existsSync('node_modules/tsx'))
    run('npm', ['ci', '--include=dev', '--ignore-scripts', '--no-audit', '--no-fund']);
  run(process.execPath, ['scripts/build.js']);
  (await import('tsx/esm/api')).register();
}
