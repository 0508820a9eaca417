import type { Edit } from '../edits.js';
import { memoize } from '../memory.js';
import { extent, type Item } from './body.js';
import type { Outline } from './outline.js';

/**
 * Edits that leave only `local` and the locals that it needs. Of several locals that fail, Nomad reports one at random,
 * and that may be one that fails only because it needs this one.
 */
export function isolate({ scan, locals, job }: Outline, local: Item): Edit[] {
  const byName = new Map<string, Item[]>();
  for (const one of locals) memoize(byName, one.name, () => []).push(one);
  const needed = new Set([local]);
  for (const { span } of needed) {
    for (let index = span.from; index < span.to && byName.size > 0; index++) {
      if (scan.tokens[index]?.text !== 'local') continue;
      const name = scan.tokens[index + 1]?.text === '.' ? scan.tokens[index + 2]?.text : undefined;
      for (const taken of name === undefined ? [...byName.keys()] : [name]) {
        for (const other of byName.get(taken) ?? []) needed.add(other);
        byName.delete(taken);
      }
    }
  }
  const others = locals.filter((other) => !needed.has(other));
  return [
    ...others.map(({ offset, span }) => ({ start: offset, end: extent(scan, span).end, text: '' })),
    ...(job && job.span.to > job.span.from ? [{ ...extent(scan, job.span), text: '\n' }] : []),
  ];
}
