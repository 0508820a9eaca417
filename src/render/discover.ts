/** What can be told of a file from its name, whatever its format. */
import { posix } from 'node:path';

/** Prose shows jobs as examples. */
const PROSE = /\.(md|mdx|markdown|rst|adoc|html?)$/i;
const BINARY =
  /\.(png|jpe?g|gif|webp|ico|pdf|zip|gz|tgz|xz|bz2|zst|7z|tar|jar|war|exe|dll|so|dylib|wasm|deb|rpm|iso|img|qcow2|mp[34]|mov|woff2?|ttf|sqlite)$/i;
const JOB_LIKE = /\.(hcl|job|json|tpl|tmpl|levant)$/i;

/** Less is needed to think that a file with such an ending holds a job. */
export function hasJobLikeEnding(file: string): boolean {
  return JOB_LIKE.test(file);
}

export function isNamedAsJob(file: string): boolean {
  return /\.nomad/i.test(posix.basename(file)) && !isNeverJob(file);
}

export function isNeverJob(file: string): boolean {
  return PROSE.test(file) || BINARY.test(file);
}

export function hasJobLikeName(file: string): boolean {
  return hasJobLikeEnding(file) || isNamedAsJob(file);
}

export function isBinary(text: string): boolean {
  return text.includes('\0');
}

/** Nomad's own commands write names such as `pool.nomad.hcl`. No job starts as these files do. */
export function declaresOtherResource(text: string): boolean {
  const start = /^[ \t]*[a-z].{0,200}/m.exec(text.slice(0, 65_536))?.[0] ?? '';
  const opens =
    /^\s*((node_pool|namespace|host_volume)\s+"|(node|agent|operator|items)\s*\{|(name|id|type|path|namespace|plugin_id)\s*=)/;
  return opens.test(start) && !/^[ \t]*(job|group|task)\b/m.test(text);
}
