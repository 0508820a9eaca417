/** Git names a changed file by its own path, and a job may know it by a symbolic link. */
import type { Snapshot } from '../model/snapshot.js';

/** How many links to folders one path may lead through. */
const MOST_LINKS = 4;

/** `changed`, with the paths that lead to those in either commit, and the links that lead elsewhere in the other. */
export function withLinkedPaths(changed: ReadonlySet<string>, commits: readonly Snapshot[]): Set<string> {
  const [links = new Map<string, string>(), others = links] = commits.map(linksIn);
  const all = new Set(changed);
  for (const [link, real] of links) if (others.get(link) !== real) all.add(link);
  for (let [depth, last] = [0, [...all]]; depth < MOST_LINKS; depth++) {
    const linked = [...links, ...others].flatMap(([link, real]) =>
      last.flatMap((path) => (path === real || path.startsWith(`${real}/`) ? link + path.slice(real.length) : [])),
    );
    last = [...new Set(linked)].filter((path) => !all.has(path));
    for (const path of last) all.add(path);
  }
  return all;
}

function linksIn(snapshot: Snapshot): Map<string, string> {
  const links = new Map<string, string>();
  for (const path of snapshot.files) {
    try {
      const real = snapshot.realPath?.(path) ?? path;
      if (real !== path) links.set(path, real);
    } catch {
      // No job can read through a link that leaves the repository.
    }
  }
  return links;
}
