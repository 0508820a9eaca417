import stringWidth from 'string-width';

/** No column is this wide, and on Node 20 the time to split a text into characters grows with its square. */
const LONGEST_MEASURED = 1000;

/** How many columns of a terminal `text` takes. */
export function widthOf(text: string): number {
  // The library's first call takes longer than the rest of a table.
  if (/^[ -~]*$/.test(text)) return text.length;
  return stringWidth(text.slice(0, LONGEST_MEASURED)) + Math.max(0, text.length - LONGEST_MEASURED);
}

export function pad(text: string, width: number): string {
  return text + ' '.repeat(Math.max(0, width - widthOf(text)));
}

/** At most `width` columns, ending in an ellipsis if cut. */
export function clip(text: string, width: number): string {
  if (widthOf(text) <= width) return text;
  let kept = '';
  let used = 1;
  for (const { segment } of new Intl.Segmenter().segment(text.slice(0, LONGEST_MEASURED))) {
    used += stringWidth(segment);
    if (used > width) break;
    kept += segment;
  }
  return width < 1 ? '' : `${kept}…`;
}
