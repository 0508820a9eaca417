import { stableJson } from '../model/stable-json.js';
import { digest } from './hash.js';
import type { Setting, Settings } from './setting.js';

const NOTHING = '-';
const DIGEST_LENGTH = 11;

export type Written = Omit<Setting, 'position'>;

/** Makes `RenderedJob.gitDigest`. `text` is the job file before templating. */
export function gitDigester(
  tracked: readonly Settings[],
  declared: readonly { readonly name: string; readonly default: Written | undefined }[],
  text: string,
): (name: string) => string {
  // A template may have built a default from a value that is not in Git.
  const defaultOf = (name: string): Written | undefined =>
    declared.findLast((one) => one.name === name && one.default && text.includes(one.default.hcl ?? ''))?.default;
  return (name) => digestOfValue(tracked.findLast((layer) => layer.has(name))?.get(name) ?? defaultOf(name));
}

export function digestOfValue(written: Written | undefined): string {
  return written ? digest(textOf(written)).slice(0, DIGEST_LENGTH) : NOTHING;
}

/** The same for a value in any format, so that moving it to another file is no change. */
function textOf({ value, hcl = '', spelling }: Written): string {
  if (value === undefined) return hcl;
  if (typeof value === 'object') return stableJson(value);
  return spelling ?? (typeof value === 'number' ? hcl || String(value) : String(value));
}
