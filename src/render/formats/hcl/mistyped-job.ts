/** Tells a job with a slip in its first line from a file of another kind. */
import { blocks, type Body, type Item, readBody } from '../../hcl/body.js';
import type { Scan } from '../../hcl/scan.js';
import { isTypoOf } from '../../typos.js';

const PREAMBLE = new Set(['variable', 'variables', 'locals']);
export const GROUP_OR_TASK = /^[ \t]*(?:group|task|dynamic[ \t]+"group")\b[^\n=]{0,200}\{/m;

/** `isJobLike`: the file's name is one that jobs have, so less is needed to think that it holds one. */
export function holdsMistypedJob(
  scanned: Scan,
  { items, error }: Body,
  { isJobLike }: { isJobLike: boolean },
): boolean {
  const { source } = scanned;
  if (!GROUP_OR_TASK.test(source)) return false;
  const first = items.find(({ name }) => !PREAMBLE.has(name));
  const start = first?.offset ?? error?.offset;
  if (start === undefined) return false;
  const line = source.slice(source.lastIndexOf('\n', start) + 1, start + 300).replace(/\n.*/s, '');
  const [, word = ''] = /^\W*([a-z]*)/i.exec(line) ?? [];
  // A script or a CI file may have a line that starts so too, but not with a brace or a quoted name.
  const readsAsJob = (/^job/i.test(word) || isTypoOf(word, 'job')) && /["'{“]/.test(line) && !/^\w+=[^{]*$/.test(line);
  if (readsAsJob && (error !== null || first?.kind === 'block' || line.trimEnd().endsWith('{'))) return true;
  if (!isJobLike) return false;
  if (items.some((item) => wrapsGroups(scanned, item))) return true;
  // The keyword is missing, or all of the line is, which leaves the last brace with nothing to close.
  return error !== null && (/^\s*"[^"]*"\s*\{/.test(line) || source.slice(error.offset).trim() === '}');
}

/** No other file of HashiCorp's has tasks in groups in a block. A fragment that a template includes has no such block. */
function wrapsGroups(scanned: Scan, { kind, span }: Item): boolean {
  const groups = kind === 'block' ? blocks(readBody(scanned, span).items, 'group') : [];
  return groups.some((group) => blocks(readBody(scanned, group.span).items, 'task').length > 0);
}
