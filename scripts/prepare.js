// npm runs this after `npm ci`, before `npm pack`, and in its own clone when it installs from a Git URL.
import { lstatSync, mkdirSync, realpathSync, unlinkSync } from 'node:fs';
import { join } from 'node:path';
import { build } from './bootstrap.js';

build();
if (process.env._PACOTE_NO_PREPARE_ && process.env.npm_config_global === 'true') undoGlobalLink();

/**
 * For `npm install -g GIT_URL`, npm runs a second `npm install` in a temporary clone to fetch the build's tools, and that
 * one is global too. So it fetches nothing, and replaces the package's folder with a link to the clone. The package would
 * be unpacked through that link, and be gone with the clone.
 */
function undoGlobalLink() {
  const { npm_config_global_prefix: prefix, npm_package_name: name } = process.env;
  const folder = join(prefix, process.platform === 'win32' ? '' : 'lib', 'node_modules', name);
  if (!lstatSync(folder, { throwIfNoEntry: false })?.isSymbolicLink()) return;
  if (realpathSync(folder) !== realpathSync('.')) return;
  unlinkSync(folder);
  mkdirSync(folder);
}
