// What the executable runs first. It does the work of load-bundle.cjs, on the files that are inside the executable.
'use strict';
const { getAsset, getRawAsset } = require('node:sea');
const { Script } = require('node:vm');

// Node's own "useCodeCache" would hold only the top level of the script, and not the modules that a command loads.
const script = new Script(Buffer.from(getRawAsset('bundle')).toString('latin1'), {
  filename: 'bundle.js',
  cachedData: Buffer.from(getRawAsset('cache')),
});
const loaded = {};
script.runInThisContext()(loaded, require);
loaded.exports.main(() => getAsset('licenses', 'utf8'));
