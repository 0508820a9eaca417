// npm run demo
import { bootstrap } from './bootstrap.js';

await bootstrap();
const { runDemo } = await import('./demo/main.ts');
process.exit(await runDemo(process.argv.slice(2)));
