// npm run chaos [-- --seed N --faults N]
import { bootstrap } from './bootstrap.js';

await bootstrap();
const { runChaos } = await import('../test/chaos/main.ts');
process.exit(await runChaos(process.argv.slice(2)));
