import { FileError } from '../../../model/errors.js';
import { offsetAt } from '../../../model/position.js';
import { startsAsJsonObject } from '../../json.js';
import { applyEdits, type Edit, type Locate, positionFinder } from '../../edits.js';
import { counted, LIMITS } from '../../limits.js';
import { foreignEscapes } from './foreign-text.js';
import { type Scan, scan, type Token } from '../../hcl/scan.js';

/** The blocks that hold free-form keys, and that Nomad also takes as `name = { … }`. */
const MAPS = new Set(['meta', 'env', 'canary_meta', 'labels', 'options', 'sysctl', 'ulimit', 'port_map']);

export interface Located {
  readonly source: string;
  readonly locate: Locate;
}

/** Levant parsed jobs as HCL1. This mends what they commonly have, and HCL2 refuses or reads otherwise. */
export function fromHcl1(text: Located): Located {
  if (startsAsJsonObject(text.source)) return text;
  const escapes = foreignEscapes(text.source);
  if (!escapes) {
    const problem = `the output has more than the limit of ${counted(LIMITS.interpolations, 'uses of ${ and %{')}`;
    throw new FileError({ file: text.locate(1, 1).file }, problem, 'Include such text with file() instead.');
  }
  const escaped = edit(text, escapes);
  return edit(escaped, blocksAsMaps(scan(escaped.source)));
}

function edit(before: Located, edits: readonly Edit[]): Located {
  if (edits.length === 0) return before;
  const after = applyEdits(before.source, edits);
  const at = positionFinder(before.source, before.locate);
  return { source: after.text, locate: (line, column) => at(after.original(offsetAt(after.text, { line, column }))) };
}

/** A block may have had keys that are quoted or hold dots, and commas between them. A map still may. */
function blocksAsMaps({ tokens, source }: Scan): Edit[] {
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
