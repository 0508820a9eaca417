import type { Edit } from '../edits.js';
import type { Scan, Token } from './scan.js';

/** The blocks that hold free-form keys, and that Nomad also takes as `name = { … }`. */
const MAPS = new Set(['meta', 'env', 'canary_meta', 'labels', 'options', 'sysctl', 'ulimit', 'port_map']);

/**
 * Levant parsed jobs as HCL1, where a block may have keys that are quoted or hold dots, and commas between them.
 * These edits turn such a block into a map, and change nothing that is valid as it stands.
 */
export function hcl1Repairs({ tokens, source }: Scan): Edit[] {
  return tokens.flatMap((token, index): Edit[] => {
    const brace = tokens[index + 1];
    const startsLine = tokens[index - 1]?.kind === 'newline';
    if (!startsLine || !MAPS.has(token.text) || brace?.text !== '{') return [];
    const keys = keysOf(tokens, index + 2, brace.last);
    if (!keys?.old) return [];
    // Drivers take their maps as a list of one.
    const listed = !['meta', 'env', 'canary_meta'].includes(token.text);
    const end = tokens[brace.last]?.end ?? 0;
    return [
      { start: brace.start, end: brace.end, text: listed ? '= [{' : '= {' },
      ...keys.dotted.map(({ start, end }) => ({ start, end, text: `"${source.slice(start, end)}"` })),
      ...(listed ? [{ start: end - 1, end, text: '}]' }] : []),
    ];
  });
}

/** Undefined unless every entry is `key = value`. */
function keysOf(
  tokens: readonly Token[],
  from: number,
  to: number,
): { old: boolean; dotted: { start: number; end: number }[] } | undefined {
  const keys = { old: false, dotted: [] as { start: number; end: number }[] };
  let key: Token[] | undefined = [];
  for (let index = from, token; index < to && (token = tokens[index]); index = token.last + 1) {
    if (token.kind === 'newline' || token.text === ',') {
      if (key?.length) return undefined;
      keys.old ||= token.text === ',';
      key = [];
    } else if (key && token.text === '=') {
      if (key.length > 1) keys.dotted.push({ start: key[0]?.start ?? 0, end: key.at(-1)?.end ?? 0 });
      keys.old ||= key.length > 1 || key[0]?.kind === 'text';
      key = undefined;
    } else if (key && token.kind === 'open') return undefined;
    else key?.push(token);
  }
  return keys;
}
