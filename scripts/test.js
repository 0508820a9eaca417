// npm test [-- FILES and ava's flags]
import { bootstrap } from './bootstrap.js';

await bootstrap();
const { runTests } = await import('../test/support/run.ts');
process.exit(await runTests(process.argv.slice(2)));
