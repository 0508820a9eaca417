import type { Position } from '../model/errors.js';
import { lineAndColumnFinder } from '../model/position.js';

/** Takes a line and column of some text to the place in the user's files that it came from. */
export type Locate = (line: number, column: number) => Position;

export interface Edit {
  readonly start: number;
  readonly end: number;
  readonly text: string;
}

export interface Edited {
  readonly text: string;
  /** The offset before the edits. Inside an edit, where that edit starts. */
  original(offset: number): number;
}

/** An edit inside another one is dropped. Edits must not overlap in any other way. */
export function applyEdits(source: string, edits: readonly Edit[]): Edited {
  const sorted: Edit[] = [];
  for (const edit of edits.toSorted((a, b) => a.start - b.start || b.end - a.end)) {
    if (edit.start >= (sorted.at(-1)?.end ?? 0)) sorted.push(edit);
  }
  const parts = sorted.map((edit, index) => source.slice(sorted[index - 1]?.end ?? 0, edit.start) + edit.text);
  return {
    text: parts.join('') + source.slice(sorted.at(-1)?.end ?? 0),
    original(offset) {
      let growth = 0;
      for (const { start, end, text } of sorted) {
        if (offset < start + growth) break;
        if (offset < start + growth + text.length) return start;
        growth += text.length - (end - start);
      }
      return offset - growth;
    },
  };
}

export function inFile(file: string): Locate {
  return (line, column) => ({ file, line, column });
}

/** Offsets that are asked for in order cost one walk over the text in all. */
export function positionFinder(text: string, locate: Locate): (offset: number) => Position {
  const find = lineAndColumnFinder(text);
  return (offset) => {
    const { line, column } = find(offset);
    return locate(line, column);
  };
}
