// npm run bench:inputs [-- PART OF A NAME...]
import { bootstrap } from './bootstrap.js';

await bootstrap();
const { runInputs } = await import('../test/bench/inputs.ts');
process.exit(await runInputs(process.argv.slice(2)));
