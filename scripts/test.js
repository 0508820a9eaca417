// npm test [-- FILES and ava's flags]
import { bootstrap } from './bootstrap.js';
import { groupPureTests, GROUPS } from './pure-tests.js';

await bootstrap();
if (process.argv.length === 2) {
  const { bundleTests } = await import('./bundle-tests.js');
  process.env.DROVER_TEST_BUNDLES = (await bundleTests([GROUPS, ...groupPureTests()])).join(',');
}
const { runTests } = await import('../test/support/run.ts');
process.exit(await runTests(process.argv.slice(2)));
