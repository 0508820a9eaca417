// npm run test:fast: the test files that import no test support, and so need neither a server nor the built command.
import { spawnSync } from 'node:child_process';
import { groupPureTests, GROUPS } from './pure-tests.js';

groupPureTests();
const ava = ['node_modules/ava/entrypoints/cli.mjs', ...process.argv.slice(2)];
const env = { ...process.env, DROVER_TEST_FILES: GROUPS };
process.exit(spawnSync(process.execPath, ava, { stdio: 'inherit', env }).status ?? 1);
