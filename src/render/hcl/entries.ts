/** Nomad Pack reads a variable file as the inside of an object, which allows `db.port = 1`, quoted names and commas. */
import type { Item } from './body.js';
import { split, textOf } from './literal.js';
import type { Scan } from './scan.js';

/** Undefined if the text is not written so. */
export function readEntries(scan: Scan): Item[] | undefined {
  const { tokens, source, error } = scan;
  if (error) return undefined;
  const items: Item[] = [];
  for (const { from, to } of split(scan, { from: 0, to: tokens.length }, [',', '\n'])) {
    const names: string[] = [];
    let next = from;
    do {
      const token = tokens[next++];
      if (token?.kind !== 'name' && token?.kind !== 'text') return undefined;
      names.push(token.kind === 'name' ? token.text : textOf(source, token));
    } while (tokens[next++]?.text === '.');
    if (next >= to || tokens[next - 1]?.text !== '=') return undefined;
    const offset = tokens[from]?.start ?? 0;
    items.push({ kind: 'attribute', name: names.join('.'), labels: [], offset, span: { from: next, to } });
  }
  return items;
}
