/** Reads Nomad's lists, which can have many thousands of items. */

/** Small enough for a piece's objects to be collected while they are young. */
const PIECE = 32 * 1024;

/**
 * `slim` of each item of a JSON array, which is parsed a piece at a time, so that the whole items are never all in memory.
 * Each item starts as the first does. A cut at something else that looks so is not JSON, and the rest is then one piece.
 */
export function parseList<Wire, Item>(text: string, slim: (wire: Wire) => Item): Item[] {
  const start = /^\[(\{"\w+":)/.exec(text)?.[1];
  const items: Item[] = [];
  let rest = text;
  while (start !== undefined && rest.length > PIECE) {
    const from = rest === text ? 1 : 0;
    const cut = rest.indexOf(`},${start}`, PIECE);
    const piece = cut < 0 ? undefined : parsed<Wire>(`[${rest.slice(from, cut + 1)}]`);
    if (!piece) break;
    for (const wire of piece) items.push(slim(wire));
    rest = rest.slice(cut + 2);
  }
  const last = JSON.parse(rest === text ? text || 'null' : `[${rest}`) as Wire[] | null;
  for (const wire of last ?? []) items.push(slim(wire));
  return items;
}

function parsed<Wire>(text: string): Wire[] | undefined {
  try {
    return JSON.parse(text) as Wire[];
  } catch {
    return undefined;
  }
}
