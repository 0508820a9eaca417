import { stableJson } from '../model/stable-json.js';
import { digest } from './hash.js';
import { sourceOf } from './hcl/body.js';
import { literalOf } from './hcl/literal.js';
import type { Outline } from './hcl/outline.js';
import type { Setting, Settings } from './var-files.js';

const NOTHING = '-';
const DIGEST_LENGTH = 11;

type Written = Omit<Setting, 'position'>;

/** Makes `RenderedJob.gitDigest`. `text` is the job file before templating. */
export function gitDigester(tracked: Settings, outline: Outline | undefined, text: string): (name: string) => string {
  const defaults = new Map<string, Written>();
  for (const { name, default: span } of outline?.variables ?? []) {
    if (!outline || !span) continue;
    const hcl = sourceOf(outline.scan, span);
    // A template may have built the default from a value that is not in Git.
    if (text.includes(hcl)) defaults.set(name, { value: literalOf(outline.scan, span), hcl });
  }
  return (name) => {
    const written = tracked.get(name) ?? defaults.get(name);
    return written ? digest(textOf(written)).slice(0, DIGEST_LENGTH) : NOTHING;
  };
}

/** The same for a value in any format, so that moving it to another file is no change. */
function textOf({ value, hcl = '', spelling }: Written): string {
  if (value === undefined) return hcl;
  if (typeof value === 'object') return stableJson(value);
  return spelling ?? (typeof value === 'number' ? hcl || String(value) : String(value));
}
