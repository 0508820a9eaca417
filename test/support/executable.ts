import { once as emitted } from 'node:events';
import { chmodSync, createReadStream, existsSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { ROOT } from './command.ts';
import { eventually, once } from './eventually.ts';
import { exec, onPath } from './programs.ts';
import { type Owner, tempDir } from './repo.ts';

export interface Executable {
  folder: string;
  path: string;
  sha256: string;
}

/** The single executable. The first test file of a run to ask for it builds it, and the others wait. */
export const builtExecutable = once(async (): Promise<Executable> => {
  const shared = process.env.DROVER_TEST_SHARED_RELEASE;
  const folder = shared ?? tempDir({ teardown: (cleanUp) => void process.on('exit', cleanUp) });
  const [sums, failure] = [join(folder, 'SHA256SUMS'), join(folder, 'failure')];
  if (!shared || claim(shared)) {
    const env = { ...process.env, DROVER_TEST_BUILT: 'true' };
    await exec(process.execPath, [join(ROOT, 'scripts', 'build-executable.js'), folder], { env }).catch((error) =>
      writeFileSync(failure, error.message),
    );
  }
  const read = (path: string) => existsSync(path) && readFileSync(path, 'utf8');
  await eventually(() => read(sums) || read(failure), 'the executable to be built', 200_000);
  if (read(failure)) throw new Error(readFileSync(failure, 'utf8'));
  const [sha256, name] = readFileSync(sums, 'utf8').split(/\s+/);
  return { folder, path: join(folder, name), sha256 };
});

function claim(folder: string): boolean {
  try {
    mkdirSync(folder);
    return true;
  } catch {
    return false;
  }
}

/** Serves the executable on loopback, and gives its URL. */
export async function serveExecutable(t: Owner): Promise<string> {
  const { path } = await builtExecutable();
  const server = createServer((_, response) => void pipeline(createReadStream(path), response).catch(() => {}));
  await emitted(server.listen(0, '127.0.0.1'), 'listening');
  t.teardown(() => void server.close().closeAllConnections());
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}/drover`;
}

/** A `PATH` that has Git, and no Node or any other program. Any user may read it. */
export function pathWithOnlyGit(t: Owner): string {
  const folder = tempDir(t);
  chmodSync(folder, 0o755);
  symlinkSync(onPath('git', process.env)[0], join(folder, 'git'));
  return folder;
}
