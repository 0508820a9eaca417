/** Places in a text. Lines and columns count from 1, and a column is a character, not a UTF-16 unit. */
export interface LineAndColumn {
  readonly line: number;
  readonly column: number;
}

const NEWLINE = 10;

function unitsAt(text: string, offset: number): number {
  return (text.codePointAt(offset) ?? 0) > 0xffff ? 2 : 1;
}

/** Offsets that are asked for in order cost one walk over the text in all. */
export function lineAndColumnFinder(text: string): (offset: number) => LineAndColumn {
  let [at, line, column] = [0, 1, 1];
  return (offset) => {
    if (offset < at) [at, line, column] = [0, 1, 1];
    for (const end = Math.min(offset, text.length); at < end; at += unitsAt(text, at)) {
      const endsLine = text.charCodeAt(at) === NEWLINE;
      line += endsLine ? 1 : 0;
      column = endsLine ? 1 : column + 1;
    }
    return { line, column };
  };
}

export function lineAndColumn(text: string, offset: number): LineAndColumn {
  return lineAndColumnFinder(text)(offset);
}

/** A line past the last one stands for the last, and a column past the end of its line for that end. */
export function offsetAt(text: string, { line, column }: LineAndColumn): number {
  let at = 0;
  for (let passed = 1, end; passed < line && (end = text.indexOf('\n', at)) >= 0; passed++) at = end + 1;
  for (let passed = 1; passed < column && at < text.length && text[at] !== '\n'; passed++) at += unitsAt(text, at);
  return at;
}
