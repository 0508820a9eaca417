// npm run build:executable [-- FOLDER]: builds one file that runs without Node, by default into release/.
import { resolve } from 'node:path';
import { bootstrap } from './bootstrap.js';
import { demandStandalone, nodeLicense } from './package/node.js';

const folder = resolve(process.argv[2] ?? 'release');
try {
  demandStandalone(process.execPath);
  const license = nodeLicense(process.execPath);
  await bootstrap();
  const { buildExecutable } = await import('./package/executable.js');
  console.log(await buildExecutable(folder, license));
} catch (error) {
  console.error(error.message);
  process.exit(1);
}
