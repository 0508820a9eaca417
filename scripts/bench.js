// npm run bench [-- --sizes 100,1000 --only NAME]
import { bootstrap } from './bootstrap.js';

await bootstrap();
const { runBench } = await import('../test/bench/main.ts');
process.exit(await runBench(process.argv.slice(2)));
