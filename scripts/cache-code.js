// node scripts/cache-code.js [ARGS]: adds to the built command's code cache what `drover ARGS` runs.
// With no ARGS it runs no command, and adds what loading them takes.
import { writeFileSync } from 'node:fs';
import v8 from 'node:v8';
import built from '../dist/cli/load-bundle.js';

// The cache is read before src/cli/engine.ts sets its flags, and V8 refuses one that was made under other flags.
v8.setFlagsFromString = () => {};
process.on('exit', () => writeFileSync(built.cacheFile, built.script.createCachedData()));
await (process.argv.length > 2 ? built.main() : built.preload());
