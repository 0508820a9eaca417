// The build copies this into dist/cli/. It loads the bundle beside it, from V8's code cache if there is one.
'use strict';
const { existsSync, readFileSync, statSync } = require('node:fs');
const { join } = require('node:path');
const { Script } = require('node:vm');

const filename = join(__dirname, 'bundle.js');
// A cache suits only the Node that made it. The size tells two builds of one version apart, which V8 may not.
const size = statSync(process.execPath, { throwIfNoEntry: false })?.size;
const cacheFile = join(__dirname, `bundle-${process.version}-${process.arch}-${size}.cache`);

const script = new Script(readFileSync(filename, 'latin1'), {
  filename,
  cachedData: existsSync(cacheFile) ? readFileSync(cacheFile) : undefined,
});
const loaded = {};
script.runInThisContext()(loaded, require);

const readLicenses = () =>
  ['LICENSE.txt', 'THIRD-PARTY-LICENSES.txt'].map((name) => readFileSync(join(__dirname, '..', name), 'utf8')).join('');
const { main, preload } = loaded.exports;

module.exports = { main: () => main(readLicenses), preload, readLicenses, script, cacheFile };
