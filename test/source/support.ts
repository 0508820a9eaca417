import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import type { Snapshot } from '../../src/model/snapshot.ts';
import { Clone, type CloneOptions } from '../../src/source/clone.ts';
import { PLAIN_GIT, Repo, tempDir, type Files, type Owner } from '../support/index.ts';

Object.assign(process.env, PLAIN_GIT);

export async function repoWith(t: Owner, files: Files, links: Record<string, string> = {}): Promise<Repo> {
  const repo = await Repo.init(tempDir(t));
  repo.write(files);
  for (const [name, target] of Object.entries(links)) symlinkSync(target, join(repo.dir, name));
  await repo.commit({}, 'First');
  return repo;
}

export function cloneOf(t: Owner, url: string, options: Partial<CloneOptions> = {}): Clone {
  const clone = new Clone({ url, ref: 'main', path: '', cacheDir: tempDir(t), ...options });
  t.teardown(() => clone.close());
  return clone;
}

export async function text(snapshot: Snapshot, path: string): Promise<string | undefined> {
  const bytes = await snapshot.read(path);
  return bytes && Buffer.from(bytes).toString();
}

/** For serial tests only. */
export function setEnv(t: Owner, values: Record<string, string>): void {
  const before = { ...process.env };
  Object.assign(process.env, values);
  t.teardown(() => {
    for (const name of Object.keys(values)) delete process.env[name];
    Object.assign(process.env, before);
  });
}
