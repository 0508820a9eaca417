// What `npm test`, `npm run demo` and `npm pack` do first. It runs on a bare clone, so it imports no package.
import { spawnSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { fileURLToPath } from 'node:url';

/** The npm that runs this script hands its own settings down, so those that would stop an install are overridden. */
const INSTALL = ['ci', '--include=dev', '--ignore-scripts', '--global=false', '--location=project', '--dry-run=false'];

function run(program, args) {
  const { status } = spawnSync(program, args, { stdio: ['ignore', 2, 2] });
  if (status !== 0) {
    console.error(`"${program} ${args.join(' ')}" failed.`);
    process.exit(1);
  }
}

/** Installs the packages if they are missing, and builds the command. */
export function build() {
  process.chdir(fileURLToPath(new URL('..', import.meta.url)));
  if (!existsSync('node_modules/tsx'))
    run('npm', [...INSTALL, '--prefix=.', '--prefer-offline', '--no-audit', '--no-fund']);
  run(process.execPath, ['scripts/build.js']);
}

/** Builds, unless another run is using the command, and lets this process import TypeScript. */
export async function bootstrap() {
  if (!process.env.DROVER_TEST_BUILT) build();
  (await import('tsx/esm/api')).register();
}
