import { oneLine } from '../../model/text.js';
import { painter, type Style } from '../../report/formats/paint.js';
import { pad, widthOf } from './width.js';

export type Cell = string | { readonly text: string; readonly style: Style };

/** One very long cell does not push every other row aside. */
const WIDEST_COLUMN = 60;

/** Aligned columns, ending in a newline. Each row is one line, whatever its cells hold. */
export function table(
  header: readonly string[],
  rows: readonly (readonly Cell[])[],
  { color }: { readonly color: boolean },
): string {
  const paint = painter(color);
  const cells = [header.map((text): Cell => ({ text, style: 'dim' })), ...rows].map((row) =>
    row.map((cell) =>
      typeof cell === 'string'
        ? { text: oneLine(cell), style: 'plain' as const }
        : { ...cell, text: oneLine(cell.text) },
    ),
  );
  const widths = header.map((_, column) =>
    cells.reduce((widest, row) => Math.max(widest, Math.min(WIDEST_COLUMN, widthOf(row[column]?.text ?? ''))), 0),
  );
  const line = (row: (typeof cells)[number]): string =>
    row
      .map(({ text, style }, column) => paint(style, text) + pad(text, widths[column] ?? 0).slice(text.length))
      .join('  ');
  return cells.map((row) => `${line(row).trimEnd()}\n`).join('');
}
