// npm run fuzz [-- FILES]. DROVER_FUZZ_SEED and DROVER_FUZZ_SCALE say which values are tried, and how many.
import { spawnSync } from 'node:child_process';
import { randomInt } from 'node:crypto';
import { bootstrap } from './bootstrap.js';

await bootstrap();
const env = { DROVER_FUZZ_SEED: String(randomInt(2 ** 31)), DROVER_FUZZ_SCALE: '100', ...process.env };
console.log(`DROVER_FUZZ_SEED=${env.DROVER_FUZZ_SEED} DROVER_FUZZ_SCALE=${env.DROVER_FUZZ_SCALE}`);
const files = process.argv.length > 2 ? process.argv.slice(2) : ['test/fuzz/*.test.ts'];
const ava = ['node_modules/ava/entrypoints/cli.mjs', '--timeout=24h', ...files];
process.exit(spawnSync(process.execPath, ava, { env, stdio: 'inherit' }).status ?? 1);
